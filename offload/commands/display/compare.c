// tandem::compare, which reports how far an array is from a reference, and where.
#include "offload/commands/display/views.h"

#include "base/util/error.h"
#include "offload/commands/display/text.h"
#include <math.h>

typedef struct {
  guint64 index; // An index of values, in which each channel counts separately.
  long double value, reference;
  double error;
} Difference;

typedef struct {
  const Array *data, *reference;
  double relative, absolute;
  guint64 outside;
  Difference largest, first_outside;
} Comparison;

// The machine epsilon of a format narrower than float, found by trying each of its bit patterns.
static double narrow_tolerance(const Array *array) {
  double next = 2;
  for (guint bits = 0; bits < 1U << 8 * array_channel_size(array); bits++) {
    double value = array->given.convert(&bits);
    next = value > 1 && value < next ? value : next;
  }
  return next - 1;
}

static double usual_tolerance(const Array *array) {
  gsize size = array_channel_size(array);
  if (array_is_integer(array))
    return 0;
  return size < sizeof(float) ? narrow_tolerance(array) : size == sizeof(float) ? 1e-5 : 1e-12;
}

static gboolean mean_magnitude(const Array *array, double *mean, GError **error) {
  long double sum = 0;
  guint64 finite = 0;
  g_auto(Chunk) chunk = {0};
  while (chunk.first + chunk.count < array->count) {
    if (!array_read_next(array, &chunk, array_chunk_length(array), error))
      return FALSE;
    for (gsize i = 0; i < chunk.count * array->given.channels; i++)
      if (isfinite(chunk.values[i])) {
        sum += fabs(chunk.values[i]);
        finite++;
      }
  }
  *mean = finite ? (double)(sum / finite) : 0;
  return TRUE;
}

// The default absolute tolerance is proportional to the reference's mean magnitude. A fixed one
// would accept any error in an array of small numbers.
static gboolean set_tolerance(const Request *request, Comparison *comparison, GError **error) {
  const struct __tandem_argument *relative = request_option(request, "rtol");
  const struct __tandem_argument *absolute = request_option(request, "atol");
  double mean = 0;
  if (request->numbers->len == 2) {
    comparison->relative = comparison->absolute = g_array_index(request->numbers, double, 1);
  } else if (!relative && !absolute) {
    comparison->relative =
        fmax(usual_tolerance(comparison->data), usual_tolerance(comparison->reference));
    if (comparison->relative > 0 && !mean_magnitude(comparison->reference, &mean, error))
      return FALSE;
    comparison->absolute = comparison->relative * mean;
  }
  comparison->relative = relative ? relative->numbers[0] : comparison->relative;
  comparison->absolute = absolute ? absolute->numbers[0] : comparison->absolute;
  return (comparison->relative >= 0 && comparison->absolute >= 0) ||
         error_set(error, "a tolerance must be 0 or more");
}

// A NaN is the largest error of all, and agrees with nothing.
static void add_difference(Comparison *comparison, Difference difference) {
  if (!isnan(comparison->largest.error) && !(difference.error <= comparison->largest.error))
    comparison->largest = difference;
  double allowed = comparison->absolute + comparison->relative * fabs((double)difference.reference);
  if (!(isfinite(difference.error) && difference.error <= allowed) && comparison->outside++ == 0)
    comparison->first_outside = difference;
}

static gboolean measure(Comparison *comparison, GError **error) {
  const Array *data = comparison->data, *reference = comparison->reference;
  guint64 length = MIN(array_chunk_length(data), array_chunk_length(reference));
  gsize channels = data->given.channels;
  g_auto(Chunk) values = {0};
  g_auto(Chunk) references = {0};
  while (values.first + values.count < data->count) {
    if (!array_read_next(data, &values, length, error) ||
        !array_read_next(reference, &references, length, error))
      return FALSE;
    for (gsize i = 0; i < values.count * channels; i++) {
      if (values.values[i] == references.values[i] && fabs(values.values[i]) < 0x1p53)
        continue;
      long double value = array_exact(data, &values, i);
      long double expected = array_exact(reference, &references, i);
      if (value != expected)
        add_difference(comparison, (Difference){.index = values.first * channels + i,
                                                .value = value,
                                                .reference = expected,
                                                .error = (double)fabsl(value - expected)});
    }
  }
  return TRUE;
}

