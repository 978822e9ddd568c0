// The library headers that a cell opens with, which are worth precompiling with the prelude where
// Thrust, CUB or libcu++ is among them: they take seconds to parse.
#pragma once
#include <glib.h>

// Their #include lines, or NULL. arguments are the compiler's, whose -I may hold other headers of
// the same names.
char *library_includes_of(const char *code, const char *const *arguments);
