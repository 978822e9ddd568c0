#include "apps/tandem/editor/recall.h"

enum { CTRL_G = 'G' - '@', CTRL_R = 'R' - '@', DELETE = 0x7f };

// Moves in the direction of step to the nearest cell that starts with the draft. Moving past the
// newest cell restores the draft.
static EditorOutcome recall(Editor *editor, int step) {
  const GPtrArray *entries = cell_history_entries(editor->history);
  g_autofree char *text = editor_text(editor, NULL);
  if (editor->recalled == entries->len || !g_str_equal(text, entries->pdata[editor->recalled])) {
    editor->recalled = entries->len;
    g_string_assign(editor->draft, text);
  }
  for (guint at = editor->recalled + step; at <= entries->len; at += step) {
    const char *entry = at < entries->len ? entries->pdata[at] : editor->draft->str;
    if (at == entries->len ||
        (g_str_has_prefix(entry, editor->draft->str) && !g_str_equal(entry, text))) {
      editor->recalled = at;
      return editor_replace_all(editor, entry);
    }
  }
  return editor_beep(editor);
}

EditorOutcome key_recall_older(Editor *editor) { return recall(editor, -1); }

EditorOutcome key_recall_newer(Editor *editor) { return recall(editor, 1); }

// Shows the newest entry with an index below `before` that contains the pattern and is not equal to
// `unlike`. Returns FALSE if there is none.
static gboolean show_match(Editor *editor, const char *pattern, guint before, const char *unlike) {
  const GPtrArray *entries = cell_history_entries(editor->history);
  for (guint at = MIN(before, entries->len); at-- > 0;)
    if (strstr(entries->pdata[at], pattern) && !g_str_equal(entries->pdata[at], unlike)) {
      editor->recalled = at;
      editor_replace_all(editor, entries->pdata[at]);
      return TRUE;
    }
  return FALSE;
}

EditorOutcome key_search(Editor *editor) {
  g_autofree char *original = editor_text(editor, NULL);
  g_autoptr(GString) pattern = g_string_new(NULL);
  g_string_truncate(editor->draft, 0);
  editor->recalled = cell_history_entries(editor->history)->len;
  gunichar key = 0;
  for (gboolean is_found = TRUE;;) {
    g_string_printf(editor->footer, "%s: %s", is_found ? "search" : "not found", pattern->str);
    if (!editor_next_key(editor, &key) || key == CTRL_G)
      return editor_replace_all(editor, original);
    g_autofree char *shown = editor_text(editor, NULL);
    if (key == CTRL_R) {
      is_found = show_match(editor, pattern->str, editor->recalled, shown);
    } else if (key == DELETE || key == '\b') {
      const char *last = g_utf8_find_prev_char(pattern->str, pattern->str + pattern->len);
      g_string_truncate(pattern, last ? last - pattern->str : 0);
      is_found = show_match(editor, pattern->str, G_MAXUINT, "");
    } else if (key >= ' ') {
      g_string_append_unichar(pattern, key);
      is_found = show_match(editor, pattern->str, editor->recalled + 1, "");
    } else {
      el_wpush(editor->line, (wchar_t[]){(wchar_t)key, 0});
      return CC_NORM;
    }
  }
}
