#include "apps/tandem/input/keys.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define PASTE_END "\033[201~"

// The bytes of one character, or of one pasted line, arrive within GAP_MILLISECONDS of each other.
enum { GAP_MILLISECONDS = 50, BLOCK = 1 << 12, REPLACEMENT = 0xfffd };

static gboolean is_readable(int milliseconds) {
  return TEMP_FAILURE_RETRY(
             poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds)) > 0;
}

static gsize size_of(const InputBuffer *input) { return input->end - input->start; }

static gboolean fill(InputBuffer *input, gsize most, int milliseconds) {
  input->end = size_of(input);
  memmove(input->bytes, input->bytes + input->start, input->end);
  input->start = 0;
  gssize count = is_readable(milliseconds)
                     ? TEMP_FAILURE_RETRY(read(STDIN_FILENO, input->bytes + input->end, most))
                     : 0;
  input->end += MAX(count, 0);
  return count > 0;
}

gboolean keys_are_waiting(InputBuffer *input) {
  if (input->follows_return && (size_of(input) > 0 || fill(input, 1, 0))) {
    input->start += input->bytes[input->start] == '\n';
    input->follows_return = FALSE;
  }
  return size_of(input) > 0 || is_readable(0);
}

static gboolean read_key(InputBuffer *input, gsize ahead, gunichar *key) {
  if (size_of(input) == 0 && !fill(input, ahead, -1))
    return FALSE;
  do
    *key = g_utf8_get_char_validated(input->bytes + input->start, (gssize)size_of(input));
  while (*key == (gunichar)-2 && input->bytes[input->start] && fill(input, 1, GAP_MILLISECONDS));
  gboolean is_valid = g_unichar_validate(*key);
  if (!is_valid)
    *key = input->bytes[input->start] ? REPLACEMENT : 0;
  input->start += is_valid ? g_unichar_to_utf8(*key, NULL) : 1;
  gboolean is_end_of_crlf = *key == '\n' && input->follows_return;
  input->follows_return = *key == '\r';
  if (*key == '\r')
    *key = '\n';
  return !is_end_of_crlf || read_key(input, ahead, key);
}

gboolean keys_read(InputBuffer *input, gunichar *key) { return read_key(input, 1, key); }

char *keys_peek_line(InputBuffer *input) {
  gsize size = 0;
  while (size < BLOCK && (size < size_of(input) || fill(input, 1, GAP_MILLISECONDS)) &&
         !strchr("\r\n", input->bytes[input->start + size]))
    size++;
  return g_strndup(input->bytes + input->start, size);
}

char *keys_read_paste(InputBuffer *input, gsize most_bytes) {
  enum { BYTE_ORDER_MARK = 0xfeff, END_SIZE = sizeof PASTE_END - 1 };
  g_autoptr(GString) text = g_string_new(NULL);
  gboolean fits = TRUE;
  for (gunichar key = 0; read_key(input, BLOCK, &key);) {
    if (key && !(key == BYTE_ORDER_MARK && text->len == 0))
      g_string_append_unichar(text, key);
    if (text->len >= END_SIZE && g_str_equal(text->str + text->len - END_SIZE, PASTE_END)) {
      g_string_truncate(text, text->len - END_SIZE);
      break;
    }
    if (text->len > most_bytes + END_SIZE) {
      fits = FALSE;
      g_string_erase(text, 0, (gssize)most_bytes);
    }
  }
  return fits ? g_strdup(text->str) : NULL;
}
