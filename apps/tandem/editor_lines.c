// The editor's commands that move among lines, add them, and decide when the cell is whole.
#include "editor_state.h"
#include "keys.h"

enum { MOST_PASTED_MIB = 4 };

static const LineInfoW *cell_of(const Editor *editor) { return el_wline(editor->line); }

static const wchar_t *line_start(const LineInfoW *cell, const wchar_t *at) {
  while (at > cell->buffer && at[-1] != '\n')
    at--;
  return at;
}

static const wchar_t *line_end(const LineInfoW *cell, const wchar_t *at) {
  while (at < cell->lastchar && *at != '\n')
    at++;
  return at;
}

static const wchar_t *after_indent(const LineInfoW *cell, const wchar_t *at) {
  for (at = line_start(cell, at); at < cell->lastchar && (*at == ' ' || *at == '\t');)
    at++;
  return at;
}

static char *indent_of(const LineInfoW *cell, const wchar_t *at) {
  const wchar_t *start = line_start(cell, at);
  return g_ucs4_to_utf8((const gunichar *)start, MIN(after_indent(cell, at), at) - start, NULL,
                        NULL, NULL);
}

static EditorOutcome move_to(Editor *editor, const wchar_t *at) {
  el_cursor(editor->line, (int)(at - cell_of(editor)->cursor));
  return CC_NORM;
}

EditorOutcome editor_replace(Editor *editor, gsize characters, const char *text) {
  g_autofree gunichar *wide = g_utf8_to_ucs4_fast(text, -1, NULL);
  el_wdeletestr(editor->line, (int)characters);
  el_winsertstr(editor->line, (const wchar_t *)wide);
  return CC_NORM;
}

EditorOutcome editor_replace_all(Editor *editor, const char *text) {
  const LineInfoW *cell = cell_of(editor);
  move_to(editor, cell->lastchar);
  return editor_replace(editor, cell->lastchar - cell->buffer, text);
}

EditorOutcome editor_refuse(Editor *editor) {
  screen_beep(&editor->screen);
  return CC_NORM;
}

EditorOutcome key_go_to_start(Editor *editor) {
  return move_to(editor, line_start(cell_of(editor), cell_of(editor)->cursor));
}

EditorOutcome key_go_to_end(Editor *editor) {
  return move_to(editor, line_end(cell_of(editor), cell_of(editor)->cursor));
}

EditorOutcome key_kill_to_start(Editor *editor) {
  el_wpush(editor->line, L"" SET_MARK "\001" KILL_TO_MARK);
  return CC_NORM;
}

EditorOutcome key_kill_to_end(Editor *editor) {
  const LineInfoW *cell = cell_of(editor);
  gboolean joins = cell->cursor < cell->lastchar && *cell->cursor == '\n';
  el_wpush(editor->line,
           joins ? L"" SET_MARK "\006" KILL_TO_MARK : L"" SET_MARK "\005" KILL_TO_MARK);
  return CC_NORM;
}

EditorOutcome key_break_line(Editor *editor) {
  const LineInfoW *cell = cell_of(editor);
  if (keys_are_waiting(editor->unread))
    return editor_replace(editor, 0, "\n");
  g_autofree char *text = editor_text(editor, NULL);
  if (cell->cursor == cell->lastchar)
    cell_history_note(editor->history, text);
  g_autofree char *indent = indent_of(cell, cell->cursor);
  gboolean opens = cell->cursor > cell->buffer && cell->cursor[-1] == '{';
  g_autofree char *added = g_strconcat("\n", indent, opens ? INDENT : "", NULL);
  gboolean is_blank = editor_is_in_indent(editor);
  return editor_replace(editor, is_blank ? strlen(indent) : 0, added);
}

