// Generated code has no share of the process's thread-local storage, so each function asks for the
// address of the calling thread's copy of each such variable that it uses, once, on entry.
#include "host/link/private.h"

typedef struct {
  LLVMValueRef variable;
  IrStore *store;
  GHashTable *addresses; // Function → the variable's address there.
} Lowering;

static LLVMValueRef ask_address(const Lowering *lowering, LLVMValueRef caller) {
  LLVMValueRef variable = lowering->variable;
  LLVMModuleRef module = LLVMGetGlobalParent(variable);
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(caller)));
  LLVMTypeRef pointer = LLVMTypeOf(variable), type = LLVMFunctionType(pointer, &pointer, 1, FALSE);
  gboolean is_ours = ir_store_find(lowering->store, ir_name(variable)) != NULL;
  const char *name = is_ours ? THREAD_LOCAL_ADDRESS : LIBRARY_THREAD_LOCAL_ADDRESS;
  LLVMValueRef function = LLVMGetOrInsertFunction(module, name, strlen(name), type);
  ir_add_attribute(function, "nounwind");
  LLVMValueRef key = is_ours ? variable : LLVMBuildGlobalString(builder, ir_name(variable), "");
  return LLVMBuildCall2(builder, type, function, &key, 1, "");
}

static LLVMValueRef find_address(LLVMBuilderRef at_use, void *data) {
  Lowering *lowering = data;
  LLVMValueRef caller = LLVMGetBasicBlockParent(LLVMGetInsertBlock(at_use));
  if (!g_hash_table_contains(lowering->addresses, caller))
    g_hash_table_insert(lowering->addresses, caller, ask_address(lowering, caller));
  return g_hash_table_lookup(lowering->addresses, caller);
}

static void remove_markers(LLVMModuleRef module) {
  IR_EACH_FUNCTION (function, module)
    if (g_str_has_prefix(ir_name(function), "llvm.threadlocal.address"))
      IR_EACH_USE (use, function) {
        LLVMValueRef marker = LLVMGetUser(use);
        LLVMReplaceAllUsesWith(marker, LLVMGetOperand(marker, 0));
        LLVMInstructionEraseFromParent(marker);
      }
}

void lower_thread_locals(LLVMModuleRef module, IrStore *store) {
  remove_markers(module);
  IR_EACH_VARIABLE (variable, module) {
    if (!LLVMIsThreadLocal(variable))
      continue;
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    ir_make_indirect(variable, find_address,
                     &(Lowering){.variable = variable, .store = store, .addresses = addresses});
    LLVMSetThreadLocal(variable, FALSE);
  }
}
