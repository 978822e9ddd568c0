// The prompt's editor, which edits a whole cell of any number of lines at a terminal.
#pragma once
#include "apps/tandem/input/history.h"
#include "apps/tandem/input/lines.h"

typedef struct Editor Editor;

// The editor borrows these objects, so they must outlive it.
typedef struct {
  TandemInterpreter *interpreter;
  InputBuffer *input;
  CellHistory *history;
  int terminal; // The file descriptor to draw on.
  gboolean has_color;
} EditorOptions;

// Returns NULL unless standard input and options->terminal are terminals that can move the cursor.
Editor *editor_new(const EditorOptions *options);
void editor_free(Editor *editor);
// Lets the user edit one cell. Sets text to what was typed, even if the user cancelled the cell.
LineStatus editor_read(Editor *editor, GString *text);