// Describes one difference, with as many digits as it takes to tell the two values apart.
static void add_place(Page *page, const Comparison *comparison, const char *what,
                      const Difference *difference) {
  const struct __tandem_argument *given = &comparison->data->given;
  guint64 element = difference->index / given->channels;
  g_autoptr(GString) line = g_string_new(what);
  if (given->columns)
    text_append(line, " at [%zu][%zu]", element / given->columns, element % given->columns);
  else
    text_append(line, " at [%zu]", element);
  if (given->channels > 1)
    text_append(line, ".%c", "xyzw"[difference->index % given->channels]);
  for (int digits = TEXT_DIGITS;; digits++) {
    g_autofree char *value = array_format(comparison->data, difference->value, digits);
    g_autofree char *expected = array_format(comparison->reference, difference->reference, digits);
    if (g_str_equal(value, expected) && digits < 17)
      continue;
    text_append(line, ": %s against %s", value, expected);
    break;
  }
  if (isfinite(difference->error))
    text_append(line, ", off by %.3g", difference->error);
  if (isfinite(difference->error) && difference->reference != 0)
    text_append(line, " (relative %.3g)", difference->error / fabs((double)difference->reference));
  page_add_line(page, line->str);
}

static void report(Page *page, const Comparison *comparison) {
  const Array *data = comparison->data, *reference = comparison->reference;
  guint64 count = data->count * data->given.channels;
  g_autoptr(GString) line = g_string_new(NULL);
  text_append(line, "%s and %s ", data->label ? data->label : "the data",
              reference->label ? reference->label : "the reference");
  if (comparison->outside)
    text_append(line, "differ: %zu of %zu values %s ", comparison->outside, count,
                comparison->outside == 1 ? "is" : "are");
  else
    text_append(line, "agree: all %zu values are ", count);
  if (comparison->largest.error == 0)
    text_append(line, "equal");
  else if (comparison->relative == 0 && comparison->absolute == 0)
    text_append(line, "not equal");
  else
    text_append(line, "%s the tolerance (rtol %.3g, atol %.3g)",
                comparison->outside ? "outside" : "within", comparison->relative,
                comparison->absolute);
  page_add_line(page, line->str);
  if (comparison->largest.error != 0)
    add_place(page, comparison, "largest error", &comparison->largest);
  if (comparison->outside && comparison->first_outside.index != comparison->largest.index)
    add_place(page, comparison, "first to differ", &comparison->first_outside);
}

static gboolean set_length(const Request *request, Array *data, Array *reference, GError **error) {
  guint64 count = 0, other = 0;
  if (request->numbers->len > 0) {
    if (!request_count(request, 0, "count", &count, error))
      return FALSE;
  } else if (!array_extent(data, &count, error) || !array_extent(reference, &other, error)) {
    return FALSE;
  } else if (count != other) {
    return error_set(error, "the arrays have %zu and %zu elements; give a count", count, other);
  }
  if (count == 0)
    return error_set(error, "there are no elements to compare");
  return array_set_shape(data, 1, count, 0, error) &&
         array_set_shape(reference, 1, count, 0, error);
}

gboolean compare_write(Request *request, GError **error) {
  Array *data = request->arrays->pdata[0], *reference = request->arrays->pdata[1];
  if (!array_require_numbers(data, error) || !array_require_numbers(reference, error))
    return FALSE;
  if (data->given.channels != reference->given.channels)
    return error_set(error, "cannot compare %s with %s", data->type, reference->type);
  Comparison comparison = {.data = data, .reference = reference};
  if (!set_length(request, data, reference, error) || !set_tolerance(request, &comparison, error) ||
      !measure(&comparison, error))
    return FALSE;
  report(&request->page, &comparison);
  request->arrays_agree = comparison.outside == 0;
  // In a notebook, these lines look better as plain text than as HTML.
  if (!request_option(request, "file"))
    g_string_truncate(request->page.html, 0);
  return TRUE;
}
