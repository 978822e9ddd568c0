#include "lines.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static LineStatus read_more(Unread *unread, const char *prompt) {
  if (prompt) {
    fflush(stdout);
    fputs(prompt, stderr);
  }
  gssize count = read(STDIN_FILENO, unread->bytes + unread->end,
                      MIN(sizeof unread->bytes - unread->end, 1 << 16));
  unread->end += MAX(count, 0);
  gboolean was_interrupted = count < 0 && errno == EINTR;
  if (prompt && count <= 0)
    fputs("\n", stderr);
  if (was_interrupted)
    return prompt ? LINE_CANCELLED : LINE_READY;
  return count > 0 ? LINE_READY : LINE_END;
}

// The last byte of the first line ending at or after from, or NULL. A return alone is one too.
static const char *find_ending(const Unread *unread, gsize from) {
  const char *bytes = unread->bytes;
  for (gsize at = MAX(from, unread->start + 1) - 1; at < unread->end; at++)
    if (bytes[at] == '\n' || (bytes[at] == '\r' && at + 1 < unread->end && bytes[at + 1] != '\n'))
      return bytes + at;
  return NULL;
}

LineStatus lines_peek(Lines *lines, const char *prompt, int milliseconds, const char **line,
                      gsize *size) {
  Unread *unread = lines->unread;
  const char *newline = NULL;
  for (gsize from = unread->start; !(newline = find_ending(unread, from));) {
    from = unread->end -= unread->start;
    if (unread->start > 0)
      memmove(unread->bytes, unread->bytes + unread->start, unread->end);
    unread->start = 0;
    if (lines->has_ended || unread->end > TANDEM_MAX_CELL_BYTES)
      break;
    if (milliseconds >= 0 && poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, milliseconds) == 0)
      return LINE_NOT_YET;
    LineStatus status = read_more(unread, milliseconds < 0 ? prompt : NULL);
    if (status == LINE_CANCELLED)
      return status;
    lines->has_ended = status == LINE_END;
  }
  *line = unread->bytes + unread->start;
  *size = newline ? (gsize)(newline + 1 - *line) : unread->end - unread->start;
  return *size > 0 ? LINE_READY : LINE_END;
}

void lines_take(Lines *lines, gsize size) { lines->unread->start += size; }
