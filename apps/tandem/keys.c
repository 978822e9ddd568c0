#include "keys.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define PASTE_END "\033[201~"

// The bytes of one character, or of one pasted line, come at least this close together.
enum { GAP_MILLISECONDS = 50, BLOCK = 1 << 12, REPLACEMENT = 0xfffd };

static gboolean is_readable(int milliseconds) {
  return TEMP_FAILURE_RETRY(poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, milliseconds)) > 0;
}

static gsize size_of(const Unread *unread) { return unread->end - unread->start; }

static gboolean fill(Unread *unread, gsize most, int milliseconds) {
  unread->end = size_of(unread);
  memmove(unread->bytes, unread->bytes + unread->start, unread->end);
  unread->start = 0;
  gssize count = is_readable(milliseconds)
                     ? TEMP_FAILURE_RETRY(read(STDIN_FILENO, unread->bytes + unread->end, most))
                     : 0;
  unread->end += MAX(count, 0);
  return count > 0;
}

gboolean keys_are_waiting(Unread *unread) {
  if (unread->follows_return && (size_of(unread) > 0 || fill(unread, 1, 0))) {
    unread->start += unread->bytes[unread->start] == '\n';
    unread->follows_return = FALSE;
  }
  return size_of(unread) > 0 || is_readable(0);
}

static gboolean read_key(Unread *unread, gsize ahead, gunichar *key) {
  if (size_of(unread) == 0 && !fill(unread, ahead, -1))
    return FALSE;
  do
    *key = g_utf8_get_char_validated(unread->bytes + unread->start, (gssize)size_of(unread));
  while (*key == (gunichar)-2 && unread->bytes[unread->start] && fill(unread, 1, GAP_MILLISECONDS));
  gboolean is_valid = g_unichar_validate(*key);
  if (!is_valid)
    *key = unread->bytes[unread->start] ? REPLACEMENT : 0;
  unread->start += is_valid ? g_unichar_to_utf8(*key, NULL) : 1;
  gboolean is_half_of_ending = *key == '\n' && unread->follows_return;
  unread->follows_return = *key == '\r';
  if (*key == '\r')
    *key = '\n';
  return !is_half_of_ending || read_key(unread, ahead, key);
}

gboolean keys_read(Unread *unread, gunichar *key) { return read_key(unread, 1, key); }

char *keys_peek_line(Unread *unread) {
  gsize size = 0;
  while (size < BLOCK && (size < size_of(unread) || fill(unread, 1, GAP_MILLISECONDS)) &&
         !strchr("\r\n", unread->bytes[unread->start + size]))
    size++;
  return g_strndup(unread->bytes + unread->start, size);
}

char *keys_read_paste(Unread *unread, gsize most_bytes) {
  enum { BYTE_ORDER_MARK = 0xfeff, END_SIZE = sizeof PASTE_END - 1 };
  g_autoptr(GString) text = g_string_new(NULL);
  gboolean fits = TRUE;
  for (gunichar key = 0; read_key(unread, BLOCK, &key);) {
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
