// The one GError domain of the library. Callers tell failures apart by where they happen, so the
// message is all that an error carries. It is written for the user: lower case, no full stop.
#pragma once
#include <glib.h>

#define ERROR_DOMAIN g_quark_from_static_string("tandem")

// Sets *error, where error is not NULL, and returns FALSE.
gboolean error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
