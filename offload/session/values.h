// Formats the value of a cell's final expression. The templates of include/prelude/tandem/show.h
// take the value apart, and call here with each piece.
#pragma once
#include "host/link/executor.h"

typedef struct Values Values;
// Called, from inside the cell, with a whole line: "(int) 42".
typedef void (*ValueHandler)(const char *text, void *data);

// Defines the names that show.h declares.
Values *values_new(Executor *executor, ValueHandler handler, void *data);
void values_free(Values *values);

// Adds to the value that is being formatted.
void values_append(Values *values, const char *text);
// Takes ownership of memory from g_aligned_alloc. The templates may read it until the value is
// complete.
void values_hold(Values *values, void *memory);
// Formats an element with a function that calls show.h's show_value. The text lasts until the next
// value is formatted.
const char *values_format(Values *values, void (*format)(const void *element), const void *element);
