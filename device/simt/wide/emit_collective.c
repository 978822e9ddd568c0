// Barriers and warp collectives. The checks have shown that every member that will ever come to a
// warp collective is running when the gang does, so each is plain work on the gang's vectors.
#include "device/simt/wide/emit.h"

static LLVMValueRef running_where(const WideEmitter *emitter, LLVMValueRef predicate,
                                  gboolean is_true) {
  WideVector lanes = wide_vector(emitter, predicate, 0);
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef own =
        is_true ? lanes.chunks[chunk] : LLVMBuildNot(emitter->ir->builder, lanes.chunks[chunk], "");
    lanes.chunks[chunk] = emit_op(emitter->ir, LLVMAnd, own, emitter->mask.lanes.chunks[chunk]);
  }
  return wide_bits(emitter, lanes.chunks, emitter->chunks);
}

// The edge from stop to resume is only a stand-in, which lets values flow until pauses.c cuts it.
static void pause_gang(WideEmitter *emitter) {
  Emitter *ir = emitter->ir;
  WideSchedule *schedule = &emitter->schedule;
  emit_store_unaligned(ir, emit_i32(ir, schedule->pauses->len), schedule->state);
  emit_store_unaligned(ir, emit_i32(ir, TRUE), schedule->waiting);
  WidePause pause = {LLVMGetInsertBlock(ir->builder), emit_block(ir)};
  g_array_append_val(schedule->pauses, pause);
  emit_fall_into(ir, pause.resume);
}

// Pauses until no gang has stopped with a greater urgency.
static void pause_in_turn(WideEmitter *emitter, guint32 urgency) {
  Emitter *ir = emitter->ir;
  const WideSchedule *schedule = &emitter->schedule;
  LLVMValueRef own = emit_i32(ir, urgency);
  LLVMBasicBlockRef again = emit_loop(ir);
  emit_store_unaligned(
      ir, emit_pick(ir, LLVMIntUGT, own, emit_load_unaligned(ir, ir->i32, schedule->tally)),
      schedule->tally);
  pause_gang(emitter);
  emit_end_loop(ir, again,
                emit_icmp(ir, LLVMIntUGT, emit_load_unaligned(ir, ir->i32, schedule->total), own));
}

// The earlier a marker is in the program, the more urgent it is.
void wide_emit_marker(WideEmitter *emitter, LLVMValueRef source) {
  const WidePlan *plan = emitter->plan;
  if (!wide_plan_waits_at(plan, source))
    return;
  guint32 urgency = G_MAXINT32;
  IR_GRAPH_EACH_INSTRUCTION (instruction, plan->graph) {
    if (instruction == source)
      pause_in_turn(emitter, urgency);
    urgency--;
  }
}

void wide_emit_barrier(WideEmitter *emitter, LLVMValueRef source) {
  Emitter *ir = emitter->ir;
  const WideSchedule *schedule = &emitter->schedule;
  SimtOperation operation = simt_operation(source);
  if (operation == SIMT_BARRIER) {
    if (emitter->plan->has_barriers && emitter->plan->waits_at_markers)
      pause_in_turn(emitter, 0);
    else if (emitter->plan->has_barriers)
      pause_gang(emitter);
    return;
  }
  LLVMValueRef count =
      emit_intrinsic_call(ir, "llvm.ctpop",
                          (LLVMValueRef[]){running_where(emitter, LLVMGetOperand(source, 0),
                                                         operation != SIMT_BARRIER_ALL)});
  if (emitter->plan->has_barriers) {
    count = emit_op(ir, LLVMAdd, emit_load_unaligned(ir, ir->i32, schedule->tally), count);
    emit_store_unaligned(ir, count, schedule->tally);
    pause_gang(emitter);
    count = emit_load_unaligned(ir, ir->i32, schedule->total);
  }
  wide_define(emitter, source)->chunks[0] = operation == SIMT_BARRIER_COUNT ? count
                                            : operation == SIMT_BARRIER_ALL
                                                ? LLVMBuildIsNull(ir->builder, count, "")
                                                : LLVMBuildIsNotNull(ir->builder, count, "");
}

static gboolean read_constants(const WideEmitter *emitter, LLVMValueRef vector, guint *values) {
  for (guint lane = 0; lane < emitter->chunk; lane++) {
    LLVMValueRef element = LLVMIsConstant(vector) ? LLVMGetAggregateElement(vector, lane) : NULL;
    if (!element || !LLVMIsAConstantInt(element))
      return FALSE;
    values[lane] = LLVMConstIntGetZExtValue(element);
  }
  return TRUE;
}

