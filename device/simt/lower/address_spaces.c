// Makes every pointer generic. When a pointer to shared memory is converted to an integer, the
// result is an offset into the block's shared memory, since programs keep such addresses in 32
// bits. For every other address space the result is the generic address.
//
// LLVM-C cannot change a value's type. So each value in another address space is rebuilt as a
// generic value, its users are changed to use that, and then the original is erased.
#include "base/ir/address_space.h"
#include "device/simt/lower/passes.h"

typedef struct {
  Emitter *emit;
  LLVMValueRef shared;
  // A placeholder at the top of the function, before which constant expressions are expanded.
  LLVMValueRef start;
  GHashTable *generic_values;
  LLVMValueRef refused;
} Rewriter;

static unsigned space_of(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMPointerTypeKind ? LLVMGetPointerAddressSpace(type) : 0;
}

static gboolean needs_rewriting(LLVMValueRef value) {
  if (space_of(value) || (LLVMIsACastInst(value) && space_of(LLVMGetOperand(value, 0))))
    return TRUE;
  if (!LLVMIsAConstant(value) || LLVMIsAGlobalValue(value))
    return FALSE;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (needs_rewriting(LLVMGetOperand(value, i)))
      return TRUE;
  return FALSE;
}

static LLVMValueRef from_integer(Rewriter *rewriter, LLVMValueRef integer, unsigned space) {
  Emitter *emit = rewriter->emit;
  integer = LLVMBuildIntCast2(emit->builder, integer, emit->i64, FALSE, "");
  return space == IR_SPACE_SHARED
             ? LLVMBuildGEP2(emit->builder, emit->i8, rewriter->shared, &integer, 1, "")
             : LLVMBuildIntToPtr(emit->builder, integer, emit->pointer, "");
}

static LLVMValueRef to_integer(Rewriter *rewriter, LLVMValueRef pointer, unsigned space,
                               LLVMTypeRef type) {
  Emitter *emit = rewriter->emit;
  LLVMValueRef integer = LLVMBuildPtrToInt(emit->builder, pointer, emit->i64, "");
  if (space == IR_SPACE_SHARED)
    integer = emit_op(emit, LLVMSub, integer,
                      LLVMBuildPtrToInt(emit->builder, rewriter->shared, emit->i64, ""));
  return LLVMBuildIntCast2(emit->builder, integer, type, FALSE, "");
}

static LLVMValueRef build_aggregate(Emitter *emit, LLVMTypeRef type, LLVMValueRef *fields,
                                    unsigned count) {
  LLVMValueRef result = LLVMGetPoison(type);
  for (unsigned i = 0; i < count; i++)
    result = LLVMBuildInsertValue(emit->builder, result, fields[i], i, "");
  return result;
}

// Builds the operation of an instruction or constant expression on generic operands.
static LLVMValueRef build(Rewriter *rewriter, LLVMValueRef value, LLVMValueRef *operands,
                          unsigned count) {
  LLVMBuilderRef builder = rewriter->emit->builder;
  if (LLVMIsAConstantStruct(value) || LLVMIsAConstantArray(value))
    return build_aggregate(rewriter->emit, LLVMTypeOf(value), operands, count);
  LLVMOpcode opcode =
      LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
  switch (opcode) {
  case LLVMAddrSpaceCast:
  case LLVMFreeze:
    return operands[0];
  case LLVMIntToPtr:
    return from_integer(rewriter, operands[0], space_of(value));
  case LLVMPtrToInt:
    return to_integer(rewriter, operands[0], space_of(LLVMGetOperand(value, 0)), LLVMTypeOf(value));
  case LLVMGetElementPtr:
    return LLVMBuildGEPWithNoWrapFlags(builder, LLVMGetGEPSourceElementType(value), operands[0],
                                       operands + 1, count - 1, "", LLVMGEPGetNoWrapFlags(value));
  case LLVMSelect:
    return emit_select(rewriter->emit, operands[0], operands[1], operands[2]);
  case LLVMLoad:
    return LLVMBuildLoad2(builder, rewriter->emit->pointer, operands[0], "");
  case LLVMAdd:
  case LLVMSub:
  case LLVMXor:
    return emit_op(rewriter->emit, opcode, operands[0], operands[1]);
  case LLVMTrunc:
  case LLVMBitCast:
    return LLVMBuildCast(builder, opcode, operands[0], LLVMTypeOf(value), "");
  default:
    return NULL;
  }
}

static LLVMValueRef generic_of(Rewriter *rewriter, LLVMValueRef value);

// The new phi is recorded before its inputs are converted, since in a loop they can depend on it.
static LLVMValueRef generic_of_phi(Rewriter *rewriter, LLVMValueRef phi) {
  emit_before(rewriter->emit, phi);
  LLVMValueRef generic = LLVMBuildPhi(rewriter->emit->builder, rewriter->emit->pointer, "");
  g_hash_table_insert(rewriter->generic_values, phi, generic);
  for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
    LLVMValueRef input = generic_of(rewriter, LLVMGetIncomingValue(phi, i));
    LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
    LLVMAddIncoming(generic, &input, &block, 1);
  }
  return generic;
}

