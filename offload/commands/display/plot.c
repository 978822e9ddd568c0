// tandem::plot, which draws a line for each array, or for each of its channels.
#include "offload/commands/display/views.h"

#include "base/util/error.h"
#include "offload/commands/display/chart.h"
#include "offload/commands/display/text.h"
#include <math.h>

// A longer array is cut into this many buckets, and the lowest and highest point of each are drawn,
// so that no spike is lost.
enum { BUCKETS = 1000 };

typedef struct {
  GArray *points;
  ChartPoint low, high;
  gboolean has_point, ends_low;
} Bucket;

typedef struct {
  Chart chart;
  Array *x; // Or NULL.
  guint64 left_out;
  gboolean is_reduced;
} Plot;

static gboolean is_plottable(const ChartAxis *axis, double value) {
  return isfinite(value) && (value > 0 || !axis->is_logarithmic);
}

static void add_point(Plot *plot, Bucket *bucket, ChartPoint point) {
  if (!is_plottable(&plot->chart.x, point.x) || !is_plottable(&plot->chart.y, point.y)) {
    plot->left_out++;
  } else if (!bucket->has_point) {
    *bucket = (Bucket){.points = bucket->points, .low = point, .high = point, .has_point = TRUE};
  } else if (point.y < bucket->low.y) {
    bucket->low = point;
    bucket->ends_low = TRUE;
  } else if (point.y >= bucket->high.y) {
    bucket->high = point;
    bucket->ends_low = FALSE;
  }
}

static void end_bucket(Bucket *bucket) {
  ChartPoint first = bucket->ends_low ? bucket->high : bucket->low;
  ChartPoint last = bucket->ends_low ? bucket->low : bucket->high;
  if (!bucket->has_point)
    first = last = (ChartPoint){NAN, NAN};
  g_array_append_val(bucket->points, first);
  if (bucket->has_point && (first.x != last.x || first.y != last.y))
    g_array_append_val(bucket->points, last);
  bucket->has_point = FALSE;
}

static gboolean add_lines(Plot *plot, const Array *array, const char *name, GError **error) {
  gsize channels = array->given.channels;
  if (plot->chart.lines->len + channels > CHART_MOST_LINES)
    return error_set(error, "a plot has at most %d lines", CHART_MOST_LINES);
  Bucket buckets[CHART_MOST_LINES];
  for (gsize i = 0; i < channels; i++) {
    g_autofree char *part = g_strdup_printf("%s%s%c", name ? name : "", name ? "." : "", "xyzw"[i]);
    buckets[i] = (Bucket){.points = chart_add_line(&plot->chart, channels > 1 ? part : name)};
  }
  guint64 step = array->count > (guint64)2 * BUCKETS ? (array->count + BUCKETS - 1) / BUCKETS : 1;
  guint64 length = MIN(array_chunk_length(array), array_chunk_length(plot->x ? plot->x : array));
  plot->is_reduced |= step > 1;
  g_auto(Chunk) ys = {0};
  g_auto(Chunk) xs = {0};
  for (guint64 index = 0, stop = step; index < array->count; index++) {
    if (index == ys.first + ys.count &&
        (!array_read_next(array, &ys, length, error) ||
         (plot->x && !array_read_next(plot->x, &xs, length, error))))
      return FALSE;
    gsize at = index - ys.first;
    for (gsize i = 0; i < channels; i++)
      add_point(
          plot, &buckets[i],
          (ChartPoint){xs.values ? xs.values[at] : (double)index, ys.values[at * channels + i]});
    if (index + 1 < MIN(stop, array->count))
      continue;
    for (gsize i = 0; i < channels; i++)
      end_bucket(&buckets[i]);
    stop += step;
  }
  return TRUE;
}

static gboolean add_array(const Request *request, Plot *plot, guint position, GError **error) {
  Array *array = request->arrays->pdata[position];
  guint64 count = 0;
  if (!array_require_numbers(array, error) ||
      !(request->numbers->len ? request_count(request, 0, "count", &count, error)
                              : array_extent(array, &count, error)) ||
      !array_set_shape(array, 1, count, 0, error) ||
      (plot->x && !array_set_shape(plot->x, 1, count, 0, error)))
    return FALSE;
  if (count == 0)
    return error_set(error, "there are no points to plot");
  if (!plot->x && !plot->chart.x.is_logarithmic)
    plot->chart.x.high = fmax(plot->chart.x.high, (double)count - 1);
  g_autofree char *number = request->arrays->len > 1 ? g_strdup_printf("%u", position + 1) : NULL;
  return add_lines(plot, array, array->label ? array->label : number, error);
}

static gboolean set_axes(const Request *request, Plot *plot, GError **error) {
  Chart *chart = &plot->chart;
  g_autofree char *logarithmic = request_text(request, "logscale");
  if (logarithmic && strspn(logarithmic, "xy") < strlen(logarithmic))
    return error_set(error, "logscale is x, y or xy");
  chart->x.is_logarithmic = logarithmic && strchr(logarithmic, 'x');
  chart->y.is_logarithmic = logarithmic && strchr(logarithmic, 'y');
  if (!request_range(request, &chart->y.low, &chart->y.high, error))
    return FALSE;
  if (chart->y.is_logarithmic && request_option(request, "range") && chart->y.low <= 0)
    return error_set(error, "the range of a logarithmic axis must be above 0");
  const struct __tandem_argument *x = request_option(request, "x");
  if (x && (x->kind == __tandem_no_array || x->kind == __tandem_spelled || x->channels > 1))
    return error_set(error, "x must be an array of single numbers");
  if (x) {
    plot->x = array_new(request->session, x);
    plot->x->label = g_strdup("x");
  }
  chart->x.is_whole = !x || array_is_integer(plot->x);
  return TRUE;
}

static void draw(Request *request, Plot *plot) {
  g_autofree char *title = request_text(request, "title");
  g_autofree char *x_label = request_text(request, "xlabel");
  g_autofree char *y_label = request_text(request, "ylabel");
  g_autoptr(GString) note = g_string_new(NULL);
  if (plot->is_reduced)
    g_string_printf(note, "the lowest and highest points of about %d stretches", BUCKETS);
  if (plot->left_out)
    g_string_append_printf(note, "%s%zu left out as %s", note->len ? "; " : "", plot->left_out,
                           plot->chart.x.is_logarithmic || plot->chart.y.is_logarithmic
                               ? "NaN, infinite or not positive"
                               : "NaN or infinite");
  Chart chart = plot->chart;
  chart.title = title;
  chart.note = note->len ? note->str : NULL;
  chart.x.label = x_label;
  chart.y.label = y_label;
  page_add_chart(&request->page, &chart);
  page_add_line(&request->page, note->str);
}

gboolean plot_write(Request *request, GError **error) {
  Plot plot = {.chart = chart_new()};
  gboolean succeeded = set_axes(request, &plot, error);
  for (guint i = 0; succeeded && i < request->arrays->len; i++)
    succeeded = add_array(request, &plot, i, error);
  if (succeeded)
    draw(request, &plot);
  g_clear_pointer(&plot.x, array_free);
  chart_clear(&plot.chart);
  return succeeded;
}
