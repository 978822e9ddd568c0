// Decides which of a cell's lines are commands. A line such as `%who` could also continue the
// expression before it, and macros can hide where a statement ends, so the splitter can only guess.
// Clang's parser then confirms the guess, or the cell is split again with that line decided.
#pragma once
#include "offload/cells/cell.h"
#include "offload/compiler/code.h"

typedef struct {
  GHashTable *decided;  // The `decided` of CellRules.
  GArray *trials;       // The lines that are being tried as C++, and can go back to being commands.
  gboolean has_changed; // The part that was last judged has to be split again.
} CommandLines;

CommandLines command_lines_new(void);
void command_lines_clear(CommandLines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLines, command_lines_clear)

// Compares the split of a part with what the parser found in it. Sets has_changed, and returns it.
gboolean command_lines_judge(CommandLines *lines, const Part *part, const CompilerSyntax *syntax);