static LLVMValueRef permute(const WideEmitter *emitter, const WideVector *vector,
                            const guint *from) {
  LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(vector->chunks[0]));
  WIDE_EACH_CHUNK (chunk, emitter) {
    guint picks[SIMT_WARP_SIZE] = {0};
    gboolean is_needed = FALSE;
    for (guint lane = 0; lane < emitter->chunk; lane++) {
      gboolean is_here = from[lane] / emitter->chunk == chunk;
      picks[lane] = is_here ? emitter->chunk + from[lane] % emitter->chunk : lane;
      is_needed |= is_here;
    }
    if (is_needed)
      result = emit_shuffle(emitter->ir, result, vector->chunks[chunk], picks, emitter->chunk);
  }
  return result;
}

static LLVMValueRef gather_lanes(const WideEmitter *emitter, const WideLanes *lanes,
                                 LLVMValueRef from) {
  Emitter *ir = emitter->ir;
  LLVMValueRef addresses = emit_index(ir, lanes->buffer, from, sizeof(guint32));
  LLVMValueRef all = LLVMConstAllOnes(LLVMVectorType(ir->i1, emitter->chunk));
  return emit_call(ir,
                   emit_intrinsic(ir, "llvm.masked.gather",
                                  (LLVMTypeRef[]){LLVMTypeOf(from), LLVMTypeOf(addresses)}, 2),
                   (LLVMValueRef[]){addresses, all, LLVMConstNull(LLVMTypeOf(from))});
}

// The value where the lane is one of the members, and else 0. For scalars or vectors.
static LLVMValueRef if_member(const WideEmitter *emitter, LLVMValueRef members, LLVMValueRef lane,
                              LLVMValueRef value) {
  Emitter *ir = emitter->ir;
  if (members == LLVMConstAllOnes(LLVMTypeOf(members)))
    return value;
  LLVMValueRef one = LLVMConstNeg(LLVMConstAllOnes(LLVMTypeOf(members)));
  LLVMValueRef bit = emit_op(ir, LLVMAnd, emit_op(ir, LLVMLShr, members, lane), one);
  return emit_op(ir, LLVMAnd, value, LLVMBuildNeg(ir->builder, bit, ""));
}

static WideVector shuffle(WideEmitter *emitter, LLVMValueRef source) {
  Emitter *ir = emitter->ir;
  LLVMValueRef members = LLVMGetOperand(source, 0), from = LLVMGetOperand(source, 2);
  LLVMValueRef last = emit_i32(ir, SIMT_WARP_SIZE - 1);
  WideVector values = wide_vector(emitter, LLVMGetOperand(source, 1), 0), result = {0};
  WIDE_EACH_CHUNK (chunk, emitter)
    values.chunks[chunk] = wide_blend(emitter, emitter->mask.lanes.chunks[chunk],
                                      values.chunks[chunk], wide_series(emitter, ir->i32, 0, 0));
  if (wide_plan_is_uniform(emitter->plan, source)) {
    WideLanes lanes = wide_lanes_of_vector(emitter, &values, ir->i32);
    LLVMValueRef lane = emit_op(ir, LLVMAnd, wide_uniform(emitter, from), last);
    return (WideVector){{if_member(emitter, wide_uniform(emitter, members), lane,
                                   wide_lanes_get(emitter, &lanes, lane))}};
  }
  WideLanes lanes = {0};
  WIDE_EACH_CHUNK (chunk, emitter) {
    // An idle lane's source is read too, so it must be a real lane.
    LLVMValueRef sources = wide_chunk(emitter, from, 0, chunk);
    sources = LLVMIsConstant(sources) ? sources : LLVMBuildFreeze(ir->builder, sources, "");
    sources = emit_op(ir, LLVMAnd, sources, wide_splat(emitter, last));
    guint constants[SIMT_WARP_SIZE] = {0};
    gboolean is_constant = read_constants(emitter, sources, constants);
    if (!is_constant && !lanes.buffer)
      lanes = wide_lanes_of_vector(emitter, &values, ir->i32);
    LLVMValueRef found =
        is_constant ? permute(emitter, &values, constants) : gather_lanes(emitter, &lanes, sources);
    result.chunks[chunk] =
        if_member(emitter, wide_chunk(emitter, members, 0, chunk), sources, found);
  }
  return result;
}

