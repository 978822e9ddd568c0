#include "base/util/error.h"

gboolean error_set(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(ERROR_DOMAIN, 0, format, arguments));
  va_end(arguments);
  return FALSE;
}
