// Hides accesses with different strides from LLVM's load-store-vectorizer.
#include "device/codegen/ptx_strides.h"

#include "base/ir/emit.h"

static gboolean has_constant_offset(LLVMValueRef pointer) {
  LLVMOpcode opcode = ir_opcode(pointer);
  if (opcode != LLVMGetElementPtr && opcode != LLVMAddrSpaceCast)
    return FALSE;
  for (int i = 1; i < LLVMGetNumOperands(pointer); i++)
    if (!LLVMIsConstant(LLVMGetOperand(pointer, i)))
      return FALSE;
  return TRUE;
}

static LLVMValueRef without_constant_offsets(LLVMValueRef pointer) {
  while (has_constant_offset(pointer))
    pointer = LLVMGetOperand(pointer, 0);
  return pointer;
}

// The getelementptr with a variable index that an access uses, or NULL. After optimisation each
// getelementptr has at most one such index.
static LLVMValueRef indexing_of(LLVMValueRef access) {
  int operand = ir_address_operand(access);
  LLVMValueRef step =
      operand < 0 ? NULL : without_constant_offsets(LLVMGetOperand(access, operand));
  return step && LLVMIsAGetElementPtrInst(step) && LLVMGetNumOperands(step) == 2 ? step : NULL;
}

static LLVMValueRef base_of(LLVMValueRef step) {
  return without_constant_offsets(LLVMGetOperand(step, 0));
}

static gsize stride_of(Emitter *emit, LLVMValueRef step) {
  return emit_size_of(emit, LLVMGetGEPSourceElementType(step));
}

static void multiply_out(Emitter *emit, LLVMValueRef step) {
  LLVMValueRef index = LLVMGetOperand(step, 1);
  emit_before(emit, step);
  index =
      emit_op(emit, LLVMMul, index, LLVMConstInt(LLVMTypeOf(index), stride_of(emit, step), FALSE));
  emit_replace(step, LLVMBuildGEPWithNoWrapFlags(emit->builder, emit->i8, LLVMGetOperand(step, 0),
                                                 &index, 1, "", LLVMGEPGetNoWrapFlags(step)));
}

static void separate_in(Emitter *emit, LLVMValueRef function) {
  g_autoptr(GHashTable) smallest = g_hash_table_new(NULL, NULL); // Base → smallest stride.
  g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) larger = g_ptr_array_new();
  IR_EACH_INSTRUCTION_OF (access, function) {
    LLVMValueRef step = indexing_of(access);
    if (!step || !g_hash_table_add(steps, step))
      continue;
    gsize least = GPOINTER_TO_SIZE(g_hash_table_lookup(smallest, base_of(step)));
    if (!least || stride_of(emit, step) < least)
      g_hash_table_insert(smallest, base_of(step), GSIZE_TO_POINTER(stride_of(emit, step)));
  }
  IR_EACH_INSTRUCTION_OF (step, function)
    if (g_hash_table_contains(steps, step) &&
        stride_of(emit, step) > GPOINTER_TO_SIZE(g_hash_table_lookup(smallest, base_of(step))))
      g_ptr_array_add(larger, step);
  for (guint i = 0; i < larger->len; i++)
    multiply_out(emit, larger->pdata[i]);
}

void ptx_separate_strides(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  IR_EACH_FUNCTION (function, module)
    separate_in(&emit, function);
}
