// Follows a pointer back to the variables and kernel parameters that it may come from.
#include "device/codegen/ptx_spaces.h"

#include "base/ir/address_space.h"

enum { ANY_SPACE = -1 }; // The space of a value that adds no new origin.

static gboolean is_kernel_parameter(LLVMValueRef value) {
  return LLVMIsAArgument(value) &&
         LLVMGetFunctionCallConv(LLVMGetParamParent(value)) == LLVMPTXKernelCallConv;
}

// A pointer that the host passed to the kernel, by itself or in a struct that is only read.
static gboolean is_from_host(LLVMValueRef pointer) {
  if (!LLVMIsALoadInst(pointer))
    return is_kernel_parameter(pointer) && !ir_argument_attribute(pointer, "byval");
  LLVMValueRef holder = ir_without_indexing(LLVMGetOperand(pointer, 0));
  return is_kernel_parameter(holder) && ir_argument_attribute(holder, "byval") &&
         ir_argument_attribute(holder, "readonly");
}

static int space_of(LLVMValueRef pointer, GHashTable *seen) {
  pointer = ir_without_indexing(pointer);
  if (!g_hash_table_add(seen, pointer) || LLVMIsUndef(pointer))
    return ANY_SPACE;
  if (!LLVMIsAPHINode(pointer) && !LLVMIsASelectInst(pointer))
    return is_from_host(pointer) ? IR_SPACE_GLOBAL
                                 : (int)LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
  int space = ANY_SPACE;
  for (int i = LLVMIsASelectInst(pointer) ? 1 : 0; i < LLVMGetNumOperands(pointer); i++) {
    int other = space_of(LLVMGetOperand(pointer, i), seen);
    if (other != ANY_SPACE && other != space && space != ANY_SPACE)
      return IR_SPACE_GENERIC;
    space = other == ANY_SPACE ? space : other;
  }
  return space;
}

static int find_space(LLVMValueRef pointer) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  return space_of(pointer, seen);
}

LLVMValueRef ptx_cast_to_space(Emitter *emit, LLVMValueRef pointer) {
  int space = find_space(pointer);
  if (LLVMTypeOf(pointer) != emit->pointer ||
      (space != IR_SPACE_GLOBAL && space != IR_SPACE_SHARED))
    return pointer;
  return LLVMBuildAddrSpaceCast(emit->builder, pointer,
                                LLVMPointerTypeInContext(emit->context, space), "");
}

// Each of these intrinsics is overloaded on the type of its first argument, the address.
static void place_matrix(Emitter *emit, LLVMValueRef call, unsigned intrinsic) {
  emit_before(emit, call);
  unsigned count = LLVMGetNumArgOperands(call);
  LLVMValueRef *arguments = g_newa(LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++)
    arguments[i] = LLVMGetOperand(call, i);
  arguments[0] = ptx_cast_to_space(emit, arguments[0]);
  LLVMTypeRef type = LLVMTypeOf(arguments[0]);
  if (type != LLVMTypeOf(LLVMGetOperand(call, 0)))
    emit_replace(
        call,
        emit_call(emit, LLVMGetIntrinsicDeclaration(emit->module, intrinsic, &type, 1), arguments));
}

void ptx_place_matrices(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  IR_EACH_FUNCTION (function, module) {
    const char *name = ir_name(function);
    if (g_str_has_prefix(name, "llvm.nvvm.wmma.") && g_str_has_suffix(name, ".p0"))
      EMIT_EACH_CALL (call, function)
        place_matrix(&emit, call, LLVMGetIntrinsicID(function));
  }
}

// Whether the pointer is a phi or a select of which some choices, but not all, are in shared
// memory.
static gboolean is_mixed(LLVMValueRef pointer) {
  if (!LLVMIsAPHINode(pointer) && !LLVMIsASelectInst(pointer))
    return FALSE;
  gboolean has_shared = FALSE, has_other = FALSE;
  for (int i = LLVMIsASelectInst(pointer) ? 1 : 0; i < LLVMGetNumOperands(pointer); i++) {
    int space = find_space(LLVMGetOperand(pointer, i));
    has_shared |= space == IR_SPACE_SHARED;
    has_other |= space == IR_SPACE_GLOBAL || space == IR_SPACE_CONSTANT;
  }
  return has_shared && has_other;
}

