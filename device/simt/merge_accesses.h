// Makes one vector access of the loads, or of the stores, that a basic block has at consecutive
// addresses. LLVM's load-store-vectorizer is not used: it reorders accesses that another lane of
// the warp can observe, and in LLVM 22 it takes `tile[i][0]` and `tile[0][i]` for one address.
#pragma once
#include "base/ir/ir.h"

typedef struct {
  gboolean needs_alignment; // Only what a GPU can access at once is merged.
  gboolean indices_fit;     // As for cpu_describe_accesses.
} CpuMergeOptions;

void cpu_merge_accesses(LLVMModuleRef module, CpuMergeOptions options);
