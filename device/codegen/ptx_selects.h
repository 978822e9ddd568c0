// Turns a branch that only chooses between values into selects, as nvcc does. LLVM does so for at
// most two values, and libdevice chooses a polynomial's coefficients in this way.
#pragma once
#include "base/ir/ir.h"

// Call this after optimisation.
void ptx_select_values(LLVMModuleRef module);
