// A cell that is being edited, and the line and command that its cursor is in. A Draft owns its
// strings.
#pragma once
#include <glib.h>

typedef struct {
  char *code;     // The text, with each command blanked out except for the argument at the cursor.
  gsize cursor;   // At most the length.
  gsize line;     // Where the cursor's line starts, after any indentation.
  char *command;  // The name of the command on that line, or NULL. "?" has that name.
  gsize argument; // Where the command's name ends.
} Draft;

// Returns FALSE for a cell that is over a limit.
gboolean draft_read(Draft *draft, const char *text, gsize cursor);
void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)
