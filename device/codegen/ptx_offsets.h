// Gives `p[i + j]` and `p[i + 8 + j]` one address computation, as nvcc does. The NVPTX target takes
// the constant out of the second by extending i and j separately, and leaves the first alone. So it
// computes both, and a kernel that stores a tile of accumulators spills.
#pragma once
#include "base/ir/ir.h"

// Call this after optimisation.
void ptx_share_indices(LLVMModuleRef module);
