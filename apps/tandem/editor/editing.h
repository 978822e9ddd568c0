// The editor's commands that move between lines, change the text, and run the cell. Where libedit
// has a command of the same meaning, that command would treat the whole cell as one line.
#pragma once
#include "apps/tandem/editor/state.h"

// These four act on the cursor's line. At the end of a line, key_kill_to_end joins the next line.
EditorOutcome key_go_to_start(Editor *editor);
EditorOutcome key_go_to_end(Editor *editor);
EditorOutcome key_kill_to_start(Editor *editor);
EditorOutcome key_kill_to_end(Editor *editor);
// These move by one line or, from the first or last line, through the history.
EditorOutcome key_up(Editor *editor);
EditorOutcome key_down(Editor *editor);

// Starts a new line, and indents it unless the newline was pasted.
EditorOutcome key_break_line(Editor *editor);
// Inserts '}'. Typed at the start of a line, it takes the indentation of the line with its '{'.
EditorOutcome key_close_brace(Editor *editor);
// Inserts the text of a bracketed paste.
EditorOutcome key_paste(Editor *editor);

// Runs the cell, whether or not it is complete.
EditorOutcome key_run(Editor *editor);
// Runs the cell if it is complete and the cursor is on its last line. Otherwise starts a new line.
EditorOutcome key_enter(Editor *editor);
EditorOutcome key_clear_screen(Editor *editor);
