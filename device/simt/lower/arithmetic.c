// Gives arithmetic the results that it has on a GPU, in the cases that C++ leaves undefined and for
// which x86 traps or gives a different result. It also decides which products are fused with sums,
// so that both engines round in the same way.
#include "device/simt/lower/passes.h"

#include "device/codegen/undefined.h"
#include "device/ptx/convert.h"

#define WRAPS_FLAG "tandem.wraps"
#define HOLD_NAME "tandem.hold"

// Makes INT_MIN / -1 wrap, where x86 would trap.
static LLVMValueRef guard_overflow(Emitter *emit, LLVMValueRef division) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(division);
  if ((opcode != LLVMSDiv && opcode != LLVMSRem) || ir_has_flag(division, WRAPS_FLAG))
    return NULL;
  LLVMValueRef dividend = LLVMGetOperand(division, 0), divisor = LLVMGetOperand(division, 1);
  LLVMTypeRef type = LLVMTypeOf(divisor);
  LLVMValueRef is_minus_one = emit_icmp(emit, LLVMIntEQ, divisor, LLVMConstAllOnes(type));
  if (LLVMIsNull(is_minus_one))
    return NULL;
  LLVMValueRef safe = emit_select(emit, is_minus_one, emit_splat(type, 1), divisor);
  LLVMValueRef result = emit_op(emit, opcode, dividend, safe);
  if (LLVMIsAInstruction(result)) {
    ir_set_flag(result, WRAPS_FLAG);
    ir_set_flag(result, UNDEFINED_GUARDED_FLAG);
  }
  return opcode == LLVMSRem
             ? result
             : emit_select(emit, is_minus_one, LLVMBuildNeg(emit->builder, dividend, ""), result);
}

// Lowers the conversions to integers that undefined_define_arithmetic has made.
static LLVMValueRef lower_conversion(Emitter *emit, LLVMValueRef call) {
  const char *const names[] = {"i.rz", "ll.rz", "ui.rz", "ull.rz", NULL};
  const char *name = emit_callee_name(call);
  if (!g_str_has_prefix(name, "llvm.nvvm.f2") && !g_str_has_prefix(name, "llvm.nvvm.d2"))
    return NULL;
  name += strlen("llvm.nvvm.f2");
  if (!g_strv_contains(names, name))
    return NULL;
  return ptx_real_to_integer(emit, LLVMGetOperand(call, 0), LLVMTypeOf(call), *name != 'u');
}

static gboolean may_fuse(LLVMValueRef value, LLVMOpcode opcode) {
  return LLVMGetInstructionOpcode(value) == opcode &&
         LLVMGetFastMathFlags(value) & LLVMFastMathAllowContract;
}

// This uses llvm.fma, because llvm.fmuladd would leave the choice to each engine's optimiser.
static LLVMValueRef fuse(Emitter *emit, LLVMValueRef sum, LLVMOpcode opcode) {
  if (!__builtin_cpu_supports("fma"))
    return NULL;
  for (unsigned side = 0; side < 2 && may_fuse(sum, opcode); side++) {
    LLVMValueRef product = LLVMGetOperand(sum, side);
    if (!may_fuse(product, LLVMFMul))
      continue;
    LLVMValueRef terms[] = {LLVMGetOperand(product, 0), LLVMGetOperand(product, 1),
                            LLVMGetOperand(sum, 1 - side)};
    LLVMValueRef *subtracted = side == 0 ? &terms[2] : &terms[0];
    if (opcode == LLVMFSub)
      *subtracted = LLVMBuildFNeg(emit->builder, *subtracted, "");
    return emit_intrinsic_call(emit, "llvm.fma", terms);
  }
  return NULL;
}

// The instruction's replacement, or NULL to keep it.
static LLVMValueRef rewrite(Emitter *emit, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMFAdd || opcode == LLVMFSub)
    return fuse(emit, instruction, opcode);
  return opcode == LLVMCall ? lower_conversion(emit, instruction)
                            : guard_overflow(emit, instruction);
}

// LLVM-C can add fast-math flags but cannot clear them, so the instruction is rebuilt.
static LLVMValueRef without_flags(Emitter *emit, LLVMValueRef instruction) {
  if (!LLVMIsABinaryOperator(instruction) || !LLVMCanValueUseFastMathFlags(instruction) ||
      !LLVMGetFastMathFlags(instruction))
    return NULL;
  return emit_op(emit, LLVMGetInstructionOpcode(instruction), LLVMGetOperand(instruction, 0),
                 LLVMGetOperand(instruction, 1));
}

static void apply(Emitter *emit, LLVMValueRef (*rule)(Emitter *, LLVMValueRef)) {
  EMIT_EACH_INSTRUCTION (instruction, emit->module) {
    emit_before(emit, instruction);
    LLVMValueRef replacement = rule(emit, instruction);
    if (replacement)
      emit_replace(instruction, replacement);
  }
}

// The checker keeps local arrays in memory, and a product that passes through memory cannot be
// fused with the sum that uses it. So that results are the same with and without the checker, a
// placeholder call keeps the array in memory in every kernel until fusing is done.
static void keep_array_in_memory(Emitter *emit, LLVMValueRef variable) {
  LLVMTypeRef type = LLVMGetAllocatedType(variable), element = type;
  while (LLVMGetTypeKind(element) == LLVMArrayTypeKind)
    element = LLVMGetElementType(element);
  if (element == type || LLVMGetTypeKind(element) == LLVMIntegerTypeKind ||
      LLVMGetTypeKind(element) == LLVMPointerTypeKind)
    return;
  emit_before(emit, LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(variable)));
  EMIT_CALL(emit, HOLD_NAME, emit->none, variable);
}

gboolean lower_prepare_arithmetic(Lowering *lowering) {
  apply(&lowering->emit, guard_overflow);
  EMIT_EACH_INSTRUCTION (instruction, lowering->emit.module)
    if (LLVMIsAAllocaInst(instruction))
      keep_array_in_memory(&lowering->emit, instruction);
  return TRUE;
}

// Lowering inline PTX has added divisions and shifts, which need guards too.
gboolean lower_arithmetic(Lowering *lowering) {
  undefined_define_arithmetic(lowering->emit.module);
  apply(&lowering->emit, rewrite);
  apply(&lowering->emit, without_flags);
  LLVMValueRef hold = LLVMGetNamedFunction(lowering->emit.module, HOLD_NAME);
  if (hold)
    EMIT_EACH_CALL (call, hold)
      LLVMInstructionEraseFromParent(call);
  return TRUE;
}
