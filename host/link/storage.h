// Memory for the variables of cells. It is apart from malloc's, so that running off the end of an
// array does not damage the interpreter, and no address is used twice, so that a pointer to a
// variable that has been replaced or undone never comes to point at another.
#pragma once
#include <glib.h>

typedef struct Storage Storage;

Storage *storage_new(void);
void storage_free(Storage *storage);
// Zeroed. NULL if there is no room.
void *storage_allocate(Storage *storage, gsize size, gsize alignment);
// Gives the whole pages of a dead variable back to the system.
void storage_discard(void *address, gsize size);
