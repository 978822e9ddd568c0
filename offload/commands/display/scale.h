// Where values lie along one axis of a chart, and where its ticks go. For the files that draw one.
#pragma once
#include "offload/commands/display/chart.h"

typedef struct {
  double share; // From 0 to 1 along the axis.
  char *label;
} Tick;

typedef struct {
  gboolean is_logarithmic;
  double low, high; // Logarithms, if it is.
  GArray *ticks;
} Scale;

// With at most about this many ticks.
Scale scale_new(const Chart *chart, const ChartAxis *axis, guint ticks);
void scale_clear(Scale *scale);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scale, scale_clear)
// Outside 0 to 1 for a value beyond the ends, and NaN for one that has no place.
double scale_share(const Scale *scale, double value);
// Calls draw, with shares, for what lies on the chart of each segment of the line. A point that
// follows a break comes as a segment of no length.
void scale_trace(const Scale *x, const Scale *y, const ChartLine *line,
                 void (*draw)(ChartPoint from, ChartPoint to, void *data), void *data);

// chart_svg.c and chart_text.c
void chart_append_svg(const Chart *chart, GString *svg);
void chart_append_text(const Chart *chart, GString *text, gboolean has_color);
// As 0xRRGGBB.
guint chart_color(guint line);
