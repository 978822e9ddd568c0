// Clang and LLVM assume that a program has no undefined behaviour, and delete code on that ground.
// nvcc makes fewer such assumptions, and CUDA programs count on the difference. These passes work
// on unoptimised IR, for a GPU and for the CPU device alike. The front end's options do the rest.
#pragma once
#include "base/ir/emit.h"

// Takes back the promises that nvcc does not act on, and defines the module's arithmetic.
void undefined_drop_assumptions(LLVMModuleRef module);

// Gives a shift, a division or a conversion to an integer the result that a GPU's instruction has
// for every operand. A conversion becomes the NVVM intrinsic that rounds towards zero.
void undefined_define_arithmetic(LLVMModuleRef module);
// The flag of an instruction whose operands have been made safe already.
#define UNDEFINED_GUARDED_FLAG "tandem.guarded"

// Sets small local variables to zero where they are declared without a value, since LLVM takes a
// branch on an unset value to be unreachable.
void undefined_zero_variables(LLVMModuleRef module, gboolean includes_aggregates);
