// Draws the cell that is being edited. libedit's own display is not used, because it has no
// continuation prompt and cannot show a cell that is taller than the terminal.
#pragma once
#include <glib.h>
#include <tandem/tandem.h>

#define FIRST_PROMPT "tandem> "
#define NEXT_PROMPT "   ...> "

typedef struct {
  int descriptor;
  gboolean has_color;
  // These fields describe the last drawing.
  guint columns;
  guint top;        // How many rows of a tall cell were scrolled off the top.
  guint cursor_row; // The cursor's row, counted from the first row that was drawn.
} Screen;

// Moves to the start of an empty row, and turns bracketed paste on.
void screen_begin(Screen *screen);
// Draws the text with the footer below it. The footer's lines are cut to the terminal's width, and
// the part of a line after a tab is dimmed.
void screen_draw(Screen *screen, const char *text, gsize cursor, const char *footer);
// Draws the whole text for the last time, moves below it, and turns bracketed paste off.
void screen_end(Screen *screen, const char *text);
void screen_clear(Screen *screen);
void screen_beep(const Screen *screen);

// Returns a footer, which the caller frees, that lists as many candidates as fit from index *next
// on. Advances *next past them, or sets it to 0 after the last.
char *screen_list_candidates(const Screen *screen, const TandemCompletion *completion, gsize *next);
