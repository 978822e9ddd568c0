// libedit holds the text, maps the keys and sets the terminal's modes. It asks here for each key,
// which is the moment to draw.
#include "editor_state.h"
#include "keys.h"
#include "session.h"

#include <signal.h>
#include <unistd.h>

enum { CTRL_C = 'C' - '@', CTRL_Z = 'Z' - '@' };

Editor *editor_of(EditLine *line) {
  Editor *editor = NULL;
  el_get(line, EL_CLIENTDATA, &editor);
  return editor;
}

static void append_wide(GString *text, const wchar_t *from, const wchar_t *to) {
  for (; from < to; from++)
    if (*from)
      g_string_append_unichar(text, *from);
}

char *editor_text(const Editor *editor, gsize *cursor) {
  const LineInfoW *line = el_wline(editor->line);
  GString *text = g_string_new(NULL);
  append_wide(text, line->buffer, line->cursor);
  if (cursor)
    *cursor = text->len;
  append_wide(text, line->cursor, line->lastchar);
  return g_string_free(text, FALSE);
}

static void suspend(Editor *editor) {
  g_autofree char *text = editor_text(editor, NULL);
  screen_end(&editor->screen, text);
  el_set(editor->line, EL_PREP_TERM, 0);
  kill(0, SIGTSTP);
  el_set(editor->line, EL_PREP_TERM, 1);
  screen_begin(&editor->screen);
}

gboolean editor_next_key(Editor *editor, gunichar *key) {
  if (editor->is_cancelled)
    return FALSE;
  if ((editor->is_typed = !keys_are_waiting(editor->unread))) {
    gsize cursor = 0;
    g_autofree char *text = editor_text(editor, &cursor);
    screen_draw(&editor->screen, text, cursor, editor->footer->str);
  }
  if (!keys_read(editor->unread, key))
    return FALSE;
  if (*key == CTRL_Z) {
    suspend(editor);
    return editor_next_key(editor, key);
  }
  g_string_truncate(editor->footer, 0);
  if (*key != '\t')
    editor->next_candidate = 0;
  editor->is_cancelled = *key == CTRL_C;
  return !editor->is_cancelled;
}

static int give_key(EditLine *line, wchar_t *key) {
  Editor *editor = editor_of(line);
  gunichar next = 0;
  gboolean has_key = editor_next_key(editor, &next);
  *key = (wchar_t)next;
  if (!has_key) {
    g_autofree char *text = editor_text(editor, NULL);
    g_string_assign(editor->abandoned, text);
  }
  return has_key;
}

Editor *editor_new(TandemInterpreter *interpreter, Unread *unread, CellHistory *history) {
  int output = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO;
  if (!isatty(STDIN_FILENO) || !isatty(output) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
    return NULL;
  FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){0});
  Editor *editor = g_new(Editor, 1);
  // Source is UTF-8 whatever the user's locale, and cells start in the "C" locale, as programs do.
  *editor = (Editor){interpreter,
                     unread,
                     history,
                     .nowhere = nowhere,
                     .locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL),
                     .screen = {output, session_has_color(output)},
                     .footer = g_string_new(NULL),
                     .draft = g_string_new(NULL),
                     .abandoned = g_string_new(NULL)};
  locale_t before = uselocale(editor->locale);
  EditLine *line = editor->line =
      el_init_fd("tandem", stdin, nowhere, nowhere, STDIN_FILENO, output, STDERR_FILENO);
  el_set(line, EL_CLIENTDATA, editor);
  el_set(line, EL_EDITOR, "emacs");
  editor_ignore_function_keys(editor);
  el_source(line, NULL);
  el_set(line, EL_EDITMODE, 1);
  el_wset(line, EL_GETCFN, give_key);
  // Ctrl-C is a key, so that it cannot come too early or too late for the read that it should end.
  el_set(line, EL_SETTY, "-d", "-isig", "-icrnl", "-inlcr", "-ixon", NULL);
  editor_bind_keys(editor);
  uselocale(before);
  return editor;
}

void editor_free(Editor *editor) {
  el_end(editor->line);
  fclose(editor->nowhere);
  g_clear_pointer(&editor->locale, freelocale);
  g_string_free(editor->footer, TRUE);
  g_string_free(editor->draft, TRUE);
  g_string_free(editor->abandoned, TRUE);
  g_free(editor);
}

LineStatus editor_read(Editor *editor, GString *text) {
  editor->is_cancelled = FALSE;
  editor->recalled = cell_history_entries(editor->history)->len;
  g_string_truncate(editor->abandoned, 0);
  fflush(stdout);
  locale_t before = uselocale(editor->locale);
  el_set(editor->line, EL_PREP_TERM, 1);
  screen_begin(&editor->screen);
  gboolean is_entered = el_wgets(editor->line, NULL) != NULL;
  uselocale(before);
  g_autofree char *typed =
      is_entered ? editor_text(editor, NULL) : g_strdup(editor->abandoned->str);
  g_string_assign(text, g_strchomp(typed));
  g_autofree char *shown = g_strconcat(typed, editor->is_cancelled ? "^C" : "", NULL);
  screen_end(&editor->screen, shown);
  return is_entered ? LINE_READY : editor->is_cancelled ? LINE_CANCELLED : LINE_END;
}
