#include "apps/tandem/input/lines.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static LineStatus read_more(InputBuffer *input, const char *prompt) {
  if (prompt) {
    fflush(stdout);
    fputs(prompt, stderr);
  }
  gssize count =
      read(STDIN_FILENO, input->bytes + input->end, MIN(sizeof input->bytes - input->end, 1 << 16));
  input->end += MAX(count, 0);
  gboolean was_interrupted = count < 0 && errno == EINTR;
  if (prompt && count <= 0)
    fputs("\n", stderr);
  if (was_interrupted)
    return prompt ? LINE_CANCELLED : LINE_READY;
  return count > 0 ? LINE_READY : LINE_END;
}

// Returns the last byte of the first line ending at or after offset `from`, or NULL. A line ends
// with "
// " or "\r
// " or a lone "\r".
static const char *find_ending(const InputBuffer *input, gsize from) {
  const char *bytes = input->bytes;
  for (gsize at = MAX(from, input->start + 1) - 1; at < input->end; at++)
    if (bytes[at] == '\n' || (bytes[at] == '\r' && at + 1 < input->end && bytes[at + 1] != '\n'))
      return bytes + at;
  return NULL;
}

LineStatus lines_peek(Lines *lines, const char *prompt, int milliseconds, const char **line,
                      gsize *size) {
  InputBuffer *input = lines->input;
  const char *newline = NULL;
  for (gsize from = input->start; !(newline = find_ending(input, from));) {
    from = input->end -= input->start;
    if (input->start > 0)
      memmove(input->bytes, input->bytes + input->start, input->end);
    input->start = 0;
    if (lines->has_ended || input->end > TANDEM_MAX_CELL_BYTES)
      break;
    if (milliseconds >= 0 &&
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) == 0)
      return LINE_NOT_YET;
    LineStatus status = read_more(input, milliseconds < 0 ? prompt : NULL);
    if (status == LINE_CANCELLED)
      return status;
    lines->has_ended = status == LINE_END;
  }
  *line = input->bytes + input->start;
  *size = newline ? (gsize)(newline + 1 - *line) : input->end - input->start;
  return *size > 0 ? LINE_READY : LINE_END;
}

void lines_take(Lines *lines, gsize size) { lines->input->start += size; }
