// Prints the interpreter's messages and displays on standard output and standard error, and
// reports output that could not be written.
#pragma once
#include "apps/tandem/session.h"

// Sets the callbacks that print, and handles SIGPIPE. options->data must be the Session.
void output_prepare(TandemOptions *options);
// Returns whether colour codes should be written to this file descriptor.
gboolean output_has_color(int descriptor);
// Flushes standard output. If any of it was lost, prints an error and returns FALSE.
gboolean output_finish(void);
