#include "apps/tandem/editor/editing.h"

#include "apps/tandem/editor/recall.h"
#include "apps/tandem/editor/syntax.h"
#include "apps/tandem/input/keys.h"

enum { MAX_PASTE_MIB = 4 };

static char *indent_of(const LineInfoW *cell, const wchar_t *at) {
  const wchar_t *start = cell_line_start(cell, at);
  return g_ucs4_to_utf8((const gunichar *)start, MIN(cell_indent_end(cell, at), at) - start, NULL,
                        NULL, NULL);
}

EditorOutcome key_go_to_start(Editor *editor) {
  return editor_move_to(editor, cell_line_start(editor_cell(editor), editor_cell(editor)->cursor));
}

EditorOutcome key_go_to_end(Editor *editor) {
  return editor_move_to(editor, cell_line_end(editor_cell(editor), editor_cell(editor)->cursor));
}

EditorOutcome key_kill_to_start(Editor *editor) {
  el_wpush(editor->line, L"" SET_MARK "\001" KILL_TO_MARK);
  return CC_NORM;
}

EditorOutcome key_kill_to_end(Editor *editor) {
  const LineInfoW *cell = editor_cell(editor);
  gboolean joins = cell->cursor < cell->lastchar && *cell->cursor == '\n';
  el_wpush(editor->line,
           joins ? L"" SET_MARK "\006" KILL_TO_MARK : L"" SET_MARK "\005" KILL_TO_MARK);
  return CC_NORM;
}

EditorOutcome key_break_line(Editor *editor) {
  const LineInfoW *cell = editor_cell(editor);
  if (keys_are_waiting(editor->input))
    return editor_replace(editor, 0, "\n");
  g_autofree char *text = editor_text(editor, NULL);
  if (cell->cursor == cell->lastchar)
    cell_history_save_partial(editor->history, text);
  g_autofree char *indent = indent_of(cell, cell->cursor);
  gboolean opens = cell->cursor > cell->buffer && cell->cursor[-1] == '{';
  g_autofree char *added = g_strconcat("\n", indent, opens ? INDENT : "", NULL);
  gboolean is_blank = editor_is_in_indent(editor);
  return editor_replace(editor, is_blank ? strlen(indent) : 0, added);
}

// Returns the brace that a '}' at the cursor would close, or NULL.
static const wchar_t *find_opening_brace(const Editor *editor) {
  gsize cursor = 0;
  g_autofree char *text = editor_text(editor, &cursor);
  text[cursor] = '\0';
  g_autofree char *code = syntax_without_text(text);
  // If the newline before the cursor has been blanked, the cursor is inside a comment or a string.
  if (!strchr(text, '\n') || code[strrchr(text, '\n') - text] != '\n')
    return NULL;
  for (int depth = 1; cursor-- > 0;)
    if ((depth += (code[cursor] == '}') - (code[cursor] == '{')) == 0)
      return editor_cell(editor)->buffer + g_utf8_pointer_to_offset(text, text + cursor);
  return NULL;
}

EditorOutcome key_close_brace(Editor *editor) {
  const LineInfoW *cell = editor_cell(editor);
  const wchar_t *opening =
      editor->is_typed && editor_is_in_indent(editor) ? find_opening_brace(editor) : NULL;
  if (!opening)
    return editor_replace(editor, 0, "}");
  g_autofree char *indent = indent_of(cell, opening);
  g_autofree char *added = g_strconcat(indent, "}", NULL);
  return editor_replace(editor, cell->cursor - cell_line_start(cell, cell->cursor), added);
}

// Returns whether Enter on the last line should run the cell.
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
  // During a paste without brackets, the next line decides whether the cell has ended. A comment on
  // that line belongs to the next cell.
  if (state != TANDEM_INPUT_COMPLETE && keys_are_waiting(editor->input)) {
    g_autofree char *next = g_strchug(keys_peek_line(editor->input));
    gboolean is_comment = syntax_starts_with_comment(next);
    g_autofree char *code = syntax_without_text(last);
    ready = is_whole ? !tandem_input_continues(input, next, strlen(next)) ||
                           (is_comment && state == TANDEM_INPUT_PLAUSIBLE && strchr(code, '}'))
                     : ready && state == TANDEM_INPUT_EMPTY;
  }
  tandem_input_free(input);
  return ready;
}

EditorOutcome key_run(Editor *editor) {
  // Append a newline, because libedit treats an empty line buffer as the end of input.
  editor_move_to(editor, editor_cell(editor)->lastchar);
  editor_replace(editor, 0, "\n");
  return CC_NEWLINE;
}

EditorOutcome key_enter(Editor *editor) {
  const LineInfoW *cell = editor_cell(editor);
  gboolean is_on_last_line = cell_line_end(cell, cell->cursor) == cell->lastchar;
  return is_on_last_line && is_ready(editor) ? key_run(editor) : key_break_line(editor);
}

EditorOutcome key_paste(Editor *editor) {
  g_autofree char *text = keys_read_paste(editor->input, (gsize)MAX_PASTE_MIB << 20);
  if (text)
    return editor_replace(editor, 0, text);
  g_string_printf(editor->footer, "Over %d MiB cannot be pasted; save it, and use %%run FILE.",
                  MAX_PASTE_MIB);
  return editor_beep(editor);
}

EditorOutcome key_clear_screen(Editor *editor) {
  screen_clear(&editor->screen);
  return CC_NORM;
}

static EditorOutcome move_to_line(Editor *editor, const wchar_t *inside) {
  const LineInfoW *cell = editor_cell(editor);
  const wchar_t *start = cell_line_start(cell, inside);
  return editor_move_to(editor, start + MIN(cell->cursor - cell_line_start(cell, cell->cursor),
                                            cell_line_end(cell, inside) - start));
}

EditorOutcome key_up(Editor *editor) {
  const wchar_t *start = cell_line_start(editor_cell(editor), editor_cell(editor)->cursor);
  return start > editor_cell(editor)->buffer ? move_to_line(editor, start - 1)
                                             : key_recall_older(editor);
}

EditorOutcome key_down(Editor *editor) {
  const wchar_t *end = cell_line_end(editor_cell(editor), editor_cell(editor)->cursor);
  return end < editor_cell(editor)->lastchar ? move_to_line(editor, end + 1)
                                             : key_recall_newer(editor);
}
