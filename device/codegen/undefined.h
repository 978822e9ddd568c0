// Clang and LLVM assume that a program has no undefined behaviour, and delete code because of that
// assumption. nvcc assumes less, and CUDA programs rely on the difference. These passes define such
// behaviour in unoptimised IR, for both a GPU and the CPU device. The remaining cases are handled
// by options given to Clang.
#pragma once
#include "base/ir/emit.h"

// Removes the attributes and flags that nvcc does not act on, and calls
// undefined_define_arithmetic.
void undefined_drop_assumptions(LLVMModuleRef module);

// Makes shifts, divisions and conversions to integers give the result of the GPU's instruction for
// all operands. A conversion becomes the NVVM intrinsic that rounds towards zero.
void undefined_define_arithmetic(LLVMModuleRef module);
// Marks an instruction whose operands are already guarded, so that it is not guarded twice.
#define UNDEFINED_GUARDED_FLAG "tandem.guarded"

// Zeroes small local variables that are declared without an initialiser, because LLVM treats a
// branch on an uninitialised value as unreachable.
void undefined_zero_variables(LLVMModuleRef module, gboolean includes_aggregates);