static LLVMValueRef rebuild(Rewriter *rewriter, LLVMValueRef value) {
  if (LLVMIsAPHINode(value))
    return generic_of_phi(rewriter, value);
  if (LLVMIsUndef(value))
    return LLVMGetUndef(rewriter->emit->pointer);
  if (LLVMIsAConstantPointerNull(value))
    return space_of(value) == IR_SPACE_SHARED ? rewriter->shared
                                              : LLVMConstNull(rewriter->emit->pointer);
  if (!LLVMIsAUser(value))
    return NULL;
  unsigned count = LLVMGetNumOperands(value);
  g_autofree LLVMValueRef *operands = g_new0(LLVMValueRef, count + 3);
  for (unsigned i = 0; i < count; i++)
    operands[i] = generic_of(rewriter, LLVMGetOperand(value, i));
  emit_before(rewriter->emit, LLVMIsAInstruction(value) ? value : rewriter->start);
  return build(rewriter, value, operands, count);
}

static LLVMValueRef generic_of(Rewriter *rewriter, LLVMValueRef value) {
  if (!needs_rewriting(value))
    return value;
  LLVMValueRef generic = g_hash_table_lookup(rewriter->generic_values, value);
  if (!generic && !(generic = rebuild(rewriter, value))) {
    rewriter->refused = LLVMIsAInstruction(value) ? value : rewriter->start;
    return space_of(value) ? LLVMGetPoison(rewriter->emit->pointer) : value;
  }
  g_hash_table_insert(rewriter->generic_values, value, generic);
  return generic;
}

// The memory intrinsics are overloaded on their pointers' address spaces, so the call is rebuilt.
static void redeclare_callee(Rewriter *rewriter, LLVMValueRef call) {
  Emitter *emit = rewriter->emit;
  LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1);
  emit_before(emit, call);
  if (LLVMIsAMemSetInst(call))
    LLVMBuildMemSet(emit->builder, to, from, LLVMGetOperand(call, 2), 1);
  else if (LLVMIsAMemIntrinsic(call))
    LLVMBuildMemMove(emit->builder, to, 1, from, 1, LLVMGetOperand(call, 2));
  else
    rewriter->refused = call;
}

// Makes the instruction use generic operands. Returns whether it has been replaced and must be
// erased.
static gboolean use_generic_operands(Rewriter *rewriter, LLVMValueRef instruction) {
  if (needs_rewriting(instruction))
    return TRUE;
  gboolean has_space = FALSE;
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    has_space |= space_of(operand) != 0;
    if (needs_rewriting(operand))
      LLVMSetOperand(instruction, i, generic_of(rewriter, operand));
  }
  if (has_space && LLVMIsACallInst(instruction))
    redeclare_callee(rewriter, instruction);
  return has_space && LLVMIsACallInst(instruction);
}

static LLVMValueRef find_shared(Emitter *emit, LLVMValueRef function) {
  if (g_str_equal(ir_name(function), SIMT_KERNEL_NAME))
    return LLVMGetParam(function, 1);
  return emit_named_call(emit, SIMT_SHARED_NAME, emit->pointer, NULL, 0);
}

static gboolean rewrite_function(Lowering *lowering, LLVMValueRef function) {
  Emitter *emit = &lowering->emit;
  g_autoptr(GHashTable) generic_values = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) instructions = g_ptr_array_new(), replaced = g_ptr_array_new();
  g_autoptr(GPtrArray) shared_calls =
      g_ptr_array_new(); // The device library's calls of simt.shared.
  IR_EACH_INSTRUCTION_OF (instruction, function)
    g_ptr_array_add(g_str_equal(emit_callee_name(instruction), SIMT_SHARED_NAME) ? shared_calls
                                                                                 : instructions,
                    instruction);
  emit_at_entry(emit, function);
  LLVMValueRef shared = find_shared(emit, function);
  Rewriter rewriter = {.emit = emit,
                       .shared = shared,
                       .start = LLVMBuildAlloca(emit->builder, emit->i8, ""),
                       .generic_values = generic_values};
  g_ptr_array_add(replaced, rewriter.start);
  for (guint i = 0; i < instructions->len; i++)
    if (use_generic_operands(&rewriter, instructions->pdata[i]))
      g_ptr_array_add(replaced, instructions->pdata[i]);
  if (rewriter.refused)
    return lower_refuse(lowering, rewriter.refused, "this use of an address space");
  for (guint i = 0; i < replaced->len; i++) {
    LLVMValueRef old = replaced->pdata[i];
    emit_replace(old, LLVMGetFirstUse(old) ? LLVMGetPoison(LLVMTypeOf(old)) : NULL);
  }
  for (guint i = 0; i < shared_calls->len; i++)
    emit_replace(shared_calls->pdata[i], shared);
  if (LLVMIsACallInst(shared) && !LLVMGetFirstUse(shared))
    LLVMInstructionEraseFromParent(shared);
  return TRUE;
}

gboolean lower_address_spaces(Lowering *lowering) {
  IR_EACH_FUNCTION (function, lowering->emit.module)
    if (!LLVMIsDeclaration(function) && !rewrite_function(lowering, function))
      return FALSE;
  return TRUE;
}
