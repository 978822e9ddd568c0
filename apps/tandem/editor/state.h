// The editor's state, and the operations on the text and the keyboard that its commands are built
// from. Only the files of this folder include it.
#pragma once
#include "apps/tandem/editor/screen.h"
#include "apps/tandem/input/history.h"
#include "apps/tandem/input/lines.h"

#include <histedit.h>
#include <locale.h>

// libedit has no function that runs one of its built-in commands. So these two are bound to key
// sequences that no terminal sends, and are run by pushing those sequences as input.
#define SET_MARK "\033[901~"
#define KILL_TO_MARK "\033[902~"

#define INDENT "  "

typedef struct Editor {
  TandemInterpreter *interpreter;
  InputBuffer *input;
  CellHistory *history;
  EditLine *line;  // libedit's line buffer holds the whole cell, with its newlines.
  FILE *discarded; // The stream that libedit draws on. What is written there is dropped.
  locale_t locale;
  Screen screen;

  // These fields describe the cell that is being edited.
  gboolean is_cancelled;
  GString *abandoned;   // The text at Ctrl-C or at the end of input, where libedit discards it.
  gboolean is_typed;    // The editor had to wait for the last key, so that key was not pasted.
  GString *footer;      // Shown below the cell until the next key.
  gsize next_candidate; // The first completion candidate that another Tab will list.
  guint recalled;       // The index of the history entry shown, or the number of entries if none.
  GString *draft;       // What had been typed when the user began to move through the history.
} Editor;

// What a command returns to libedit: CC_NORM to go on editing, or CC_NEWLINE to run the cell.
typedef unsigned char EditorOutcome;

Editor *editor_of(EditLine *line);
// Draws the cell, unless more input is already waiting, and then reads one key. Returns FALSE for
// Ctrl-C or at the end of input.
gboolean editor_next_key(Editor *editor, gunichar *key);

// Returns the cell as UTF-8, which the caller frees. Sets *cursor to the cursor's byte offset,
// unless cursor is NULL.
char *editor_text(const Editor *editor, gsize *cursor);
// Returns libedit's own view of the cell, which is valid until the text changes.
const LineInfoW *editor_cell(const Editor *editor);
// These return the start, the end, and the end of the indentation, of the line that contains `at`.
const wchar_t *cell_line_start(const LineInfoW *cell, const wchar_t *at);
const wchar_t *cell_line_end(const LineInfoW *cell, const wchar_t *at);
const wchar_t *cell_indent_end(const LineInfoW *cell, const wchar_t *at);
// Returns whether only spaces and tabs precede the cursor on its line.
gboolean editor_is_in_indent(const Editor *editor);

// These return CC_NORM, so that a command can end with a call to one of them.
EditorOutcome editor_move_to(Editor *editor, const wchar_t *at);
// Replaces that many characters before the cursor with the text.
EditorOutcome editor_replace(Editor *editor, gsize characters, const char *text);
EditorOutcome editor_replace_all(Editor *editor, const char *text);
EditorOutcome editor_beep(Editor *editor);
