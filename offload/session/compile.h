// Compiles a part of a cell on both sides, as one transaction. If the code collides with earlier
// definitions, the compilers are rolled back and try again with a plan that replaces those. That
// repeats until the code compiles or the plan stops growing. For this folder only.
#pragma once
#include "offload/compiler/compiled_cell.h"
#include "offload/session/command_lines.h"
#include "offload/session/session.h"

// On success, sets each side's code, which the caller frees. On failure the compilers are
// unchanged, and the errors have been reported, except in two cases that the caller must handle:
// - If the part was split wrongly into commands and code, lines->has_changed is set. lines is NULL
// for text that has no commands.
// - If the only problem is an array bound that is not a constant, *bound is set.
gboolean compile_part(Session *session, const Source *source, const Part *part, CommandLines *lines,
                      CompiledCell *code[SIDES], CompilerArrayBound *bound);
