// Describes the name at a position in code: its declarations, and their comments.
#pragma once
#include "offload/session/session.h"

// If there is no name at the cursor, describes the function whose arguments the cursor is among.
// The code must have no commands in it. Returns text that the caller frees, or NULL if nothing was
// found.
char *declarations_describe(Session *session, const char *code, gsize cursor);
