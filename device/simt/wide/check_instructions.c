// Refuses kernels with the few types and instructions that have no vector form, so that emitting
// the vector code cannot fail.
#include "device/simt/wide/plan.h"

#include "base/util/error.h"

static gboolean is_scalar(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return LLVMGetIntTypeWidth(type) <= 128;
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMPointerTypeKind:
    return TRUE;
  default:
    return FALSE;
  }
}

static gboolean has_vector_form(LLVMTypeRef type) {
  gboolean has_form = wide_component_count(type) <= WIDE_MOST_COMPONENTS;
  for (guint i = 0; has_form && i < wide_component_count(type); i++)
    has_form = is_scalar(wide_component_type(type, i));
  return has_form;
}

static gboolean is_vector_of_bytes(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
    return !wide_is_aggregate(type);
  LLVMTypeRef element = LLVMGetElementType(type);
  if (LLVMGetTypeKind(element) != LLVMIntegerTypeKind)
    return TRUE;
  guint width = LLVMGetIntTypeWidth(element);
  return width >= 8 && (width & (width - 1)) == 0;
}

static gboolean takes_only_scalars(LLVMValueRef instruction) {
  gboolean scalars = TRUE;
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
    scalars &= is_scalar(LLVMTypeOf(LLVMGetOperand(instruction, i)));
  return scalars;
}

// An intrinsic that accesses memory needs its address translated, and addresses.c does that only
// for the memory intrinsics.
static gboolean is_supported_call(LLVMValueRef call) {
  if (LLVMGetNumOperands(call) > WIDE_MOST_OPERANDS || !takes_only_scalars(call))
    return FALSE;
  if (!LLVMIsAIntrinsicInst(call) || LLVMIsAMemIntrinsic(call) || ir_is_pure_call(call) ||
      wide_is_call_of(call, "llvm.prefetch"))
    return TRUE;
  for (guint i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(call, i))) == LLVMPointerTypeKind)
      return FALSE;
  return TRUE;
}

static gboolean is_supported(const WidePlan *plan, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMRet:
  case LLVMBr:
  case LLVMUnreachable:
  case LLVMFence:
  case LLVMPHI:
  case LLVMFreeze:
  case LLVMShuffleVector:
  case LLVMExtractValue:
  case LLVMInsertValue:
    return TRUE;
  case LLVMSelect:
    return is_scalar(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
  case LLVMExtractElement:
    return LLVMIsAConstantInt(LLVMGetOperand(instruction, 1)) != NULL;
  case LLVMInsertElement:
    return LLVMIsAConstantInt(LLVMGetOperand(instruction, 2)) != NULL;
  case LLVMLoad:
    return is_vector_of_bytes(type);
  case LLVMStore:
    return is_vector_of_bytes(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
  case LLVMBitCast:
    return LLVMSizeOfTypeInBits(plan->layout, type) <= 128;
  case LLVMCall:
    return is_supported_call(instruction);
  case LLVMAtomicCmpXchg:
    return takes_only_scalars(instruction);
  case LLVMVAArg:
    return FALSE;
  default:
    return is_scalar(type) && takes_only_scalars(instruction);
  }
}

static gboolean has_plain_operands(LLVMValueRef instruction) {
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    LLVMTypeRef type = LLVMTypeOf(operand);
    if (wide_is_aggregate(type) && (!has_vector_form(type) || LLVMIsAConstantExpr(operand)))
      return FALSE;
  }
  return TRUE;
}

gboolean wide_check_instructions(const WidePlan *plan, GError **reason) {
  IR_GRAPH_EACH_INSTRUCTION (instruction, plan->graph) {
    if (has_vector_form(LLVMTypeOf(instruction)) && has_plain_operands(instruction) &&
        is_supported(plan, instruction))
      continue;
    char *text = LLVMPrintValueToString(instruction);
    error_set(reason, "there is no vector form of '%s'", g_strstrip(text));
    LLVMDisposeMessage(text);
    return FALSE;
  }
  return TRUE;
}
