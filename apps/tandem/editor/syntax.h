// What the editor knows of a cell's syntax, all of which comes from tandem_highlight.
#pragma once
#include <glib.h>
#include <tandem/tandem.h>

// The colours of a text. It owns its spans. A zeroed one has no colours.
typedef struct {
  TandemSpan *spans;
  gsize count;
  gsize next; // The first span that does not end before the last offset that was asked about.
} SyntaxColors;

// A very long text gets no colours, because it would be lexed again for every key.
SyntaxColors syntax_colors_of(const char *text);
void syntax_colors_clear(SyntaxColors *colors);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SyntaxColors, syntax_colors_clear)
// Returns the escape sequence that colours the byte at an offset, or NULL for plain text. Offsets
// must be asked about in increasing order.
const char *syntax_color_at(SyntaxColors *colors, gsize offset);

// Returns a copy, which the caller frees, with a space for each byte of a comment or a string.
char *syntax_without_text(const char *text);
gboolean syntax_starts_with_comment(const char *text);
