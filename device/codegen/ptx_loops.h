// Loop transformations, without which ptxas generates slower code from LLVM's PTX than from
// nvcc's.
#pragma once
#include "base/ir/ir.h"

// Whether any function has a local array. It works on unoptimised IR.
gboolean ptx_has_local_arrays(LLVMModuleRef module);
// Whether the loop that ends with this branch has a hint on how to unroll it, or not to.
gboolean ptx_has_unroll_pragma(LLVMValueRef latch);
// Marks a loop for full unrolling if its counter indexes a small local array, so that the array can
// be kept in registers. Kernels rely on nvcc doing that far beyond LLVM's thresholds. Call this
// after inlining and simplification, and before partial unrolling.
void ptx_unroll_for_registers(LLVMModuleRef module);
// Marks for unrolling the short loops whose signed counter has a step that is not a constant, such
// as grid-stride loops. LLVM finds their trip count too costly, but nvcc unrolls them so that
// several loads are in flight. Call this after optimisation. Returns whether it has marked any.
gboolean ptx_unroll_strided_loops(LLVMModuleRef module);

// Inverts the comparison in a loop's latch where necessary, so that true means another iteration.
// LLVM prefers true to mean exit, but ptxas unrolls only the first form. Call this after
// optimisation, which would undo it.
void ptx_invert_loop_tests(LLVMModuleRef module);
