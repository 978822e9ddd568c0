// Runs code on behalf of a %command, whose reach must not be COMMAND_IN_PLACE.
#pragma once
#include "offload/session/interpreter.h"

// Compiles and runs the statement that a command was given, and waits for the device. before and
// after are code to put around it. Diagnostics take the statement to start at this line, after
// `indent` characters. Its last semicolon may be left out, and %undo does not count it. Says
// whether it succeeded; a failure has been reported.
gboolean statement_run(TandemInterpreter *self, const Source *source, guint line, gsize indent,
                       const char *before, const char *statement, const char *after);