// Gives the three operands of a select that has the same value as the pointer.
static void as_select(Emitter *emit, LLVMValueRef pointer, LLVMValueRef operands[3]) {
  emit_before(emit, pointer);
  for (unsigned i = 0; i < 3; i++)
    operands[i] = LLVMIsASelectInst(pointer)
                      ? LLVMGetOperand(pointer, i)
                      : LLVMBuildPhi(emit->builder, i ? emit->pointer : emit->i1, "");
  for (unsigned i = 0; LLVMIsAPHINode(pointer) && i < LLVMCountIncoming(pointer); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(pointer, i);
    LLVMValueRef choice = LLVMGetIncomingValue(pointer, i), none = LLVMGetPoison(emit->pointer);
    gboolean is_shared = find_space(choice) == IR_SPACE_SHARED;
    LLVMValueRef values[] = {LLVMConstInt(emit->i1, is_shared, FALSE), is_shared ? choice : none,
                             is_shared ? none : choice};
    for (unsigned k = 0; k < 3; k++)
      LLVMAddIncoming(operands[k], &values[k], &from, 1);
  }
}

static LLVMValueRef address_of(LLVMValueRef access) {
  return LLVMGetOperand(access, ir_address_operand(access));
}

static LLVMValueRef base_of(LLVMValueRef pointer) {
  return LLVMIsAGetElementPtrInst(pointer) ? base_of(LLVMGetOperand(pointer, 0)) : pointer;
}

static LLVMValueRef with_base(Emitter *emit, LLVMValueRef pointer, LLVMValueRef base) {
  if (!LLVMIsAGetElementPtrInst(pointer))
    return base;
  base = with_base(emit, LLVMGetOperand(pointer, 0), base);
  LLVMValueRef copy = LLVMInstructionClone(pointer);
  LLVMSetOperand(copy, 0, base);
  LLVMInsertIntoBuilder(emit->builder, copy);
  return copy;
}

static LLVMValueRef access_through(Emitter *emit, LLVMValueRef access, LLVMValueRef base) {
  LLVMValueRef operands[] = {LLVMGetOperand(access, 0), NULL};
  operands[ir_address_operand(access)] =
      ptx_cast_to_space(emit, with_base(emit, address_of(access), base));
  return emit_copy(emit, access, operands);
}

static void split_access(Emitter *emit, LLVMValueRef access) {
  LLVMValueRef choice[3];
  as_select(emit, base_of(address_of(access)), choice);
  emit_before(emit, access);
  LLVMBasicBlockRef rest = emit_split_before(emit, access);
  EmitIf sides = emit_if(emit, choice[0]);
  LLVMValueRef first = access_through(emit, access, choice[1]);
  emit_else(emit, &sides);
  LLVMValueRef second = access_through(emit, access, choice[2]);
  emit_end_if(emit, &sides);
  if (LLVMIsALoadInst(access))
    LLVMReplaceAllUsesWith(access, emit_merge(emit, &sides, first, second));
  emit_fall_into(emit, rest);
  LLVMInstructionEraseFromParent(access);
}

// A pointer from an earlier block was chosen by the source, and may have many uses.
void ptx_split_mixed_accesses(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  g_autoptr(GPtrArray) accesses = g_ptr_array_new();
  EMIT_EACH_INSTRUCTION (access, module) {
    if (!LLVMIsALoadInst(access) && !LLVMIsAStoreInst(access))
      continue;
    LLVMValueRef pointer = base_of(address_of(access));
    if (is_mixed(pointer) && LLVMGetInstructionParent(pointer) == LLVMGetInstructionParent(access))
      g_ptr_array_add(accesses, access);
  }
  for (guint i = 0; i < accesses->len; i++)
    split_access(&emit, accesses->pdata[i]);
}
