// Memory for the variables of cells. It is separate from malloc's heap, so that running off the end
// of an array does not damage the interpreter. No address is used twice, so a pointer to a variable
// that has been replaced or undone never comes to point at another variable.
#pragma once
#include <glib.h>

typedef struct Storage Storage;

Storage *storage_new(void);
void storage_free(Storage *storage);
// Returns zeroed memory, or NULL if it cannot be mapped.
void *storage_allocate(Storage *storage, gsize size, gsize alignment);
// Gives the whole pages of a dead variable back to the system.
void storage_discard(void *address, gsize size);
