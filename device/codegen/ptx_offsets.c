// Rewrites an address as a constant offset from an earlier one in its block.
#include "device/codegen/ptx_offsets.h"

#include "base/ir/emit.h"

// An element whose index is the sign extension of two terms and a constant, with no overflow.
typedef struct {
  LLVMValueRef base, terms[2];
  LLVMTypeRef type;
} Element;

static gboolean is_exact_sum(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  return opcode == LLVMAdd ? LLVMGetNSW(value) : opcode == LLVMOr && LLVMGetIsDisjoint(value);
}

static LLVMValueRef without_constant(LLVMValueRef term, gint64 *constant) {
  for (; is_exact_sum(term) && LLVMIsAConstantInt(LLVMGetOperand(term, 1));
       term = LLVMGetOperand(term, 0))
    *constant += LLVMConstIntGetSExtValue(LLVMGetOperand(term, 1));
  return term;
}

// Returns the bytes of the address's Element, or NULL if it has another form.
static GBytes *find_element(LLVMValueRef step, gint64 *constant) {
  LLVMValueRef index = LLVMIsAGetElementPtrInst(step) && LLVMGetNumOperands(step) == 2
                           ? LLVMIsASExtInst(LLVMGetOperand(step, 1))
                           : NULL;
  LLVMValueRef sum = index ? LLVMGetOperand(index, 0) : NULL;
  if (!sum || !is_exact_sum(sum) || LLVMIsConstant(LLVMGetOperand(sum, 1)))
    return NULL;
  LLVMValueRef first = without_constant(LLVMGetOperand(sum, 0), constant);
  LLVMValueRef second = without_constant(LLVMGetOperand(sum, 1), constant);
  Element element = {.base = LLVMGetOperand(step, 0),
                     .terms = {MIN(first, second), MAX(first, second)},
                     .type = LLVMGetGEPSourceElementType(step)};
  return g_bytes_new(&element, sizeof element);
}

static void share_in(Emitter *emit, LLVMBasicBlockRef block) {
  // Each Element → its address without a constant.
  g_autoptr(GHashTable) plain =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  IR_EACH_INSTRUCTION (step, block) {
    gint64 constant = 0;
    g_autoptr(GBytes) element = find_element(step, &constant);
    LLVMValueRef earlier = element ? g_hash_table_lookup(plain, element) : NULL;
    if (earlier) {
      emit_before(emit, step);
      emit_replace(step, LLVMBuildGEP2(emit->builder, LLVMGetGEPSourceElementType(step), earlier,
                                       (LLVMValueRef[]){emit_i64(emit, constant)}, 1, ""));
    } else if (element && !constant) {
      g_hash_table_insert(plain, g_steal_pointer(&element), step);
    }
  }
}

void ptx_share_indices(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  IR_EACH_FUNCTION (function, module)
    IR_EACH_BLOCK (block, function)
      share_in(&emit, block);
}
