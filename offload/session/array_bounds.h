// Cuts a part at an array whose bound is not a constant, as in `float samples[n];`. A cell's
// variables are globals, so their sizes must be known when they are compiled. The code before the
// array therefore has to run first, and the rest is compiled with the bound's value written in. For
// this folder only.
#pragma once
#include "offload/cells/cell.h"
#include "offload/compiler/code.h"

// A Part that owns its code and its array of commands. The commands' strings are the original's.
typedef Part ArrayPiece;

void array_piece_clear(ArrayPiece *piece);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ArrayPiece, array_piece_clear)

// The line on which the bound starts.
guint array_bounds_line(const Part *part, const CompilerArrayBound *bound);
// The code and commands before the array's declarator.
ArrayPiece array_bounds_piece_before(const Part *part, const CompilerArrayBound *bound);
// The array's declaration with `count` as its bound, and everything after it.
ArrayPiece array_bounds_piece_from(const Part *part, const CompilerArrayBound *bound, gssize count);
