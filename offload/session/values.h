// Spells out the value of a cell's final expression. The templates of include/prelude/tandem/show.h
// take the value apart, and call here with each piece.
#pragma once
#include "host/link/executor.h"

typedef struct Values Values;
// Called, from inside the cell, with a whole line: "(int) 42".
typedef void (*ValueHandler)(const char *text, void *data);

// Defines the names that show.h declares.
Values *values_new(Executor *executor, ValueHandler handler, void *data);
void values_free(Values *values);

// Adds to the value that is being spelled out.
void values_append(Values *values, const char *text);
// Takes memory from g_aligned_alloc, which the templates may read until the value is whole.
void values_hold(Values *values, void *memory);
// What a function that calls show.h's show_value makes of an element. It lasts until the next.
const char *values_spell(Values *values, void (*spell)(const void *element), const void *element);
