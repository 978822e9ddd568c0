// Makes atomicCAS compile to one relaxed instruction of device scope, as it does with nvcc. Clang
// gives it sequentially consistent ordering, for which LLVM adds a system-wide fence. The ordering
// is relaxed only after optimisation, so that the optimiser moves no access across a lock.
#pragma once
#include "base/ir/ir.h"

// Call this before optimisation, while atomicCAS can still be told from Clang's atomic builtins.
void ptx_scope_atomics(LLVMModuleRef module);
// Call this after optimisation.
void ptx_relax_atomics(LLVMModuleRef module);
