// Edits whole cells at a terminal.
#pragma once
#include "history.h"
#include "lines.h"

typedef struct Editor Editor;

// NULL unless standard input is a terminal that can move its cursor.
Editor *editor_new(TandemInterpreter *interpreter, Unread *unread, CellHistory *history);
void editor_free(Editor *editor);
// Sets text to what was typed, even if it is then cancelled.
LineStatus editor_read(Editor *editor, GString *text);
