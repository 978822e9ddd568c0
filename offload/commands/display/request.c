#include "offload/commands/display/request.h"

#include "base/util/error.h"
#include "offload/commands/display/text.h"
#include <math.h>

const struct __tandem_argument *request_option(const Request *request, const char *name) {
  for (guint i = request->options->len; i-- > 0;) {
    const struct __tandem_argument *option = request->options->pdata[i];
    if (g_str_equal(option->option, name))
      return option;
  }
  return NULL;
}

char *request_text(const Request *request, const char *name) {
  const struct __tandem_argument *option = request_option(request, name);
  return option && option->text ? text_sanitize(option->text) : NULL;
}

static gboolean to_count(double number, const char *what, guint64 *count, GError **error) {
  g_autofree char *given = text_number(number, 17);
  if (!(number >= 0 && number < 0x1p63 && number == floor(number)))
    return error_set(error, "the %s cannot be %s", what, given);
  *count = (guint64)number;
  return TRUE;
}

gboolean request_count(const Request *request, guint position, const char *what, guint64 *count,
                       GError **error) {
  return to_count(g_array_index(request->numbers, double, position), what, count, error);
}

gboolean request_option_count(const Request *request, const char *name, guint64 *count,
                              GError **error) {
  const struct __tandem_argument *option = request_option(request, name);
  return !option || to_count(option->numbers[0], name, count, error);
}

gboolean request_range(const Request *request, double *low, double *high, GError **error) {
  const struct __tandem_argument *range = request_option(request, "range");
  if (!range)
    return TRUE;
  *low = range->numbers[0];
  *high = range->numbers[1];
  return (isfinite(*low) && isfinite(*high) && *low < *high) ||
         error_set(error, "a range goes from a number to a higher one");
}
