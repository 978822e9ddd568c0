// Small jumps with fixed addresses. A cell's function is known by its stub, so that pointers to it
// and callers of it reach whichever code is newest.
#pragma once
#include <glib.h>

typedef struct Stubs Stubs;

Stubs *stubs_new(void);
void stubs_free(Stubs *stubs);
void *stubs_allocate(Stubs *stubs);
void stubs_release(Stubs *stubs, void *stub);

void stub_point(void *stub, void *code);
// Makes the stub call function(data, ...), with up to five integer arguments of its own.
void stub_bind(void *stub, void *function, void *data);
