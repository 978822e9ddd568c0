#include "offload/commands/display/chart_text.h"

#include "offload/commands/display/scale.h"
#include "offload/commands/display/text.h"
#include <math.h>

enum { COLUMNS = 64, ROWS = 13, BRAILLE = 0x2800 };
static const char marks[CHART_MOST_LINES + 1] = "*+ox#@%=";

typedef struct {
  guint8 dots[ROWS][COLUMNS], lines[ROWS][COLUMNS];
  guint line; // The index of the line that is being drawn.
} Canvas;

static guint dot_at(double fraction, guint cells, guint dots) {
  return lround(CLAMP(fraction, 0, 1) * (cells * dots - 1));
}

static void draw_segment(ChartPoint from, ChartPoint to, void *data) {
  static const guint8 bits[4][2] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
  Canvas *canvas = data;
  long steps = lround(fmax(fabs(to.x - from.x) * COLUMNS * 2, fabs(to.y - from.y) * ROWS * 4)) + 1;
  for (long step = 0; step <= steps; step++) {
    double along = (double)step / (double)steps;
    guint x = dot_at(from.x + along * (to.x - from.x), COLUMNS, 2);
    guint y = dot_at(1 - from.y - along * (to.y - from.y), ROWS, 4);
    canvas->dots[y / 4][x / 2] |= bits[y % 4][x % 2];
    canvas->lines[y / 4][x / 2] = canvas->line;
  }
}

static void append_mark(GString *text, guint line, guint dots, gboolean has_color) {
  guint color = chart_color(line);
  if (!has_color) {
    g_string_append_c(text, marks[line]);
    return;
  }
  g_string_append_printf(text, "\033[38;2;%u;%u;%um", color >> 16, color >> 8 & 255, color & 255);
  g_string_append_unichar(text, BRAILLE + dots);
  g_string_append(text, "\033[0m");
}

static void end_line(GString *text) {
  while (text->len && text->str[text->len - 1] == ' ')
    g_string_truncate(text, text->len - 1);
  g_string_append_c(text, '\n');
}

static void append_x_labels(GString *text, const Scale *x, gsize indent) {
  gsize column = 0;
  for (guint i = 0; i < x->ticks->len; i++) {
    const Tick *tick = &g_array_index(x->ticks, Tick, i);
    gsize width = text_width(tick->label);
    gsize end = MAX(indent + dot_at(tick->fraction, COLUMNS, 2) / 2 + width / 2 + 1, width);
    if (column && end - width <= column)
      continue;
    text_append_right(text, tick->label, end - column);
    column = end;
  }
  end_line(text);
}

static void append_legend(const Chart *chart, GString *text, gboolean has_color) {
  gsize start = text->len;
  for (guint i = 0; i < chart->lines->len; i++) {
    const char *name = g_array_index(chart->lines, ChartLine, i).name;
    if (name) {
      append_mark(text, i, 0x36, has_color);
      g_string_append_printf(text, " %s   ", name);
    }
  }
  if (text->len > start)
    end_line(text);
}

void chart_append_text(const Chart *chart, GString *text, gboolean has_color) {
  g_auto(Scale) x = scale_new(chart, &chart->x, 6);
  g_auto(Scale) y = scale_new(chart, &chart->y, 6);
  Canvas canvas = {0};
  for (; canvas.line < chart->lines->len; canvas.line++)
    scale_trace(&x, &y, &g_array_index(chart->lines, ChartLine, canvas.line), draw_segment,
                &canvas);
  const char *labels[ROWS] = {0};
  gsize widest = 0;
  for (guint i = 0; i < y.ticks->len; i++) {
    const Tick *tick = &g_array_index(y.ticks, Tick, i);
    labels[dot_at(1 - tick->fraction, ROWS, 4) / 4] = tick->label;
    widest = MAX(widest, text_width(tick->label));
  }
  append_legend(chart, text, has_color);
  if (chart->y.label)
    g_string_append_printf(text, "%s\n", chart->y.label);
  for (guint row = 0; row < ROWS; row++) {
    text_append_right(text, labels[row] ? labels[row] : "", widest);
    g_string_append(text, labels[row] ? " ┤" : " │");
    for (guint column = 0; column < COLUMNS; column++)
      if (canvas.dots[row][column])
        append_mark(text, canvas.lines[row][column], canvas.dots[row][column], has_color);
      else
        g_string_append_c(text, ' ');
    end_line(text);
  }
  gboolean has_tick[COLUMNS] = {0};
  for (guint i = 0; i < x.ticks->len; i++)
    has_tick[dot_at(g_array_index(x.ticks, Tick, i).fraction, COLUMNS, 2) / 2] = TRUE;
  text_append_right(text, "└", widest + 2);
  for (guint column = 0; column < COLUMNS; column++)
    g_string_append(text, has_tick[column] ? "┬" : "─");
  end_line(text);
  append_x_labels(text, &x, widest + 2);
  if (chart->x.label) {
    text_append_right(text, chart->x.label,
                      widest + 2 + (COLUMNS + text_width(chart->x.label)) / 2);
    end_line(text);
  }
}
