// A GPU hides the latency of memory behind other warps. Here one gang runs to its next barrier
// before any other starts, so a kernel's accesses come as short runs far apart, which the
// processor's own prefetcher does not follow. This asks early for what the same access will need in
// a later round of its loop, or in a later block. Being only a hint, the estimate may be rough.
#include "device/simt/wide/emit.h"

enum { LINE = 64, DEEPEST = 12, ROUNDS_AHEAD = 4, THREADS_AHEAD = 256, MOST_LINES = 8 };

// Which way to look: along a loop, or, with none, along the grid.
typedef struct {
  const WideEmitter *emitter;
  const IrLoop *loop;
  gint64 distance;
} Outlook;

static LLVMValueRef first_lane(const WideEmitter *emitter, LLVMValueRef source) {
  Emitter *ir = emitter->ir;
  if (!wide_plan_shape(emitter->plan, source)->span)
    return emit_i64(ir, 0);
  return LLVMBuildIntCast2(ir->builder, wide_uniform(emitter, source), ir->i64, TRUE, "");
}

static LLVMValueRef times(const WideEmitter *emitter, LLVMValueRef first, LLVMValueRef second) {
  return LLVMIsNull(first) ? first : emit_op(emitter->ir, LLVMMul, first, second);
}

static LLVMValueRef plus(const WideEmitter *emitter, LLVMValueRef first, LLVMValueRef second) {
  return LLVMIsNull(first)    ? second
         : LLVMIsNull(second) ? first
                              : emit_op(emitter->ir, LLVMAdd, first, second);
}

static LLVMValueRef incoming(LLVMValueRef phi, const IrLoop *loop, gboolean is_from_latch) {
  return LLVMGetIncomingValue(phi, (LLVMGetIncomingBlock(phi, 1) == loop->latch->basic) ==
                                       is_from_latch);
}

// What a header's phi goes up by in every round, or NULL.
static LLVMValueRef step_of(const IrGraph *graph, const IrLoop *loop, LLVMValueRef phi) {
  LLVMValueRef next = incoming(phi, loop, TRUE);
  if (LLVMGetInstructionOpcode(next) != LLVMAdd && !LLVMIsAGetElementPtrInst(next))
    return NULL;
  guint side = LLVMGetOperand(next, 0) == phi;
  LLVMValueRef step = LLVMGetOperand(next, side);
  if (LLVMGetOperand(next, !side) != phi || (LLVMIsAGetElementPtrInst(next) && !side) ||
      ir_loop_defines(graph, loop, step))
    return NULL;
  return step;
}

static LLVMValueRef change_of(const Outlook *outlook, LLVMValueRef source, guint depth);

static LLVMValueRef change_of_phi(const Outlook *outlook, LLVMValueRef phi, guint depth) {
  const WideEmitter *emitter = outlook->emitter;
  const IrBlock *block = ir_graph_block_of(emitter->plan->graph, phi);
  LLVMValueRef step = block->loop && block->loop->header == block
                          ? step_of(emitter->plan->graph, block->loop, phi)
                          : NULL;
  if (!step)
    return emit_i64(emitter->ir, 0);
  if (block->loop != outlook->loop)
    return change_of(outlook, incoming(phi, block->loop, FALSE), depth);
  LLVMValueRef next = incoming(phi, block->loop, TRUE);
  gint64 scale = LLVMIsAGetElementPtrInst(next) ? wide_index_scale(next) : 1;
  return times(emitter, first_lane(emitter, step),
               emit_i64(emitter->ir, scale * outlook->distance));
}

static LLVMValueRef change_of_product(const Outlook *outlook, LLVMValueRef source, guint depth) {
  LLVMValueRef sum = emit_i64(outlook->emitter->ir, 0);
  for (guint side = 0; side < 2; side++) {
    LLVMValueRef change = change_of(outlook, LLVMGetOperand(source, side), depth);
    if (!LLVMIsNull(change))
      sum = plus(outlook->emitter, sum,
                 times(outlook->emitter, change,
                       first_lane(outlook->emitter, LLVMGetOperand(source, !side))));
  }
  return sum;
}

