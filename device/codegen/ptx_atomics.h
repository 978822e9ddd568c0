// Makes atomicCAS one relaxed instruction of device scope, as nvcc does. Clang gives it sequential
// consistency, which LLVM compiles to a fence for the whole system. The optimiser still sees that
// ordering, so that it moves no access across a lock.
#pragma once
#include "base/ir/ir.h"

// Before optimisation, while atomicCAS can still be told from the compiler's own atomic builtins.
void ptx_scope_atomics(LLVMModuleRef module);
// After optimisation.
void ptx_relax_atomics(LLVMModuleRef module);
