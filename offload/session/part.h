// Evaluates one part of a cell: compiles, links and commits its code, and then runs its statements
// and commands in the order in which they are written. For this folder only.
#pragma once
#include "offload/session/command_lines.h"
#include "offload/session/session.h"

// Returns whether all of the part ran. lines and bound are as in compile_part.
gboolean part_evaluate(Session *session, const Source *source, const Part *part,
                       CommandLines *lines, CompilerArrayBound *bound);
