// A list of files with a hash of what each held. Sizes and times are kept too, only so that a file
// that has not been touched need not be read again.
#pragma once
#include <glib.h>

// Lists the inputs, and last the output that was made from them. FALSE if the list cannot be
// written, or if an input has changed since the real time at which the making began.
gboolean manifest_write(const char *manifest, GPtrArray *inputs, const char *output, gint64 began);
// Whether every file still holds what it did.
gboolean manifest_holds(const char *manifest, const char *output);
