// Looking at data: the interpreter's side of include/prelude/tandem/display.h and show.h.
#pragma once
#include "offload/session/interpreter.h"

// Defines the names that those headers call, in a new executor.
void display_bind(TandemInterpreter *self);
// pointer.c: the part of that which show.h calls.
void pointer_bind(TandemInterpreter *self);
