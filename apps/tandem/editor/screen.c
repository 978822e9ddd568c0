#include "apps/tandem/editor/screen.h"

#include "apps/tandem/editor/syntax.h"
#include <stdio.h>
#include <sys/ioctl.h>

#define CLEAR_ROW "\033[K"
#define CLEAR_BELOW "\033[J"
#define DIM "\033[2m"
#define PLAIN "\033[0m"
#define BRACKETED_PASTE_ON "\033[?2004h"
#define BRACKETED_PASTE_OFF "\033[?2004l"

enum { TAB_COLUMNS = 4, MAX_LISTED_ROWS = 12, GAP = 2 };

typedef struct {
  guint columns, rows;
} Size;

static Size size_of(const Screen *screen) {
  struct winsize size = {0};
  ioctl(screen->descriptor, TIOCGWINSZ, &size);
  return (Size){.columns = size.ws_col > 1 ? size.ws_col : 80,
                .rows = size.ws_row ? size.ws_row : 24};
}

static guint width_of(gunichar c) { return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c); }

typedef struct {
  gsize start; // The row's offset in the layout's bytes.
  guint width;
  gboolean is_wrapped; // The row continues the line of the row above.
} Row;

// A cell's text and prompts, broken into rows of the terminal's width.
typedef struct {
  guint columns;
  GString *bytes;
  GArray *rows;
  guint cursor_row, cursor_column;
  const char *color; // The escape sequence whose colour is in effect, or NULL.
} Layout;

