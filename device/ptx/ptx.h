// Lowers inline PTX for the CPU device. Each asm statement is parsed and replaced by what Clang
// would emit for the same operations: plain IR, llvm.nvvm.* intrinsics and __nv_* calls. So later
// passes never see inline assembly.
#pragma once
#include "base/ir/ir.h"

// Rewrites every inline asm call of an NVPTX module, and the calls that are defined as a PTX
// instruction. Run it after inlining and dead code removal, so that a statement that can never run
// is not refused. An error names the instruction and its source line. After an error the module is
// valid IR, but the caller should only dispose of it.
gboolean ptx_lower_inline_asm(LLVMModuleRef module, GError **error);
