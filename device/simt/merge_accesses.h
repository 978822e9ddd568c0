// Merges the loads, or the stores, that a basic block makes at consecutive addresses into one
// vector access. LLVM's load-store-vectorizer is not used for two reasons: it reorders accesses in
// ways that another lane of the warp can observe, and in LLVM 22 it treats `tile[i][0]` and
// `tile[0][i]` as the same address.
#pragma once
#include "base/ir/ir.h"

typedef struct {
  // Merge only accesses that are aligned enough for one GPU instruction.
  gboolean needs_alignment;
  gboolean indices_fit; // As for simt_describe_accesses.
} SimtMergeOptions;

void simt_merge_accesses(LLVMModuleRef module, SimtMergeOptions options);
