// Reads standard input line by line. This is used where the editor is not: for a pipe, a file, or a
// terminal that cannot move its cursor.
#pragma once
#include <glib.h>
#include <tandem/tandem.h>

// The bytes from start to end have been read from standard input and not yet consumed. The buffer
// can hold a line slightly longer than the largest cell, so that such a line can be reported.
typedef struct {
  gsize start, end;
  gboolean follows_return; // The last key consumed was '\r'.
  char bytes[TANDEM_MAX_CELL_BYTES + (1 << 16)];
} InputBuffer;

typedef enum {
  LINE_READY,
  LINE_NOT_YET,   // The timeout expired.
  LINE_CANCELLED, // The user pressed Ctrl-C at a terminal.
  LINE_END,
} LineStatus;

typedef struct {
  InputBuffer *input; // Borrowed.
  gboolean has_ended;
} Lines;

// Points *line at the next line, including its line ending, without consuming it. milliseconds is
// the timeout, or -1 for none. prompt, unless it is NULL, is printed before a wait with no timeout.
LineStatus lines_peek(Lines *lines, const char *prompt, int milliseconds, const char **line,
                      gsize *size);
// Consumes that many bytes.
void lines_take(Lines *lines, gsize size);
