// Lowers the uses of variables that the executor does not store itself, such as __managed__ ones.
// Any call may move such a variable, so each use calls a function to get its address. That function
// is declared to read only inaccessible memory, which lets the optimiser hoist it out of loops that
// only load and store.
#include "host/link/private.h"

// memory(inaccessiblemem: read), as llvm::MemoryEffects numbers it.
#define READS_ONLY_HIDDEN_MEMORY 4

static LLVMValueRef ask_address(LLVMBuilderRef builder, void *place) {
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef word = LLVMInt64TypeInContext(context),
              type = LLVMFunctionType(LLVMPointerTypeInContext(context, 0), &word, 1, FALSE);
  LLVMValueRef function = LLVMGetNamedFunction(module, PLACED_ADDRESS);
  if (!function) {
    function = LLVMAddFunction(module, PLACED_ADDRESS, type);
    ir_add_attribute(function, "nounwind");
    ir_add_attribute(function, "willreturn");
    ir_add_attribute(function, "speculatable");
    unsigned memory = ir_attribute_kind("memory");
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, memory, READS_ONLY_HIDDEN_MEMORY));
  }
  LLVMValueRef key = LLVMConstInt(word, (guintptr)place, FALSE);
  return LLVMBuildCall2(builder, type, function, &key, 1, "");
}

void *placed_address(const IrPlace *place) { return place->address; }

void lower_placed(LLVMModuleRef module, Executor *executor) {
  // A constant that points into such a variable changes when the variable moves, so it must not be
  // folded.
  IR_EACH_VARIABLE (variable, module) {
    const Symbol *symbol = g_hash_table_lookup(executor->symbols, ir_name(variable));
    if (symbol && symbol->follows)
      LLVMSetGlobalConstant(ir_drop_definition(variable), FALSE);
  }
  IR_EACH_VARIABLE (variable, module) {
    IrPlace *place = symbols_place(executor, ir_name(variable));
    if (place && !ir_make_indirect(variable, ask_address, place))
      place->is_pinned = TRUE;
  }
}
