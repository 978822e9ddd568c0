// Draws the cell that is being edited. libedit's own display has no prompt for further lines, and
// loses its place in a cell that is taller than the terminal.
#pragma once
#include <glib.h>
#include <tandem/tandem.h>

#define FIRST_PROMPT "tandem> "
#define NEXT_PROMPT "   ...> "

typedef struct {
  int descriptor;
  gboolean has_color;
  // Of the last drawing.
  guint columns;
  guint top;        // How many rows of a tall cell were above the screen.
  guint cursor_row; // Counted from the first that was drawn.
} Screen;

// Goes to a fresh row, and asks the terminal to mark what is pasted.
void screen_begin(Screen *screen);
// The footer's lines go under the text, and are cut to fit. What follows a tab in one is dimmed.
void screen_draw(Screen *screen, const char *text, gsize cursor, const char *footer);
// Draws all of the text for good, and leaves the terminal as it was.
void screen_end(Screen *screen, const char *text);
void screen_clear(Screen *screen);
void screen_beep(const Screen *screen);

// A footer with the candidates from *next on, as many as fit. Moves *next past them, or back to 0.
char *screen_list(const Screen *screen, const TandemCompletion *completion, gsize *next);
