// Handles history_request. The history has only the current session, and its lines are the cells
// that the execution counter counted.
#include "apps/jupyter/server.h"

enum { SESSION = 1 };

typedef struct {
  char *code, *value;
} Entry;

static void entry_free(Entry *entry) {
  g_free(entry->code);
  g_free(entry->value);
  g_free(entry);
}

GPtrArray *history_new(void) { return g_ptr_array_new_with_free_func((GDestroyNotify)entry_free); }

void history_add(GPtrArray *history, const char *code, const char *value) {
  Entry *entry = g_new(Entry, 1);
  *entry = (Entry){.code = g_strdup(code), .value = value ? g_utf8_make_valid(value, -1) : NULL};
  g_ptr_array_add(history, entry);
}

// Returns the numbers of the lines that the request asks for, newest first.
static GArray *select_lines(const GPtrArray *history, const Message *request) {
  const char *access = message_text(request, "hist_access_type");
  gboolean is_range = g_str_equal(access, "range"), is_search = g_str_equal(access, "search");
  gint64 session = is_range ? message_number(request, "session", 0) : 0;
  gint64 start = is_range ? message_number(request, "start", 1) : 1;
  gint64 stop = is_range ? message_number(request, "stop", 0) : 0;
  gint64 most = is_range ? G_MAXINT64 : message_number(request, "n", G_MAXINT64);
  const char *pattern = is_search ? message_text(request, "pattern") : "";
  g_autoptr(GPatternSpec) glob = g_pattern_spec_new(*pattern ? pattern : "*");
  gboolean is_unique = is_search && message_flag(request, "unique", FALSE);
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

  GArray *lines = g_array_new(FALSE, FALSE, sizeof(guint));
  for (guint line = session == 0 || session == SESSION ? history->len : 0;
       line >= MAX(start, 1) && lines->len < most; line--) {
    const Entry *entry = history->pdata[line - 1];
    if ((stop <= 0 || line < stop) && g_pattern_spec_match_string(glob, entry->code) &&
        (!is_unique || g_hash_table_add(seen, entry->code)))
      g_array_append_val(lines, line);
  }
  return lines;
}

json_t *history_request(Server *self, Message *request) {
  g_autoptr(GArray) lines = select_lines(self->history, request);
  json_t *rows = json_array();
  for (guint i = lines->len; i-- > 0;) {
    json_int_t line = g_array_index(lines, guint, i);
    const Entry *entry = self->history->pdata[line - 1];
    json_array_append_new(rows,
                          message_flag(request, "output", FALSE)
                              ? json_pack("[iI[ss?]]", SESSION, line, entry->code, entry->value)
                              : json_pack("[iIs]", SESSION, line, entry->code));
  }
  return json_pack("{ss so}", "status", "ok", "history", rows);
}
