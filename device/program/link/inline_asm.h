// The meaning of an asm statement that is not volatile and does not clobber memory.
#pragma once
#include "base/ir/ir.h"

// nvcc deletes such a statement if its results are unused, and may move it, but never merges two.
// LLVM would, which is wrong for one that reads memory, a clock or the carry flag.
void inline_asm_keep_distinct(LLVMModuleRef module);
