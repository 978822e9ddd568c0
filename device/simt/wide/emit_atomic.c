// Atomics. One worker runs a whole block, so those on shared memory need no lock. Where the whole
// gang uses one address, the lanes are applied in order to a private copy, and memory sees a single
// atomic.
#include "device/simt/wide/emit.h"

static LLVMValueRef combine_floats(const WideEmitter *emitter, const char *name, LLVMValueRef first,
                                   LLVMValueRef second) {
  return wide_intrinsic(emitter, name, (LLVMTypeRef[]){LLVMTypeOf(first), NULL},
                        (LLVMValueRef[]){first, second}, 2);
}

static LLVMValueRef count_around(const WideEmitter *emitter, gboolean is_up, LLVMValueRef old,
                                 LLVMValueRef limit) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef one = LLVMConstInt(LLVMTypeOf(old), 1, FALSE);
  if (is_up)
    return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntUGE, old, limit, ""),
                           LLVMConstNull(LLVMTypeOf(old)), LLVMBuildAdd(builder, old, one, ""), "");
  return wide_pick(emitter, LLVMIntULT, LLVMBuildSub(builder, old, one, ""), limit);
}

LLVMValueRef wide_combine(const WideEmitter *emitter, LLVMAtomicRMWBinOp operation,
                          LLVMValueRef first, LLVMValueRef second) {
  switch (operation) {
#define BINARY(name, opcode)                                                                       \
  case LLVMAtomicRMWBinOp##name:                                                                   \
    return LLVMBuildBinOp(emitter->builder, opcode, first, second, "");
#define PICK(name, test)                                                                           \
  case LLVMAtomicRMWBinOp##name:                                                                   \
    return wide_pick(emitter, test, first, second);
    BINARY(Add, LLVMAdd)
    BINARY(Sub, LLVMSub)
    BINARY(And, LLVMAnd)
    BINARY(Or, LLVMOr)
    BINARY(Xor, LLVMXor)
    BINARY(FAdd, LLVMFAdd)
    BINARY(FSub, LLVMFSub)
    PICK(Max, LLVMIntSGT)
    PICK(Min, LLVMIntSLT)
    PICK(UMax, LLVMIntUGT)
    PICK(UMin, LLVMIntULT)
  case LLVMAtomicRMWBinOpFMax:
    return combine_floats(emitter, "llvm.maxnum", first, second);
  case LLVMAtomicRMWBinOpFMin:
    return combine_floats(emitter, "llvm.minnum", first, second);
  case LLVMAtomicRMWBinOpUIncWrap:
  case LLVMAtomicRMWBinOpUDecWrap:
    return count_around(emitter, operation == LLVMAtomicRMWBinOpUIncWrap, first, second);
  case LLVMAtomicRMWBinOpXchg:
    return second;
  default:
    return NULL;
  }
}

// The associative operations: how LLVM reduces a vector by each, and the value that changes
// nothing.
static const struct {
  const char *intrinsic;
  gint64 identity; // In the top bits.
} reductions[LLVMAtomicRMWBinOpUMin + 1] = {
    [LLVMAtomicRMWBinOpAdd] = {"llvm.vector.reduce.add", 0},
    [LLVMAtomicRMWBinOpAnd] = {"llvm.vector.reduce.and", -1},
    [LLVMAtomicRMWBinOpOr] = {"llvm.vector.reduce.or", 0},
    [LLVMAtomicRMWBinOpXor] = {"llvm.vector.reduce.xor", 0},
    [LLVMAtomicRMWBinOpMax] = {"llvm.vector.reduce.smax", G_MININT64},
    [LLVMAtomicRMWBinOpMin] = {"llvm.vector.reduce.smin", G_MAXINT64},
    [LLVMAtomicRMWBinOpUMax] = {"llvm.vector.reduce.umax", 0},
    [LLVMAtomicRMWBinOpUMin] = {"llvm.vector.reduce.umin", -1},
};

LLVMValueRef wide_reduce(const WideEmitter *emitter, LLVMAtomicRMWBinOp operation,
                         const WideVector *vector, const WideVector *mask) {
  LLVMTypeRef type = LLVMTypeOf(vector->chunks[0]), element = LLVMGetElementType(type);
  gint64 identity = reductions[operation].identity >> (64 - LLVMGetIntTypeWidth(element));
  LLVMValueRef all = NULL;
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef own = wide_blend(emitter, mask->chunks[chunk], vector->chunks[chunk],
                                  wide_series(emitter, element, identity, 0));
    all = all ? wide_combine(emitter, operation, all, own) : own;
  }
  return wide_intrinsic(emitter, reductions[operation].intrinsic, (LLVMTypeRef[]){type, NULL}, &all,
                        1);
}

static gboolean can_combine(LLVMAtomicRMWBinOp operation) {
  return operation != LLVMAtomicRMWBinOpNand && operation <= LLVMAtomicRMWBinOpUDecWrap;
}

