// Runs code on behalf of a %command, whose order must not be COMMAND_IN_PLACE.
#pragma once
#include "offload/session/session.h"

// Compiles and runs the statement that a command was given, and waits for the device. before and
// after are code to put around it. Diagnostics take the statement to start at this line, after
// `indent` characters. Its last semicolon may be left out, and %undo does not count it. Returns
// whether it succeeded; a failure has been reported.
gboolean statement_run(Session *session, const Source *source, guint line, gsize indent,
                       const char *before, const char *statement, const char *after);
