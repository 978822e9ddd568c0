// libedit holds the text, maps keys to commands and sets the terminal's modes. Its own display is
// discarded. It calls give_key for each key, and the cell is drawn there, before waiting.
#include "apps/tandem/editor/editor.h"

#include "apps/tandem/editor/bindings.h"
#include "apps/tandem/editor/state.h"

#include <unistd.h>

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

Editor *editor_new(const EditorOptions *options) {
  int output = options->terminal;
  if (!isatty(STDIN_FILENO) || !isatty(output) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
    return NULL;
  FILE *discarded = fopencookie(NULL, "w", (cookie_io_functions_t){0});
  Editor *editor = g_new(Editor, 1);
  // Source text is UTF-8 in every locale. The editor uses a locale of its own, because cells must
  // start in the "C" locale, as compiled programs do.
  *editor = (Editor){.interpreter = options->interpreter,
                     .input = options->input,
                     .history = options->history,
                     .discarded = discarded,
                     .locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL),
                     .screen = {.descriptor = output, .has_color = options->has_color},
                     .footer = g_string_new(NULL),
                     .draft = g_string_new(NULL),
                     .abandoned = g_string_new(NULL)};
  locale_t before = uselocale(editor->locale);
  EditLine *line = editor->line =
      el_init_fd("tandem", stdin, discarded, discarded, STDIN_FILENO, output, STDERR_FILENO);
  el_set(line, EL_CLIENTDATA, editor);
  el_set(line, EL_EDITOR, "emacs");
  editor_ignore_function_keys(editor);
  el_source(line, NULL);
  el_set(line, EL_EDITMODE, 1);
  el_wset(line, EL_GETCFN, give_key);
  // Read Ctrl-C as a key. As a signal, it could arrive just before or after the read that it is
  // meant to end.
  el_set(line, EL_SETTY, "-d", "-isig", "-icrnl", "-inlcr", "-ixon", NULL);
  editor_bind_keys(editor);
  uselocale(before);
  return editor;
}

void editor_free(Editor *editor) {
  el_end(editor->line);
  fclose(editor->discarded);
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
