// Lowers the intrinsics that nearly every kernel uses: the thread and block indices and sizes, and
// __syncthreads. They are not in the device library so that simple kernels are built without
// loading it.
#include "device/simt/lower/passes.h"

#define REGISTER(name) "llvm.nvvm.read.ptx.sreg." name
#define AXES(name, operation)                                                                      \
  {REGISTER(name ".x"), operation##_X}, {REGISTER(name ".y"), operation##_Y}, {                    \
    REGISTER(name ".z"), operation##_Z                                                             \
  }

static const struct {
  const char *intrinsic;
  SimtOperation operation;
} basics[] = {
    AXES("tid", SIMT_THREAD),
    AXES("ntid", SIMT_BLOCK_SIZE),
    AXES("ctaid", SIMT_BLOCK),
    AXES("nctaid", SIMT_GRID_SIZE),
    {"llvm.nvvm.barrier.cta.sync.aligned.all", SIMT_BARRIER},
    {"llvm.nvvm.barrier.cta.sync.all", SIMT_BARRIER},
};

gboolean lower_basics(Lowering *lowering) {
  Emitter *emit = &lowering->emit;
  for (gsize i = 0; i < G_N_ELEMENTS(basics); i++) {
    LLVMValueRef intrinsic = LLVMGetNamedFunction(emit->module, basics[i].intrinsic);
    if (!intrinsic)
      continue;
    // Each function reads an index once, so that the alias analysis can see that two indices are
    // equal.
    g_autoptr(GHashTable) identities = g_hash_table_new(NULL, NULL);
    EMIT_EACH_CALL (call, intrinsic) {
      if (basics[i].operation == SIMT_BARRIER && !LLVMIsNull(LLVMGetOperand(call, 0)))
        continue;
      LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
      LLVMValueRef lowered = g_hash_table_lookup(identities, function);
      if (basics[i].operation == SIMT_BARRIER)
        emit_before(emit, call);
      else
        emit_at_entry(emit, function);
      if (!lowered)
        lowered = emit_call(emit, simt_declare(emit->module, basics[i].operation), NULL);
      if (basics[i].operation != SIMT_BARRIER)
        g_hash_table_insert(identities, function, lowered);
      emit_replace(call, lowered);
    }
  }
  return TRUE;
}
