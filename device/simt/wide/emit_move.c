// Emits the instructions that only move components: selects, bitcasts, and those that extract from
// or insert into a short vector or a structure. Each component is a separate value in the vector
// code, so most of these need no instruction.
#include "device/simt/wide/emit.h"

// Where a component of the result comes from.
typedef struct {
  LLVMValueRef source;
  guint component;
} Origin;

static guint position_of(LLVMValueRef source) {
  if (LLVMIsAExtractValueInst(source) || LLVMIsAInsertValueInst(source))
    return LLVMGetIndices(source)[0];
  guint64 index = LLVMConstIntGetZExtValue(LLVMGetOperand(source, LLVMGetNumOperands(source) - 1));
  return MIN(index, wide_component_count(LLVMTypeOf(LLVMGetOperand(source, 0))) - 1);
}

static Origin origin_of(LLVMValueRef source, guint component) {
  LLVMValueRef first = LLVMGetOperand(source, 0);
  switch (LLVMGetInstructionOpcode(source)) {
  case LLVMExtractElement:
  case LLVMExtractValue:
    return (Origin){.source = first, .component = position_of(source)};
  case LLVMShuffleVector: {
    guint count = wide_component_count(LLVMTypeOf(first));
    guint pick = MAX(LLVMGetMaskValue(source, component), 0);
    return (Origin){.source = LLVMGetOperand(source, pick / count), .component = pick % count};
  }
  case LLVMFreeze:
    return (Origin){.source = first, .component = component};
  default:
    return component == position_of(source)
               ? (Origin){.source = LLVMGetOperand(source, 1), .component = 0}
               : (Origin){.source = first, .component = component};
  }
}

typedef struct {
  const WideEmitter *emitter;
  LLVMValueRef source;
  const WideShape *shape;
  guint chunk;
} Move;

static LLVMValueRef take(const Move *move, LLVMValueRef source, guint component) {
  return wide_entry(move->emitter, source, component, move->chunk, move->shape);
}

static LLVMTypeRef entry_type(const Move *move, LLVMTypeRef scalar) {
  return move->shape->span ? scalar : LLVMVectorType(scalar, move->emitter->chunk);
}

static LLVMValueRef move_component(const Move *move, guint component) {
  Origin origin = origin_of(move->source, component);
  LLVMValueRef value = take(move, origin.source, origin.component);
  if (LLVMIsAFreezeInst(move->source) && (LLVMIsUndef(value) || !LLVMIsConstant(value)))
    return LLVMBuildFreeze(move->emitter->ir->builder, value, "");
  return value;
}

static LLVMValueRef select_component(const Move *move, guint component) {
  const WideEmitter *emitter = move->emitter;
  Emitter *ir = emitter->ir;
  LLVMValueRef condition = LLVMGetOperand(move->source, 0);
  LLVMValueRef yes = take(move, LLVMGetOperand(move->source, 1), component);
  LLVMValueRef no = take(move, LLVMGetOperand(move->source, 2), component);
  LLVMValueRef test = take(move, condition, 0);
  if (move->shape->span)
    return emit_select(ir, test, yes, no);
  // LLVM represents && and || as selects.
  if (LLVMTypeOf(move->source) == ir->i1 && LLVMIsNull(no))
    return emit_op(ir, LLVMAnd, test, yes);
  if (LLVMTypeOf(move->source) == ir->i1 && yes == LLVMConstAllOnes(LLVMTypeOf(yes)))
    return emit_op(ir, LLVMOr, test, no);
  return wide_blend(emitter, test, yes, no);
}

static LLVMValueRef shift_bits(const Move *move, LLVMOpcode opcode, LLVMValueRef value,
                               LLVMTypeRef scalar, guint amount) {
  LLVMValueRef constant = LLVMConstInt(scalar, amount, FALSE);
  if (!amount)
    return value;
  return emit_op(move->emitter->ir, opcode, value,
                 move->shape->span ? constant : wide_splat(move->emitter, constant));
}

// Builds one component of a bitcast's result from the operand's components that overlap it.
static LLVMValueRef bitcast_component(const Move *move, guint component) {
  const WideEmitter *emitter = move->emitter;
  Emitter *ir = emitter->ir;
  LLVMValueRef operand = LLVMGetOperand(move->source, 0);
  LLVMTypeRef from = wide_component_type(LLVMTypeOf(operand), 0);
  LLVMTypeRef to = wide_component_type(LLVMTypeOf(move->source), 0);
  guint from_width = LLVMSizeOfTypeInBits(emitter->plan->layout, from);
  guint to_width = LLVMSizeOfTypeInBits(emitter->plan->layout, to), start = component * to_width;
  LLVMTypeRef from_bits = emit_integer_type(ir, from_width);
  LLVMTypeRef to_bits = emit_integer_type(ir, to_width);
  LLVMValueRef all = NULL;
  for (guint i = start / from_width; i * from_width < start + to_width; i++) {
    LLVMValueRef piece = take(move, operand, i);
    if (from == ir->i1 && !move->shape->span)
      piece = wide_to_booleans(emitter, piece);
    piece = LLVMBuildBitCast(ir->builder, piece, entry_type(move, from_bits), "");
    piece = shift_bits(move, LLVMLShr, piece, from_bits, start - MIN(start, i * from_width));
    piece = LLVMBuildIntCast2(ir->builder, piece, entry_type(move, to_bits), FALSE, "");
    piece = shift_bits(move, LLVMShl, piece, to_bits, MAX(start, i * from_width) - start);
    all = all ? emit_op(ir, LLVMOr, all, piece) : piece;
  }
  all = LLVMBuildBitCast(ir->builder, all, entry_type(move, to), "");
  return to == ir->i1 && !move->shape->span ? wide_to_mask(emitter, all) : all;
}

gboolean wide_emit_move(WideEmitter *emitter, LLVMValueRef source) {
  LLVMValueRef (*make)(const Move *, guint) = move_component;
  switch (LLVMGetInstructionOpcode(source)) {
  case LLVMSelect:
    make = select_component;
    break;
  case LLVMBitCast:
    make = bitcast_component;
    break;
  case LLVMExtractElement:
  case LLVMExtractValue:
  case LLVMInsertElement:
  case LLVMInsertValue:
  case LLVMShuffleVector:
  case LLVMFreeze:
    break;
  default:
    return FALSE;
  }
  Move move = {.emitter = emitter,
               .source = source,
               .shape = wide_plan_shape(emitter->plan, source),
               .chunk = 0};
  WideVector *result = wide_define(emitter, source);
  for (; move.chunk < emitter->chunks; move.chunk += wide_stride(emitter, move.shape))
    for (guint i = 0; i < wide_component_count(LLVMTypeOf(source)); i++)
      result[i].chunks[move.chunk] = make(&move, i);
  return TRUE;
}
