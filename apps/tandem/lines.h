// Lines from standard input, where that is a pipe, a file or a terminal that cannot be drawn on.
#pragma once
#include <glib.h>
#include <tandem/tandem.h>

// What has been read and not yet taken. It has room for a line that is just over the limit.
typedef struct {
  gsize start, end;
  gboolean follows_return; // The last key taken was '\r'.
  char bytes[TANDEM_MAX_CELL_BYTES + (1 << 16)];
} Unread;

typedef enum {
  LINE_READY,
  LINE_NOT_YET,   // The time ran out.
  LINE_CANCELLED, // Ctrl-C at a terminal.
  LINE_END,
} LineStatus;

typedef struct {
  Unread *unread;
  gboolean has_ended;
} Lines;

// Shows the next line, with its ending, without taking it. milliseconds is -1 for no limit.
// prompt, unless NULL, is printed before a wait with no limit.
LineStatus lines_peek(Lines *lines, const char *prompt, int milliseconds, const char **line,
                      gsize *size);
void lines_take(Lines *lines, gsize size);
