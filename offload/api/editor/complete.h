// Completion. The compiler finds the names in code, and a command's usage says what its arguments
// can be.
#pragma once
#include "offload/session/session.h"

// Adds each block of memory that the result points to, to `owned`.
TandemCompletion complete_at(Session *session, const char *text, gsize cursor, GPtrArray *owned);