static LLVMValueRef update_unlocked(WideEmitter *emitter, LLVMValueRef source,
                                    LLVMValueRef *operands) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMValueRef old = wide_load(emitter, LLVMTypeOf(operands[1]), operands[0]);
  if (LLVMIsAAtomicRMWInst(source)) {
    wide_store(emitter, wide_combine(emitter, LLVMGetAtomicRMWBinOp(source), old, operands[1]),
               operands[0]);
    return old;
  }
  LLVMValueRef is_equal = LLVMBuildICmp(builder, LLVMIntEQ, old, operands[1], "");
  wide_store(emitter, LLVMBuildSelect(builder, is_equal, operands[2], old, ""), operands[0]);
  LLVMValueRef pair = LLVMBuildInsertValue(builder, LLVMGetPoison(LLVMTypeOf(source)), old, 0, "");
  return LLVMBuildInsertValue(builder, pair, is_equal, 1, "");
}

// The lanes' updates of one variable.
typedef struct {
  LLVMValueRef source, variable;
  WideLanes operands, results;
} Serial;

static void update_variable(WideEmitter *emitter, LLVMValueRef lane, void *data) {
  const Serial *serial = data;
  LLVMValueRef operands[] = {serial->variable, wide_lanes_get(emitter, &serial->operands, lane),
                             NULL};
  LLVMValueRef old = update_unlocked(emitter, serial->source, operands);
  if (LLVMGetFirstUse(serial->source))
    wide_lanes_set(emitter, &serial->results, lane, old);
}

// Returns the value that the lanes leave.
static LLVMValueRef update_serially(WideEmitter *emitter, Serial *serial, LLVMValueRef start) {
  wide_store(emitter, start, serial->variable);
  wide_each_lane(emitter, TRUE, update_variable, serial);
  return wide_load(emitter, LLVMTypeOf(start), serial->variable);
}

static WideVector add_together(WideEmitter *emitter, Serial *serial, LLVMValueRef address) {
  LLVMValueRef sum = update_serially(emitter, serial, LLVMConstNull(LLVMTypeOf(serial->source)));
  LLVMValueRef old = wide_copy(emitter, serial->source, (LLVMValueRef[]){address, sum});
  WideVector results = wide_lanes_to_vector(emitter, &serial->results);
  WIDE_EACH_CHUNK (chunk, emitter)
    results.chunks[chunk] =
        LLVMBuildAdd(emitter->builder, results.chunks[chunk], wide_splat(emitter, old), "");
  return results;
}

static WideVector swap_together(WideEmitter *emitter, Serial *serial, LLVMValueRef address) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef type = LLVMTypeOf(serial->source);
  LLVMTypeRef bits = LLVMIntTypeInContext(emitter->plan->context,
                                          LLVMSizeOfTypeInBits(emitter->plan->layout, type));
  LLVMBasicBlockRef again = wide_new_block(emitter);
  wide_fall_into(emitter, again);
  LLVMValueRef old = LLVMBuildLoad2(builder, bits, address, "");
  LLVMSetOrdering(old, LLVMAtomicOrderingMonotonic);
  LLVMValueRef updated = update_serially(emitter, serial, LLVMBuildBitCast(builder, old, type, ""));
  LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(
      builder, address, old, LLVMBuildBitCast(builder, updated, bits, ""),
      LLVMAtomicOrderingSequentiallyConsistent, LLVMAtomicOrderingSequentiallyConsistent, FALSE);
  wide_jump(emitter, LLVMBuildNot(builder, wide_extract(emitter, outcome, 1), ""), again);
  return wide_lanes_to_vector(emitter, &serial->results);
}

static gboolean update_one_address(WideEmitter *emitter, LLVMValueRef source, gboolean is_private,
                                   WideVector *result) {
  LLVMTypeRef type = LLVMTypeOf(source);
  LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(source);
  LLVMValueRef address = wide_uniform(emitter, LLVMGetOperand(source, 0));
  if (type == emitter->pointer || LLVMSizeOfTypeInBits(emitter->plan->layout, type) > 64)
    return FALSE;
  if (!LLVMGetFirstUse(source) && operation < G_N_ELEMENTS(reductions) &&
      reductions[operation].intrinsic) {
    WideVector operands = wide_vector(emitter, LLVMGetOperand(source, 1), 0);
    LLVMValueRef all = wide_reduce(emitter, operation, &operands, &emitter->mask.lanes);
    (is_private ? update_unlocked : wide_copy)(emitter, source,
                                               (LLVMValueRef[]){address, all, NULL});
    return TRUE;
  }
  if (is_private)
    return FALSE;
  Serial serial = {source, wide_variable(emitter, type),
                   wide_lanes_of(emitter, LLVMGetOperand(source, 1), 0),
                   wide_lanes_new(emitter, type)};
  *result = (operation == LLVMAtomicRMWBinOpAdd ? add_together : swap_together)(emitter, &serial,
                                                                                address);
  return TRUE;
}

void wide_emit_atomic(WideEmitter *emitter, LLVMValueRef source) {
  LLVMValueRef address = LLVMGetOperand(source, 0);
  WideVector *result = wide_define(emitter, source);
  gboolean is_update = LLVMIsAAtomicRMWInst(source) != NULL;
  gboolean is_known = !is_update || can_combine(LLVMGetAtomicRMWBinOp(source));
  gboolean is_private = is_known && cpu_is_private_pointer(address);
  if (is_update && is_known && wide_plan_is_uniform(emitter->plan, address) &&
      update_one_address(emitter, source, is_private, result))
    return;
  wide_emit_by_lane(emitter, source, is_private ? update_unlocked : wide_copy, result);
}
