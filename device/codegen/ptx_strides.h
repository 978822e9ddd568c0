// Works around a bug in LLVM 22's load-store-vectorizer, which the NVPTX target runs. That pass
// treats two getelementptrs with the same base and the same extended index as the same address even
// if their strides differ, as they do for `tile[i][0]` and `tile[0][i]`.
#pragma once
#include "base/ir/ir.h"

// Where accesses index one base with several strides, this rewrites all but the smallest stride as
// an explicit multiplication and a byte offset. Call it after optimisation, which would undo it.
void ptx_separate_strides(LLVMModuleRef module);