// At the start of a line, it goes under the line that opened it.
EditorOutcome key_close_brace(Editor *editor) {
  const LineInfoW *cell = cell_of(editor);
  const wchar_t *at = cell->cursor;
  guint depth = 1;
  if (editor->is_typed && editor_is_in_indent(editor))
    for (; depth > 0 && at > cell->buffer; at--)
      depth += (at[-1] == '}') - (at[-1] == '{');
  if (depth > 0)
    return editor_replace(editor, 0, "}");
  g_autofree char *indent = indent_of(cell, at);
  g_autofree char *added = g_strconcat(indent, "}", NULL);
  return editor_replace(editor, cell->cursor - line_start(cell, cell->cursor), added);
}

static gboolean is_ready(Editor *editor) {
  g_autofree char *text = editor_text(editor, NULL);
  TandemInput *input = tandem_input_new();
  TandemInputState state = TANDEM_INPUT_EMPTY;
  const char *last = "";
  for (char *rest = text; rest;) {
    last = strsep(&rest, "\n");
    state = tandem_input_add(input, last, strlen(last));
  }
  gboolean is_blank = !last[strspn(last, " \t")];
  gboolean is_whole = state == TANDEM_INPUT_PLAUSIBLE || state == TANDEM_INPUT_AWAITING;
  gboolean ready = state == TANDEM_INPUT_COMPLETE || state == TANDEM_INPUT_PLAUSIBLE ||
                   (is_blank && state != TANDEM_INPUT_OPEN);
  // In a paste the next line decides. A comment there belongs to what follows it.
  if (state != TANDEM_INPUT_COMPLETE && keys_are_waiting(editor->unread)) {
    g_autofree char *next = g_strchug(keys_peek_line(editor->unread));
    gboolean is_comment = g_str_has_prefix(next, "//") || g_str_has_prefix(next, "/*");
    ready = is_whole ? !tandem_input_continues(input, next, strlen(next)) ||
                           (is_comment && state == TANDEM_INPUT_PLAUSIBLE && strchr(last, '}'))
                     : ready && state == TANDEM_INPUT_EMPTY;
  }
  tandem_input_free(input);
  return ready;
}

EditorOutcome key_run(Editor *editor) {
  // libedit takes an empty line for the end of input.
  move_to(editor, cell_of(editor)->lastchar);
  editor_replace(editor, 0, "\n");
  return CC_NEWLINE;
}

EditorOutcome key_enter(Editor *editor) {
  const LineInfoW *cell = cell_of(editor);
  gboolean is_on_last_line = line_end(cell, cell->cursor) == cell->lastchar;
  return is_on_last_line && is_ready(editor) ? key_run(editor) : key_break_line(editor);
}

EditorOutcome key_paste(Editor *editor) {
  g_autofree char *text = keys_read_paste(editor->unread, (gsize)MOST_PASTED_MIB << 20);
  if (text)
    return editor_replace(editor, 0, text);
  g_string_printf(editor->footer, "Over %d MiB cannot be pasted; save it, and use %%run FILE.",
                  MOST_PASTED_MIB);
  return editor_refuse(editor);
}

EditorOutcome key_clear_screen(Editor *editor) {
  screen_clear(&editor->screen);
  return CC_NORM;
}

static EditorOutcome move_to_line(Editor *editor, const wchar_t *inside) {
  const LineInfoW *cell = cell_of(editor);
  const wchar_t *start = line_start(cell, inside);
  return move_to(editor, start + MIN(cell->cursor - line_start(cell, cell->cursor),
                                     line_end(cell, inside) - start));
}

EditorOutcome key_up(Editor *editor) {
  const wchar_t *start = line_start(cell_of(editor), cell_of(editor)->cursor);
  return start > cell_of(editor)->buffer ? move_to_line(editor, start - 1)
                                         : key_recall_older(editor);
}

EditorOutcome key_down(Editor *editor) {
  const wchar_t *end = line_end(cell_of(editor), cell_of(editor)->cursor);
  return end < cell_of(editor)->lastchar ? move_to_line(editor, end + 1) : key_recall_newer(editor);
}

gboolean editor_is_in_indent(const Editor *editor) {
  const LineInfoW *cell = cell_of(editor);
  return after_indent(cell, cell->cursor) >= cell->cursor;
}
