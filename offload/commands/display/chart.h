// Lines on a pair of axes, drawn as SVG and in characters. Text given here must be clean.
#pragma once
#include "offload/commands/display/page.h"

// As many as there are colours that can be told apart.
enum { CHART_MOST_LINES = 8 };

typedef struct {
  double x, y; // A line is broken where either has no place on its axis.
} ChartPoint;

typedef struct {
  char *name;
  GArray *points;
} ChartLine;

typedef struct {
  const char *label;
  gboolean is_logarithmic, is_whole; // If it is whole, ticks fall on integers.
  double low, high;                  // Equal, to fit the points.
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
// Adds the chart to the page as SVG and, without its title or note, as text.
void chart_draw(const Chart *chart, Page *page);