// By how much the value will have grown, as an i64.
static LLVMValueRef change_of(const Outlook *outlook, LLVMValueRef source, guint depth) {
  const WideEmitter *emitter = outlook->emitter;
  Emitter *ir = emitter->ir;
  if (simt_operation(source) == SIMT_BLOCK_X && !outlook->loop)
    return emit_i64(ir, outlook->distance);
  switch (depth-- ? LLVMGetInstructionOpcode(source) : LLVMUnreachable) {
  case LLVMPHI:
    return change_of_phi(outlook, source, depth);
  case LLVMMul:
    return change_of_product(outlook, source, depth);
  case LLVMAdd:
  case LLVMOr:
  case LLVMGetElementPtr: {
    gint64 scale = LLVMIsAGetElementPtrInst(source) ? wide_index_scale(source) : 1;
    LLVMValueRef first = change_of(outlook, LLVMGetOperand(source, 0), depth);
    return plus(
        emitter, first,
        times(emitter, change_of(outlook, LLVMGetOperand(source, 1), depth), emit_i64(ir, scale)));
  }
  case LLVMShl: {
    LLVMValueRef amount = LLVMGetOperand(source, 1);
    guint64 factor = LLVMIsAConstantInt(amount)
                         ? G_GUINT64_CONSTANT(1) << LLVMConstIntGetZExtValue(amount) % 64
                         : 0;
    return times(emitter, change_of(outlook, LLVMGetOperand(source, 0), depth),
                 emit_i64(ir, (gint64)factor));
  }
  case LLVMSub:
  case LLVMSExt:
  case LLVMZExt:
  case LLVMTrunc:
  case LLVMFreeze:
    return change_of(outlook, LLVMGetOperand(source, 0), depth);
  default:
    return emit_i64(ir, 0);
  }
}

static gboolean has_barrier(const IrGraph *graph, const IrLoop *loop) {
  IR_GRAPH_EACH_INSTRUCTION_IN (instruction, graph, loop->header->order, loop->header->end)
    if (simt_is_barrier(simt_operation(instruction)))
      return TRUE;
  return FALSE;
}

// A loop that deals its rounds out among the threads streams through memory. One that every thread
// runs in full mostly reads what others have just read, and a hint would only cost it time.
static gboolean choose_outlook(const IrBlock *block, Outlook *outlook) {
  const WidePlan *plan = outlook->emitter->plan;
  outlook->distance = (THREADS_AHEAD + plan->threads - 1) / plan->threads;
  for (const IrLoop *loop = block->loop; loop; loop = loop->parent) {
    if (has_barrier(plan->graph, loop)) {
      *outlook = (Outlook){outlook->emitter, loop, 1};
      return TRUE;
    }
    LLVMValueRef step = NULL;
    IR_EACH_PHI (phi, loop->header)
      if (!step && wide_plan_shape(plan, phi)->span &&
          (!wide_plan_is_uniform(plan, phi) || LLVMIsAInstruction(incoming(phi, loop, FALSE))))
        step = step_of(plan->graph, loop, phi);
    if (!step)
      return FALSE;
    if (!LLVMIsConstant(step)) {
      *outlook = (Outlook){outlook->emitter, loop, ROUNDS_AHEAD};
      return TRUE;
    }
  }
  return TRUE;
}

// Whether each block just carries on where the last one ended, which the processor does follow.
static gboolean is_one_stream(const Outlook *outlook, const WideShape *shape, LLVMValueRef change) {
  const WidePlan *plan = outlook->emitter->plan;
  return !outlook->loop && plan->row == plan->threads && LLVMIsAConstantInt(change) &&
         LLVMConstIntGetSExtValue(change) ==
             (shape->lanes[1] - shape->lanes[0]) * plan->threads * outlook->distance;
}

void wide_emit_prefetch(const WideEmitter *emitter, LLVMValueRef access) {
  Emitter *ir = emitter->ir;
  const WidePlan *plan = emitter->plan;
  LLVMValueRef address = LLVMGetOperand(access, ir_address_operand(access));
  const WideShape *shape = wide_plan_shape(plan, address);
  Outlook outlook = {emitter};
  if (plan->is_quick || !shape->span || emitter->mask.is_partial ||
      cpu_is_private_pointer(address) ||
      !choose_outlook(ir_graph_block_of(plan->graph, access), &outlook))
    return;
  guint lanes[MOST_LINES] = {0}, count = 1;
  for (guint lane = 1; lane < plan->widths.gang; lane++) {
    guint64 step = (guint64)shape->lanes[lane] - (guint64)shape->lanes[lanes[count - 1]];
    if (lane % shape->span && step + LINE - 1 < 2 * LINE - 1)
      continue;
    if (count == MOST_LINES)
      return;
    lanes[count++] = lane;
  }
  LLVMValueRef change = change_of(&outlook, address, DEEPEST);
  if (LLVMIsNull(change) || is_one_stream(&outlook, shape, change))
    return;
  for (guint i = 0; i < count; i++) {
    // A read, to be kept in every level of the cache, of data.
    LLVMValueRef arguments[] = {emit_index(ir, wide_lane(emitter, address, 0, lanes[i]), change, 1),
                                emit_i32(ir, 0), emit_i32(ir, 3), emit_i32(ir, 1)};
    emit_intrinsic_call(ir, "llvm.prefetch", arguments);
  }
}
