#include "apps/tandem/editor/syntax.h"

#include <stdlib.h>

enum { MAX_COLORED_BYTES = 128 << 10 };

SyntaxColors syntax_colors_of(const char *text) {
  SyntaxColors colors = {0};
  if (strnlen(text, MAX_COLORED_BYTES + 1) <= MAX_COLORED_BYTES)
    colors.spans = tandem_highlight(text, &colors.count);
  return colors;
}

void syntax_colors_clear(SyntaxColors *colors) { free(colors->spans); }

const char *syntax_color_at(SyntaxColors *colors, gsize offset) {
  // These are the terminal's own basic colours, so its theme makes them suit its background.
  static const char *const sequences[] = {
      [TANDEM_SPAN_KEYWORD] = "\033[35m",   [TANDEM_SPAN_NUMBER] = "\033[33m",
      [TANDEM_SPAN_STRING] = "\033[32m",    [TANDEM_SPAN_COMMENT] = "\033[36m",
      [TANDEM_SPAN_DIRECTIVE] = "\033[34m", [TANDEM_SPAN_COMMAND] = "\033[34m"};
  while (colors->next < colors->count && colors->spans[colors->next].end <= offset)
    colors->next++;
  gboolean is_in_span = colors->next < colors->count && colors->spans[colors->next].start <= offset;
  return is_in_span ? sequences[colors->spans[colors->next].kind] : NULL;
}

char *syntax_without_text(const char *text) {
  char *code = g_strdup(text);
  size_t count = 0;
  TandemSpan *spans = tandem_highlight(text, &count);
  for (size_t i = 0; i < count; i++)
    if (spans[i].kind == TANDEM_SPAN_COMMENT || spans[i].kind == TANDEM_SPAN_STRING)
      memset(code + spans[i].start, ' ', spans[i].end - spans[i].start);
  free(spans);
  return code;
}

gboolean syntax_starts_with_comment(const char *text) {
  size_t count = 0;
  TandemSpan *spans = tandem_highlight(text, &count);
  gboolean starts = count > 0 && spans[0].start == 0 && spans[0].kind == TANDEM_SPAN_COMMENT;
  free(spans);
  return starts;
}
