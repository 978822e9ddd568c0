// Decides which of a cell's lines are commands. A line such as `%who` can also continue the
// expression before it, and macros can hide where a statement ends, so the splitter's choice is
// only a first one. Clang's parser confirms it, or the cell is split again in another way.
#pragma once
#include "offload/cells/cell.h"
#include "offload/compiler/code.h"

typedef struct {
  GHashTable *decided;  // As CellRules has it.
  GArray *trials;       // The lines that are being tried as C++, and can go back to being commands.
  gboolean has_changed; // The part that was last judged has to be split again.
} CommandLines;

CommandLines command_lines_new(void);
void command_lines_clear(CommandLines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLines, command_lines_clear)

// Takes what the parser found in a part. Sets has_changed, and returns it.
gboolean command_lines_judge(CommandLines *lines, const Part *part, const CompilerSyntax *syntax);
