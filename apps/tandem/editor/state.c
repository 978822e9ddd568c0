#include "apps/tandem/editor/state.h"

#include "apps/tandem/input/keys.h"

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
  if ((editor->is_typed = !keys_are_waiting(editor->input))) {
    gsize cursor = 0;
    g_autofree char *text = editor_text(editor, &cursor);
    screen_draw(&editor->screen, text, cursor, editor->footer->str);
  }
  if (!keys_read(editor->input, key))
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

const LineInfoW *editor_cell(const Editor *editor) { return el_wline(editor->line); }

const wchar_t *cell_line_start(const LineInfoW *cell, const wchar_t *at) {
  while (at > cell->buffer && at[-1] != '\n')
    at--;
  return at;
}

const wchar_t *cell_line_end(const LineInfoW *cell, const wchar_t *at) {
  while (at < cell->lastchar && *at != '\n')
    at++;
  return at;
}

const wchar_t *cell_indent_end(const LineInfoW *cell, const wchar_t *at) {
  for (at = cell_line_start(cell, at); at < cell->lastchar && (*at == ' ' || *at == '\t');)
    at++;
  return at;
}

gboolean editor_is_in_indent(const Editor *editor) {
  const LineInfoW *cell = editor_cell(editor);
  return cell_indent_end(cell, cell->cursor) >= cell->cursor;
}

EditorOutcome editor_move_to(Editor *editor, const wchar_t *at) {
  el_cursor(editor->line, (int)(at - editor_cell(editor)->cursor));
  return CC_NORM;
}

EditorOutcome editor_replace(Editor *editor, gsize characters, const char *text) {
  g_autofree gunichar *wide = g_utf8_to_ucs4_fast(text, -1, NULL);
  el_wdeletestr(editor->line, (int)characters);
  el_winsertstr(editor->line, (const wchar_t *)wide);
  return CC_NORM;
}

EditorOutcome editor_replace_all(Editor *editor, const char *text) {
  const LineInfoW *cell = editor_cell(editor);
  editor_move_to(editor, cell->lastchar);
  return editor_replace(editor, cell->lastchar - cell->buffer, text);
}

EditorOutcome editor_beep(Editor *editor) {
  screen_beep(&editor->screen);
  return CC_NORM;
}
