// Maps values to positions along one axis of a chart, and chooses the ticks of that axis.
#pragma once
#include "offload/commands/display/chart.h"

typedef struct {
  double fraction; // From 0 to 1 along the axis.
  char *label;
} Tick;

typedef struct {
  gboolean is_logarithmic;
  double low, high; // For a logarithmic axis, these are the logarithms of its limits.
  GArray *ticks;
} Scale;

// The scale has at most about this many ticks.
Scale scale_new(const Chart *chart, const ChartAxis *axis, guint ticks);
void scale_clear(Scale *scale);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scale, scale_clear)
// A value's position, from 0 to 1 between the limits of the axis. NaN if it cannot be plotted.
double scale_fraction(const Scale *scale, double value);
// Calls draw for each segment of the line, clipped to the chart and given as fractions of the axes.
// A point that follows a gap is given as a segment of no length.
void scale_trace(const Scale *x, const Scale *y, const ChartLine *line,
                 void (*draw)(ChartPoint from, ChartPoint to, void *data), void *data);
