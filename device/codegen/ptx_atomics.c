// Gives atomicCAS the scope and ordering that it has with nvcc.
#include "device/codegen/ptx_atomics.h"

#include "base/ir/emit.h"

static unsigned device_scope(LLVMModuleRef module) {
  return LLVMGetSyncScopeID(LLVMGetModuleContext(module), "device", strlen("device"));
}

// Clang's header has one static function for each type, such as __iAtomicCAS.
static gboolean is_in_atomic_cas(LLVMValueRef instruction) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
  return g_regex_match_simple("^_ZL\\d+__[a-z]+AtomicCASP", ir_name(function), G_REGEX_RAW, 0);
}

void ptx_scope_atomics(LLVMModuleRef module) {
  EMIT_EACH_INSTRUCTION (instruction, module)
    if (LLVMIsAAtomicCmpXchgInst(instruction) && is_in_atomic_cas(instruction))
      LLVMSetAtomicSyncScopeID(instruction, device_scope(module));
}

void ptx_relax_atomics(LLVMModuleRef module) {
  EMIT_EACH_INSTRUCTION (instruction, module) {
    if (!LLVMIsAAtomicCmpXchgInst(instruction) ||
        LLVMGetAtomicSyncScopeID(instruction) != device_scope(module))
      continue;
    LLVMSetCmpXchgSuccessOrdering(instruction, LLVMAtomicOrderingMonotonic);
    LLVMSetCmpXchgFailureOrdering(instruction, LLVMAtomicOrderingMonotonic);
  }
}
