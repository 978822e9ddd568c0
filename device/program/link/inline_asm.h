// Gives nvcc's semantics to asm statements that are not volatile and do not clobber memory.
#pragma once
#include "base/ir/ir.h"

// nvcc deletes such a statement if its results are unused, and may move it, but never merges two.
// LLVM merges identical ones, which is wrong if they read memory, a clock or the carry flag.
void inline_asm_keep_distinct(LLVMModuleRef module);
