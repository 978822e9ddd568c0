// Finds the source line of generated host code.
#pragma once
#include "offload/session/interpreter.h"

// FILE:LINE of an offset in an object file's text, if that is in the user's own source, or NULL.
// The caller frees it.
char *locate_code(TandemInterpreter *self, GBytes *object, guint64 offset);