static void layout_clear(Layout *layout) {
  g_string_free(layout->bytes, TRUE);
  g_array_unref(layout->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

static Row *last_row(const Layout *layout) {
  return &g_array_index(layout->rows, Row, layout->rows->len - 1);
}

static void set_color(Layout *layout, const char *color) {
  if (color != layout->color)
    g_string_append(layout->bytes, color ? color : PLAIN);
  layout->color = color;
}

// Every row starts and ends without colour, because only some of the rows may be drawn.
static void add_row(Layout *layout) {
  set_color(layout, NULL);
  g_array_append_vals(layout->rows, &(Row){.start = layout->bytes->len}, 1);
}

static void wrap_if_needed(Layout *layout, guint width) {
  if (last_row(layout)->width + width <= layout->columns)
    return;
  add_row(layout);
  last_row(layout)->is_wrapped = TRUE;
}

static void put(Layout *layout, gunichar c, const char *color) {
  wrap_if_needed(layout, width_of(c));
  set_color(layout, color);
  g_string_append_unichar(layout->bytes, c);
  last_row(layout)->width += width_of(c);
}

// Replaces a control character with a visible symbol, so that the terminal does not act on it.
static gunichar printable(gunichar c) {
  enum { CONTROL_PICTURES = 0x2400, REPLACEMENT = 0xfffd };
  return c < ' ' ? CONTROL_PICTURES + c : g_unichar_iscntrl(c) ? REPLACEMENT : c;
}

static void begin_line(Layout *layout, const char *prompt) {
  add_row(layout);
  for (; *prompt; prompt++)
    put(layout, *prompt, NULL);
}

static Layout lay_out(const Screen *screen, guint columns, const char *text, gsize cursor) {
  g_auto(SyntaxColors) colors = screen->has_color ? syntax_colors_of(text) : (SyntaxColors){0};
  const char *start = text;
  Layout layout = {.columns = columns,
                   .bytes = g_string_new(NULL),
                   .rows = g_array_new(FALSE, FALSE, sizeof(Row))};
  begin_line(&layout, FIRST_PROMPT);
  for (guint column = 0;; text = g_utf8_next_char(text)) {
    gunichar c = g_utf8_get_char(text);
    if ((gsize)(text - start) == cursor) {
      wrap_if_needed(&layout, MAX(width_of(c), 1));
      layout.cursor_row = layout.rows->len - 1;
      layout.cursor_column = last_row(&layout)->width;
    }
    if (!c) {
      set_color(&layout, NULL);
      return layout;
    }
    if (c == '\n') {
      begin_line(&layout, NEXT_PROMPT);
      column = 0;
    } else if (c == '\t') {
      do
        put(&layout, ' ', NULL);
      while (++column % TAB_COLUMNS != 0);
    } else {
      put(&layout, printable(c), syntax_color_at(&colors, text - start));
      column += width_of(c);
    }
  }
}

static void add_footer_line(Layout *layout, const char *line, gboolean has_color) {
  add_row(layout);
  for (; *line; line = g_utf8_next_char(line)) {
    gunichar c = printable(g_utf8_get_char(line));
    if (*line == '\t')
      g_string_append(layout->bytes, has_color ? DIM : "");
    else if (last_row(layout)->width + width_of(c) < layout->columns)
      put(layout, c, NULL);
    else
      break;
  }
  g_string_append(layout->bytes, has_color ? PLAIN : "");
}

// Returns the bytes that draw the rows from first up to end. Each row overwrites the old one
// without clearing it first, which avoids flicker. The terminal is left to wrap a full row itself,
// so that a long line is still one line when the user copies it.
static GString *paint(const Screen *screen, const Layout *layout, guint first, guint end) {
  GString *out = g_string_new("\r");
  if (screen->cursor_row > 0)
    g_string_append_printf(out, "\033[%uA", screen->cursor_row);
  const Row *rows = (const Row *)(void *)layout->rows->data;
  for (guint i = first; i < end; i++) {
    gsize stop = i + 1 < layout->rows->len ? rows[i + 1].start : layout->bytes->len;
    g_string_append_len(out, layout->bytes->str + rows[i].start, (gssize)(stop - rows[i].start));
    gboolean is_full = rows[i].width == layout->columns;
    if (!is_full)
      g_string_append(out, i + 1 < end ? CLEAR_ROW : CLEAR_BELOW);
    if (i + 1 < end && !(is_full && rows[i + 1].is_wrapped && rows[i + 1].width > 0))
      g_string_append(out, "\r\n");
  }
  return out;
}

static void emit(const Screen *screen, const char *bytes) {
  dprintf(screen->descriptor, "%s", bytes);
}

void screen_begin(Screen *screen) {
  *screen = (Screen){.descriptor = screen->descriptor,
                     .has_color = screen->has_color,
                     .columns = size_of(screen).columns};
  // A full row of spaces wraps to a new row only if earlier output left the cursor mid-row.
  dprintf(screen->descriptor, "%*s\r" CLEAR_ROW BRACKETED_PASTE_ON, (int)screen->columns, "");
}

void screen_draw(Screen *screen, const char *text, gsize cursor, const char *footer) {
  Size size = size_of(screen);
  g_auto(Layout) layout = lay_out(screen, size.columns, text, cursor);
  if (size.columns != screen->columns) // The terminal was resized, and has reflowed the text.
    screen->cursor_row = layout.cursor_row - MIN(screen->top, layout.cursor_row);
  screen->columns = size.columns;

  g_auto(GStrv) lines = g_strsplit(footer, "\n", -1);
  guint footer_rows = MIN(g_strv_length(lines), size.rows - 1);
  guint shown = MIN(layout.rows->len, size.rows - footer_rows);
  screen->top = MIN(MIN(screen->top, layout.cursor_row), layout.rows->len - shown);
  if (layout.cursor_row >= screen->top + shown)
    screen->top = layout.cursor_row + 1 - shown;
  guint end = screen->top + shown;
  if (end < layout.rows->len)
    g_string_truncate(layout.bytes, g_array_index(layout.rows, Row, end).start);
  g_array_set_size(layout.rows, end);
  for (guint i = 0; i < footer_rows; i++)
    add_footer_line(&layout, lines[i], screen->has_color);

  g_autoptr(GString) out = paint(screen, &layout, screen->top, layout.rows->len);
  guint below = layout.rows->len - 1 - layout.cursor_row;
  if (below > 0)
    g_string_append_printf(out, "\033[%uA", below);
  g_string_append_printf(out, "\033[%uG", layout.cursor_column + 1);
  screen->cursor_row = layout.cursor_row - screen->top;
  emit(screen, out->str);
}

void screen_end(Screen *screen, const char *text) {
  g_auto(Layout) layout = lay_out(screen, size_of(screen).columns, text, 0);
  g_autoptr(GString) out = paint(screen, &layout, 0, layout.rows->len);
  emit(screen, g_string_append(out, "\r\n" CLEAR_BELOW BRACKETED_PASTE_OFF)->str);
}

void screen_clear(Screen *screen) {
  emit(screen, "\033[H\033[2J");
  screen->cursor_row = 0;
}

void screen_beep(const Screen *screen) { emit(screen, "\a"); }

static void add_padded(GString *out, const char *text, gsize width) {
  g_string_append_printf(out, "%s%*s", text, MAX((int)width - (int)g_utf8_strlen(text, -1), 0), "");
}

char *screen_list_candidates(const Screen *screen, const TandemCompletion *completion,
                             gsize *next) {
  Size size = size_of(screen);
  gsize most_rows = CLAMP(size.rows / 2, 1, MAX_LISTED_ROWS), width = 0, across = 1;
  gsize first = *next < completion->count ? *next : 0, count = 0;
  const TandemCandidate *candidates = completion->candidates + first;
  // If all the candidates fit at one to a row, list them so, with their signatures. Otherwise use
  // as many columns as fit.
  for (; first + count < completion->count; count++) {
    gsize wider = MAX(width, (gsize)g_utf8_strlen(candidates[count].text, -1));
    gsize fitting = completion->count <= most_rows ? 1 : MAX(size.columns / (wider + GAP), 1);
    if (count >= fitting * most_rows)
      break;
    width = wider;
    across = fitting;
  }
  GString *out = g_string_new(NULL);
  gsize rows = (count + across - 1) / across;
  for (gsize row = 0; row < rows; row++) {
    g_string_append(out, row > 0 ? "\n" : "");
    for (gsize i = row; i < count; i += rows)
      add_padded(out, candidates[i].text, width + GAP);
    if (across == 1)
      g_string_append_printf(out, "\t%s", candidates[row].detail);
  }
  *next = first + count < completion->count ? first + count : 0;
  if (*next)
    g_string_append_printf(out, "\n\t%zu more; Tab shows them", completion->count - *next);
  return g_string_free(out, FALSE);
}
