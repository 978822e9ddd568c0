// Emits operators, comparisons and casts. The same code builds the scalars of a regular value and
// the vectors of a varying one. The source's flags (nsw, inbounds) are dropped unless all operands
// are uniform, because they hold only in the active lanes.
#include "device/simt/wide/emit.h"

static gboolean is_division(LLVMOpcode opcode) {
  return opcode == LLVMUDiv || opcode == LLVMSDiv || opcode == LLVMURem || opcode == LLVMSRem;
}

static gboolean is_vector(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

// A group's first lane may be inactive and negative while its later lanes are valid. So the highest
// lane is zero-extended, and the first lane is computed from that.
static LLVMValueRef extend_group(const WideEmitter *emitter, LLVMValueRef source, guint first) {
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  guint highest = first;
  for (guint lane = first; lane < first + shape->span; lane++)
    highest = shape->lanes[lane] > shape->lanes[highest] ? lane : highest;
  if (wide_shape_is_confined(emitter->plan->widths,
                             wide_plan_shape(emitter->plan, LLVMGetOperand(source, 0)),
                             shape->span))
    highest = first;
  LLVMValueRef extended =
      LLVMBuildZExt(emitter->ir->builder, wide_lane(emitter, LLVMGetOperand(source, 0), 0, highest),
                    LLVMTypeOf(source), "");
  if (highest == first)
    return extended;
  return emit_op(
      emitter->ir, LLVMSub, extended,
      LLVMConstInt(LLVMTypeOf(source), shape->lanes[highest] - shape->lanes[first], FALSE));
}

static LLVMValueRef shift(const WideEmitter *emitter, LLVMValueRef source, LLVMValueRef *operands) {
  LLVMValueRef amount = operands[1];
  // In an inactive lane a constant shift amount may be too large, which would be folded to poison.
  if (LLVMIsConstant(amount) && !LLVMIsConstant(LLVMGetOperand(source, 1))) {
    LLVMValueRef most =
        LLVMConstInt(LLVMTypeOf(source), LLVMGetIntTypeWidth(LLVMTypeOf(source)) - 1, FALSE);
    amount = emit_pick(emitter->ir, LLVMIntULT, amount,
                       is_vector(amount) ? wide_splat(emitter, most) : most);
  }
  return emit_op(emitter->ir, LLVMGetInstructionOpcode(source), operands[0], amount);
}

// A mask that is made of 32-bit elements is already the sign extension of its booleans.
static gboolean extends_mask(const WideEmitter *emitter, LLVMValueRef source) {
  return (LLVMIsAZExtInst(source) || LLVMIsASExtInst(source)) &&
         LLVMTypeOf(source) == emitter->ir->i32 &&
         LLVMTypeOf(LLVMGetOperand(source, 0)) == emitter->ir->i1 &&
         !emitter->plan->machine.has_mask_registers;
}

static LLVMValueRef build(WideEmitter *emitter, LLVMValueRef source, LLVMValueRef *operands,
                          guint chunk) {
  Emitter *ir = emitter->ir;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(source);
  gboolean is_varying = !wide_plan_shape(emitter->plan, source)->span;
  if (is_division(opcode))
    return wide_divide(emitter, source, operands, chunk);
  if (opcode == LLVMZExt && !is_varying && LLVMGetNNeg(source))
    return extend_group(emitter, source, wide_first_lane(emitter, chunk));
  if (is_varying && extends_mask(emitter, source))
    return opcode == LLVMZExt ? LLVMBuildNeg(ir->builder, operands[0], "") : operands[0];
  if (LLVMIsACastInst(source))
    return LLVMBuildCast(
        ir->builder, opcode, operands[0],
        is_varying ? LLVMVectorType(LLVMTypeOf(source), emitter->chunk) : LLVMTypeOf(source), "");
  switch (opcode) {
  case LLVMICmp:
    return emit_icmp(ir, LLVMGetICmpPredicate(source), operands[0], operands[1]);
  case LLVMFCmp:
    return emit_fcmp(ir, LLVMGetFCmpPredicate(source), operands[0], operands[1]);
  case LLVMFNeg:
    return LLVMBuildFNeg(ir->builder, operands[0], "");
  case LLVMGetElementPtr:
    return emit_index(ir, operands[0], operands[1], wide_index_scale(source));
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
    return shift(emitter, source, operands);
  default:
    return emit_op(ir,
                   opcode == LLVMOr && !is_varying && LLVMGetIsDisjoint(source) &&
                           LLVMTypeOf(source) != ir->i1
                       ? LLVMAdd
                       : opcode,
                   operands[0], operands[1]);
  }
}

static gboolean is_logic(LLVMValueRef source) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(source);
  return opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor;
}

static gboolean is_uniform_throughout(const WideEmitter *emitter, LLVMValueRef source) {
  gboolean is_uniform = TRUE;
  for (int i = 0; i < LLVMGetNumOperands(source); i++)
    is_uniform &= wide_plan_is_uniform(emitter->plan, LLVMGetOperand(source, i));
  return is_uniform;
}

void wide_emit_arithmetic(WideEmitter *emitter, LLVMValueRef source) {
  Emitter *ir = emitter->ir;
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  WideVector *result = wide_define(emitter, source);
  // Logical operations work directly on the machine's masks. All others need vectors of i1.
  gboolean converts = !shape->span && !is_logic(source) && !extends_mask(emitter, source);
  gboolean keeps_flags = LLVMIsABinaryOperator(source) && is_uniform_throughout(emitter, source);
  for (guint chunk = 0; chunk < emitter->chunks; chunk += wide_stride(emitter, shape)) {
    LLVMValueRef operands[2] = {0};
    for (int i = 0; i < LLVMGetNumOperands(source); i++) {
      operands[i] = wide_entry(emitter, LLVMGetOperand(source, i), 0, chunk, shape);
      if (converts && LLVMTypeOf(LLVMGetOperand(source, i)) == ir->i1)
        operands[i] = wide_to_booleans(emitter, operands[i]);
    }
    LLVMValueRef value =
        keeps_flags && !(LLVMIsConstant(operands[0]) && LLVMIsConstant(operands[1]))
            ? emit_copy(ir, source, operands)
            : build(emitter, source, operands, chunk);
    result->chunks[chunk] =
        converts && LLVMTypeOf(source) == ir->i1 ? wide_to_mask(emitter, value) : value;
  }
}