static WideVector ballot(const WideEmitter *emitter, LLVMValueRef source) {
  LLVMValueRef members = LLVMGetOperand(source, 0);
  LLVMValueRef bits = running_where(emitter, LLVMGetOperand(source, 1), TRUE);
  if (wide_plan_is_uniform(emitter->plan, source))
    return (WideVector){{emit_op(emitter->ir, LLVMAnd, bits, wide_uniform(emitter, members))}};
  WideVector result = wide_vector(emitter, members, 0);
  WIDE_EACH_CHUNK (chunk, emitter)
    result.chunks[chunk] =
        emit_op(emitter->ir, LLVMAnd, result.chunks[chunk], wide_splat(emitter, bits));
  return result;
}

// A match or a reduction.
typedef struct {
  SimtOperation operation;
  WideVector vector;
  WideLanes members, values, results;
} Survey;

static LLVMValueRef reduce_among(const WideEmitter *emitter, const Survey *survey,
                                 const WideVector *mask) {
  static const LLVMAtomicRMWBinOp operations[] = {
      [SIMT_REDUCE_ADD] = LLVMAtomicRMWBinOpAdd,   [SIMT_REDUCE_MIN] = LLVMAtomicRMWBinOpMin,
      [SIMT_REDUCE_MAX] = LLVMAtomicRMWBinOpMax,   [SIMT_REDUCE_UMIN] = LLVMAtomicRMWBinOpUMin,
      [SIMT_REDUCE_UMAX] = LLVMAtomicRMWBinOpUMax, [SIMT_REDUCE_AND] = LLVMAtomicRMWBinOpAnd,
      [SIMT_REDUCE_OR] = LLVMAtomicRMWBinOpOr,     [SIMT_REDUCE_XOR] = LLVMAtomicRMWBinOpXor};
  return wide_reduce(emitter, operations[survey->operation], &survey->vector, mask);
}

static void survey_for_lane(WideEmitter *emitter, LLVMValueRef lane, void *data) {
  const Survey *survey = data;
  Emitter *ir = emitter->ir;
  LLVMValueRef members = emit_op(ir, LLVMAnd, wide_lanes_get(emitter, &survey->members, lane),
                                 wide_running_bits(emitter));
  if (survey->operation != SIMT_MATCH) {
    WideVector mask = wide_mask_of_bits(emitter, members);
    wide_lanes_set(emitter, &survey->results, lane, reduce_among(emitter, survey, &mask));
    return;
  }
  LLVMValueRef own = wide_splat(emitter, wide_lanes_get(emitter, &survey->values, lane));
  WideVector equal = {0};
  WIDE_EACH_CHUNK (chunk, emitter)
    equal.chunks[chunk] =
        wide_to_mask(emitter, emit_icmp(ir, LLVMIntEQ, survey->vector.chunks[chunk], own));
  wide_lanes_set(emitter, &survey->results, lane,
                 emit_op(ir, LLVMAnd, wide_bits(emitter, equal.chunks, emitter->chunks), members));
}

static WideVector survey_lanes(WideEmitter *emitter, LLVMValueRef source) {
  Survey survey = {simt_operation(source), wide_vector(emitter, LLVMGetOperand(source, 1), 0)};
  if (wide_plan_is_uniform(emitter->plan, source))
    return (WideVector){{reduce_among(emitter, &survey, &emitter->mask.lanes)}};
  survey.members = wide_lanes_of(emitter, LLVMGetOperand(source, 0), 0);
  if (survey.operation == SIMT_MATCH)
    survey.values = wide_lanes_of(emitter, LLVMGetOperand(source, 1), 0);
  survey.results = wide_lanes_new(emitter, emitter->ir->i32);
  wide_each_lane(emitter, FALSE, survey_for_lane, &survey);
  return wide_lanes_to_vector(emitter, &survey.results);
}

void wide_emit_collective(WideEmitter *emitter, LLVMValueRef source) {
  SimtOperation operation = simt_operation(source);
  if (operation == SIMT_WARP_SYNC)
    return;
  WideVector result = operation == SIMT_ACTIVE_MASK ? (WideVector){{wide_running_bits(emitter)}}
                      : operation == SIMT_SHUFFLE   ? shuffle(emitter, source)
                      : operation == SIMT_BALLOT    ? ballot(emitter, source)
                                                    : survey_lanes(emitter, source);
  *wide_define(emitter, source) = result;
}
