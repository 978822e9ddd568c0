// Finds the state spaces of addresses for the instructions whose spaces LLVM's NVPTX target does
// not infer. A generic address is slower, and with one ptxas cannot use LDSM for a matrix or RED
// for an atomic operation whose result is unused. Call these after optimisation.
#pragma once
#include "base/ir/emit.h"

// The pointer in the global or the shared space, if it is certain to point there. Otherwise the
// pointer itself. The cast is built at the insertion point.
LLVMValueRef ptx_cast_to_space(Emitter *emit, LLVMValueRef pointer);
// Gives the loads and stores of WMMA fragments their spaces.
void ptx_place_matrices(LLVMModuleRef module);
// LLVM merges a load or store of shared memory with one of other memory in the opposite branch,
// which makes the address generic. This gives each its own access again.
void ptx_split_mixed_accesses(LLVMModuleRef module);
