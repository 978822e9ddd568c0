// What an editor asks of the interpreter: completions, and what a name means.
#pragma once
#include "offload/session/interpreter.h"

// complete.c. Adds each block that the result points to, to self->advice.
TandemCompletion editor_complete(TandemInterpreter *self, const char *text, gsize cursor);
// inspect.c. The caller frees it. NULL if there is nothing to tell.
char *editor_inspect(TandemInterpreter *self, const char *text, gsize cursor);
// comment.c: a comment without its markers and Doxygen's, each line indented.
char *editor_plain_comment(const char *comment);
