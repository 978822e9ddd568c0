#include "offload/commands/display/chart_svg.h"

#include "offload/commands/display/scale.h"
#include "offload/commands/display/text.h"

enum { WIDTH = 640, PLOT_HEIGHT = 260, MARGIN = 14, LINE_HEIGHT = 18, CHARACTER_WIDTH = 7 };
// A line with no more points than this has a dot on each.
enum { MOST_DOTS = 64 };

typedef struct {
  GString *svg;
  double left, right, top, bottom;
  ChartPoint pen;
} Frame;

static double across(const Frame *frame, double fraction) {
  return frame->left + fraction * (frame->right - frame->left);
}

static double down(const Frame *frame, double fraction) {
  return frame->bottom - fraction * (frame->bottom - frame->top);
}

static void add_text(GString *svg, double x, double y, const char *attributes, const char *text) {
  g_autofree char *escaped = g_markup_escape_text(text, -1);
  text_append(svg, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, escaped);
}

// Returns the y coordinate of the legend's last line.
static double add_legend(const Chart *chart, Frame *frame, double y) {
  double x = WIDTH;
  for (guint i = 0; i < chart->lines->len; i++) {
    const char *name = g_array_index(chart->lines, ChartLine, i).name;
    if (!name)
      continue;
    double width = 34 + CHARACTER_WIDTH * (double)text_width(name);
    if (x + width > WIDTH) {
      x = frame->left;
      y += LINE_HEIGHT;
    }
    text_append(frame->svg, "<path d=\"M%.1f %.1fh16\" stroke=\"#%06x\" stroke-width=\"3\"/>\n", x,
                y - 4, chart_color(i));
    add_text(frame->svg, x + 21, y, "", name);
    x += width;
  }
  return y;
}

static void add_grid(const Frame *frame, const Scale *x, const Scale *y) {
  for (guint i = 0; i < y->ticks->len; i++) {
    const Tick *tick = &g_array_index(y->ticks, Tick, i);
    text_append(frame->svg, "<path d=\"M%.1f %.1fH%.1f\" stroke=\"#e4e6ea\"/>\n", frame->left,
                down(frame, tick->fraction), frame->right);
    add_text(frame->svg, frame->left - 6, down(frame, tick->fraction) + 4, "text-anchor=\"end\"",
             tick->label);
  }
  double free_from = 0;
  for (guint i = 0; i < x->ticks->len; i++) {
    const Tick *tick = &g_array_index(x->ticks, Tick, i);
    double place = across(frame, tick->fraction);
    double half = CHARACTER_WIDTH * (double)text_width(tick->label) / 2;
    text_append(frame->svg, "<path d=\"M%.1f %.1fV%.1f\" stroke=\"#e4e6ea\"/>\n", place, frame->top,
                frame->bottom);
    place = MIN(place, WIDTH - half);
    if (place - half < free_from)
      continue;
    add_text(frame->svg, place, frame->bottom + 16, "text-anchor=\"middle\"", tick->label);
    free_from = place + half + 4;
  }
  text_append(frame->svg, "<path d=\"M%.1f %.1fV%.1fH%.1f\" fill=\"none\" stroke=\"#80868e\"/>\n",
              frame->left, frame->top, frame->bottom, frame->right);
}

static void add_segment(ChartPoint from, ChartPoint to, void *data) {
  Frame *frame = data;
  if (from.x != frame->pen.x || from.y != frame->pen.y)
    text_append(frame->svg, "M%.1f %.1f", across(frame, from.x), down(frame, from.y));
  text_append(frame->svg, "L%.1f %.1f", across(frame, to.x), down(frame, to.y));
  frame->pen = to;
}

static void add_line(Frame *frame, const Scale *x, const Scale *y, const ChartLine *line,
                     guint color) {
  text_append(frame->svg,
              "<path fill=\"none\" stroke=\"#%06x\" stroke-width=\"1.6\" stroke-linecap=\"round\" "
              "stroke-linejoin=\"round\" d=\"",
              color);
  frame->pen = (ChartPoint){-1, -1};
  scale_trace(x, y, line, add_segment, frame);
  g_string_append(frame->svg, "\"/>\n");
  for (guint i = 0; line->points->len <= MOST_DOTS && i < line->points->len; i++) {
    const ChartPoint *point = &g_array_index(line->points, ChartPoint, i);
    ChartPoint at = {scale_fraction(x, point->x), scale_fraction(y, point->y)};
    if (at.x >= 0 && at.x <= 1 && at.y >= 0 && at.y <= 1)
      text_append(frame->svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.8\" fill=\"#%06x\"/>\n",
                  across(frame, at.x), down(frame, at.y), color);
  }
}

void chart_append_svg(const Chart *chart, GString *svg) {
  g_auto(Scale) x = scale_new(chart, &chart->x, 8);
  g_auto(Scale) y = scale_new(chart, &chart->y, 7);
  gsize widest = 0;
  for (guint i = 0; i < y.ticks->len; i++)
    widest = MAX(widest, text_width(g_array_index(y.ticks, Tick, i).label));
  g_autoptr(GString) body = g_string_new(NULL);
  Frame frame = {.svg = body,
                 .left = MARGIN + 6 + CHARACTER_WIDTH * (double)widest,
                 .right = WIDTH - 2 * MARGIN};
  frame.left += chart->y.label ? LINE_HEIGHT : 0;
  double height = 4;
  if (chart->title)
    add_text(body, frame.left, height += LINE_HEIGHT, "font-size=\"14\" font-weight=\"bold\"",
             chart->title);
  frame.top = add_legend(chart, &frame, height) + MARGIN;
  frame.bottom = frame.top + PLOT_HEIGHT;
  add_grid(&frame, &x, &y);
  for (guint i = 0; i < chart->lines->len; i++)
    add_line(&frame, &x, &y, &g_array_index(chart->lines, ChartLine, i), chart_color(i));
  if (chart->y.label)
    add_text(body, -down(&frame, 0.5), MARGIN + 4,
             "text-anchor=\"middle\" transform=\"rotate(-90)\"", chart->y.label);
  height = frame.bottom + LINE_HEIGHT;
  if (chart->x.label)
    add_text(body, across(&frame, 0.5), height += LINE_HEIGHT, "text-anchor=\"middle\"",
             chart->x.label);
  if (chart->note)
    add_text(body, frame.left, height += LINE_HEIGHT, "fill=\"#6a7078\"", chart->note);
  height += MARGIN;
  text_append(
      svg,
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
      "viewBox=\"0 0 %d %.0f\" font-family=\"sans-serif\" font-size=\"12\" "
      "fill=\"#24292f\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
      WIDTH, height, WIDTH, height, body->str);
}
