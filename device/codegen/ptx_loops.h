// Two changes to loops, without which ptxas makes worse code of LLVM's PTX than of nvcc's.
#pragma once
#include "base/ir/ir.h"

// Whether any function has a local array. It works on unoptimised IR.
gboolean ptx_has_local_arrays(LLVMModuleRef module);
// Asks for the loops to be unrolled whose counters index a small local array, so that it can live
// in registers. Kernels count on nvcc doing that, far past LLVM's limits. Comes after inlining and
// simplification, and before partial unrolling.
void ptx_unroll_for_registers(LLVMModuleRef module);

// Turns each loop's last test round, where need be, so that it asks whether to go on and not
// whether to stop. LLVM prefers the second form, and ptxas unrolls only the first. Comes after
// optimisation, which would turn them back.
void ptx_turn_loop_tests(LLVMModuleRef module);
