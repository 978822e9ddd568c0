// Inline PTX for the CPU device. Each asm statement is parsed and replaced by what Clang would have
// emitted for the same operations: plain IR, llvm.nvvm.* intrinsics and __nv_* calls. The passes
// that follow then need not know that there was any.
#pragma once
#include "base/ir/ir.h"

// Rewrites every inline asm call of an NVPTX module. Run it after inlining and the removal of dead
// code, so that a statement that never runs is not refused. The error names the instruction and
// its source line; the module is then valid, but only fit to be disposed of.
gboolean cpu_lower_inline_ptx(LLVMModuleRef module, GError **error);
