#include "offload/commands/display/scale.h"

#include "offload/commands/display/text.h"
#include <math.h>

static double place_of(const Scale *scale, double value) {
  double place = !scale->is_logarithmic ? value : value > 0 ? log10(value) : NAN;
  return isfinite(place) ? place : NAN;
}

// The values are halved first, since the difference of two doubles may overflow.
static double fraction_at(const Scale *scale, double place) {
  return (place / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
}

double scale_fraction(const Scale *scale, double value) {
  double fraction = fraction_at(scale, place_of(scale, value));
  return isnan(fraction) ? fraction : CLAMP(fraction, -1e9, 1e9);
}

static void fit_points(Scale *scale, const Chart *chart, gboolean is_x) {
  scale->low = INFINITY;
  scale->high = -INFINITY;
  for (guint i = 0; i < chart->lines->len; i++) {
    const GArray *points = g_array_index(chart->lines, ChartLine, i).points;
    for (guint j = 0; j < points->len; j++) {
      const ChartPoint *point = &g_array_index(points, ChartPoint, j);
      scale->low = fmin(scale->low, place_of(scale, is_x ? point->x : point->y));
      scale->high = fmax(scale->high, place_of(scale, is_x ? point->x : point->y));
    }
  }
  if (scale->low > scale->high)
    scale->low = scale->high = 0;
}

static void add_tick(Scale *scale, double place, char *label) {
  Tick tick = {.fraction = fraction_at(scale, place), .label = label};
  g_array_append_val(scale->ticks, tick);
}

// Rounds up to 1, 2 or 5 times a power of ten.
static double round_step(double least) {
  double power = pow(10, floor(log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void add_round_ticks(Scale *scale, gboolean is_whole, guint most) {
  // Within one power of ten, a logarithmic axis has ordinary ticks.
  gboolean has_powers = scale->is_logarithmic && floor(scale->high) > ceil(scale->low);
  gboolean is_plain = has_powers || !scale->is_logarithmic;
  double low = is_plain ? scale->low : pow(10, scale->low);
  double high = is_plain ? scale->high : pow(10, scale->high);
  double step = round_step(high / most - low / most);
  step = is_whole || has_powers ? fmax(step, 1) : step;
  double spare = ceil(log10(fmax(fabs(low), fabs(high)) / step)) + 1;
  int digits = (int)CLAMP(spare, step >= 1 && !has_powers ? 9 : TEXT_DIGITS, 17);
  for (guint i = 0; i <= most; i++) {
    double value = (ceil(low / step - 1e-9) + i) * step + 0.0;
    if (!(value <= high + step * 1e-9) || isinf(value))
      break;
    add_tick(scale, is_plain ? value : log10(value),
             text_number(has_powers ? pow(10, value) : value, digits));
  }
}

static void tick_clear(Tick *tick) { g_free(tick->label); }

Scale scale_new(const Chart *chart, const ChartAxis *axis, guint ticks) {
  Scale scale = {.is_logarithmic = axis->is_logarithmic,
                 .ticks = g_array_new(FALSE, FALSE, sizeof(Tick))};
  g_array_set_clear_func(scale.ticks, (GDestroyNotify)tick_clear);
  if (axis->names) {
    scale.low = -0.25;
    scale.high = axis->names->len - 0.75;
    guint step = (axis->names->len + 2 * ticks - 1) / (2 * ticks);
    for (guint i = 0; i < axis->names->len; i += step)
      add_tick(&scale, i, g_strdup(axis->names->pdata[i]));
    return scale;
  }
  if (axis->low < axis->high) {
    scale.low = place_of(&scale, axis->low);
    scale.high = place_of(&scale, axis->high);
  } else {
    fit_points(&scale, chart, axis == &chart->x);
  }
  double size = fmax(fabs(scale.low), fabs(scale.high));
  if (!(scale.high - scale.low > fmax(size * 1e-14, 1e-300))) {
    double margin = size > 1e-290 && !scale.is_logarithmic ? size / 10 : 1;
    scale.low = fmax(scale.low - margin, -G_MAXDOUBLE);
    scale.high = fmin(scale.high + margin, G_MAXDOUBLE);
  }
  add_round_ticks(&scale, axis->is_whole, ticks);
  return scale;
}

void scale_clear(Scale *scale) { g_array_unref(scale->ticks); }

// Clips a segment to the chart, and returns whether any of it is left.
static gboolean clip(ChartPoint *from, ChartPoint *to) {
  const ChartPoint start = *from, along = {to->x - from->x, to->y - from->y};
  if (isnan(along.x) || isnan(along.y))
    return FALSE;
  double enters = 0, leaves = 1;
  for (int axis = 0; axis < 2; axis++) {
    double place = axis ? start.y : start.x, speed = axis ? along.y : along.x;
    if (speed == 0 && (place < 0 || place > 1))
      return FALSE;
    if (speed != 0) {
      enters = fmax(enters, fmin(-place / speed, (1 - place) / speed));
      leaves = fmin(leaves, fmax(-place / speed, (1 - place) / speed));
    }
  }
  if (enters > 0)
    *from = (ChartPoint){start.x + enters * along.x, start.y + enters * along.y};
  if (leaves < 1)
    *to = (ChartPoint){start.x + leaves * along.x, start.y + leaves * along.y};
  return enters <= leaves;
}

void scale_trace(const Scale *x, const Scale *y, const ChartLine *line,
                 void (*draw)(ChartPoint from, ChartPoint to, void *data), void *data) {
  ChartPoint previous = {NAN, NAN};
  for (guint i = 0; i < line->points->len; i++) {
    const ChartPoint *point = &g_array_index(line->points, ChartPoint, i);
    ChartPoint to = {scale_fraction(x, point->x), scale_fraction(y, point->y)};
    ChartPoint from = isnan(previous.x) || isnan(previous.y) ? to : previous;
    previous = to;
    if (clip(&from, &to))
      draw(from, to, data);
  }
}
