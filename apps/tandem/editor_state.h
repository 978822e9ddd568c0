// What the editor's files share.
#pragma once
#include "editor.h"
#include "screen.h"

#include <histedit.h>
#include <locale.h>

// Keys that no terminal has, by which a command of the editor's can use one of libedit's.
#define SET_MARK "\033[901~"
#define KILL_TO_MARK "\033[902~"

#define INDENT "  "

struct Editor {
  TandemInterpreter *interpreter;
  Unread *unread;
  CellHistory *history;
  EditLine *line; // Holds the whole cell.
  FILE *nowhere;  // For libedit's own display.
  locale_t locale;
  Screen screen;

  // The cell in progress.
  gboolean is_cancelled;
  GString *abandoned;   // The text when the keys ended, which libedit throws away.
  gboolean is_typed;    // The last key was waited for, so it is not a part of a paste.
  GString *footer;      // Shown until the next key.
  gsize next_candidate; // Where another Tab goes on with the list.
  guint recalled;       // The entry of the history that is shown, or their number.
  GString *draft;       // What the recall started from.
};

typedef unsigned char EditorOutcome; // libedit's CC_NORM, or CC_NEWLINE to run the cell.

// What a cell of several lines needs, beyond libedit's commands.
// clang-format off
#define EDITOR_COMMANDS(X) \
  X(go_to_start) X(go_to_end) X(kill_to_start) X(kill_to_end) X(break_line) X(close_brace) \
  X(run) X(enter) X(paste) X(clear_screen) X(recall_older) X(recall_newer) \
  X(up) X(down) X(search) X(complete)
// clang-format on
#define DECLARE(name) EditorOutcome key_##name(Editor *editor);
EDITOR_COMMANDS(DECLARE)
#undef DECLARE

// editor.c
Editor *editor_of(EditLine *line);
// The caller frees it. cursor may be NULL.
char *editor_text(const Editor *editor, gsize *cursor);
// Draws, and waits for a key. FALSE for Ctrl-C or the end of input.
gboolean editor_next_key(Editor *editor, gunichar *key);

// editor_lines.c
// Replaces what is just before the cursor.
EditorOutcome editor_replace(Editor *editor, gsize characters, const char *text);
EditorOutcome editor_replace_all(Editor *editor, const char *text);
EditorOutcome editor_refuse(Editor *editor);
// Whether the cursor's line has only space before it.
gboolean editor_is_in_indent(const Editor *editor);

// editor_keys.c
void editor_ignore_function_keys(Editor *editor);
void editor_bind_keys(Editor *editor);
