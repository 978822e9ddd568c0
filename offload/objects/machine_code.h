// Makes an x86-64 object file of one compiler's host code, for an ordinary linker.
#pragma once
#include "base/ir/emit.h"
#include "base/ir/extensions.h"
#include "offload/compiler/compiled_cell.h"

// The caller owns the module, which is empty if the cell is NULL or defines nothing.
LLVMModuleRef machine_code_read(const CompiledCell *cell, LLVMContextRef context, GError **error);

typedef enum {
  CONSTRUCTOR_EARLY, // It runs before the initialisers of every file.
  CONSTRUCTOR_ORDINARY,
} ConstructorTime;

// Adds a function that runs when the object is loaded, and moves into it. The caller ends it with a
// return. A module has at most one for each time.
void machine_code_begin_constructor(Emitter *emit, ConstructorTime time);
// Emits the calls of the cell's steps.
void machine_code_emit_steps(Emitter *emit, const CompiledCell *cell);
// Emits a call of __cxa_atexit, so that the function runs when the program ends or the library is
// closed.
void machine_code_emit_at_exit(Emitter *emit, LLVMValueRef function, LLVMValueRef argument);

// `extensions` may be NULL. level is 0 to 3.
gboolean machine_code_optimize(LLVMModuleRef module, int level, Extensions *extensions,
                               GError **error);
// Restores the groups by which a linker keeps one copy of an inline definition. Without them it
// uses one copy, and keeps all.
void machine_code_add_groups(LLVMModuleRef module);
GBytes *machine_code_generate(LLVMModuleRef module, int level, GError **error);
