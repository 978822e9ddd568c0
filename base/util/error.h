// Errors are returned as GErrors of a single domain. Callers tell failures apart by which call
// failed, so an error carries only a message. The message is for the user, and is written in lower
// case with no full stop.
#pragma once
#include <glib.h>

#define ERROR_DOMAIN g_quark_from_static_string("tandem")

// Sets *error, unless error is NULL, and returns FALSE.
gboolean error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
