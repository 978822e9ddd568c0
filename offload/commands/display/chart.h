// The description of a line chart: its lines and its two axes. Text given here must have been
// through text_sanitize.
#pragma once
#include <glib.h>

// More lines than this could not be told apart by colour.
enum { CHART_MOST_LINES = 8 };

typedef struct {
  double x, y; // The line has a gap at a point that cannot be plotted, such as a NaN.
} ChartPoint;

typedef struct {
  char *name;
  GArray *points;
} ChartLine;

typedef struct {
  const char *label;
  gboolean is_logarithmic, is_whole; // If it is whole, ticks fall on integers.
  double low, high;                  // If they are equal, the axis is fitted to the points.
  const GPtrArray *names; // If not NULL, the ticks are at 0, 1, ... and have these names.
} ChartAxis;

typedef struct {
  const char *title, *note;
  ChartAxis x, y;
  GArray *lines;
} Chart;

Chart chart_new(void);
void chart_clear(Chart *chart);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chart, chart_clear)
// Returns the array for the line's ChartPoints.
GArray *chart_add_line(Chart *chart, const char *name);
// The colour of a line, as 0xRRGGBB.
guint chart_color(guint line);
