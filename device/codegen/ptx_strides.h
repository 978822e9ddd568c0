// Works round a fault in LLVM 22's load-store-vectorizer, which the NVPTX target runs. It takes two
// getelementptrs with one base and one extended index for one address, even if their strides
// differ, as those of `tile[i][0]` and `tile[0][i]` do.
#pragma once
#include "base/ir/ir.h"

// Where accesses index one base with several strides, multiplies out all but the smallest. Comes
// after optimisation, which would undo it.
void ptx_separate_strides(LLVMModuleRef module);
