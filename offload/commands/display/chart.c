#include "offload/commands/display/chart.h"

static void line_clear(ChartLine *line) {
  g_free(line->name);
  g_array_unref(line->points);
}

Chart chart_new(void) {
  Chart chart = {.lines = g_array_new(FALSE, FALSE, sizeof(ChartLine))};
  g_array_set_clear_func(chart.lines, (GDestroyNotify)line_clear);
  return chart;
}

void chart_clear(Chart *chart) { g_array_unref(chart->lines); }

GArray *chart_add_line(Chart *chart, const char *name) {
  ChartLine line = {.name = g_strdup(name),
                    .points = g_array_new(FALSE, FALSE, sizeof(ChartPoint))};
  g_array_append_val(chart->lines, line);
  return line.points;
}

guint chart_color(guint line) {
  static const guint colors[CHART_MOST_LINES] = {0x2a7fd4, 0xe8710a, 0x2e9e5b, 0xd6336c,
                                                 0x8e63ce, 0x12a4af, 0xb08900, 0x7d8590};
  return colors[line];
}
