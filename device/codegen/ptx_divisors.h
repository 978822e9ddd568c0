// undefined.h replaces a divisor of zero by one while LLVM optimises. A GPU's division does not
// trap, so that copy of the divisor would only take a register.
#pragma once
#include "base/ir/ir.h"

// Divides by the original divisors again. Call this after optimisation.
void ptx_unguard_divisors(LLVMModuleRef module);
