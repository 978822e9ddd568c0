// Turns the thread's control flow into the gang's. Blocks are emitted in the graph's nested order,
// each inside the test that guards its parent, so a region that no lane enters is skipped whole.
// Uniform branches and loops stay real branches. A divergent branch only hands masks to its
// targets.
//
// Phis, masks and flags are variables here, which mem2reg turns back into SSA form. Where it pays,
// a region is emitted twice, once for the case that every lane is running.
#include "device/simt/wide/emit.h"

// In source instructions: the largest region that is emitted twice, and all of them together.
enum { LARGEST_COPY = 1500, ALL_COPIES = 3000 };

// How a block learns that it is to run.
typedef enum {
  ARRIVAL_CERTAIN, // Whenever its parent does.
  ARRIVAL_INLINE,  // It is one side of its parent's uniform branch.
  ARRIVAL_FLAG,    // With all of its parent's lanes or none.
  ARRIVAL_MASK,    // With any of them.
} Arrival;

typedef struct {
  Arrival arrival;
  GArray *slots; // Of its phis.
  LLVMValueRef flag;
  WideVector mask;   // Variables: the lanes that have arrived, or that go round a divergent loop.
  gboolean is_fresh; // No edge to it has been emitted since its parent began.
  // For a loop's header: where the next round begins, and the same with every lane running.
  LLVMBasicBlockRef round, full_round, after;
} Target;

typedef struct {
  WideEmitter *emitter;
  const IrGraph *graph;
  Target *targets; // By order.
  guint copies_left;
} Control;

#define EACH_CHILD(child, control, block)                                                          \
  for (const IrBlock *child = next_child(control, block, (block)->order + 1); child;               \
       child = next_child(control, block, child->end))

static const IrBlock *next_child(const Control *control, const IrBlock *block, guint order) {
  return order < block->end ? ir_graph_at(control->graph, order) : NULL;
}

static const WideFlow *flow_of(const Control *control, const IrBlock *block) {
  return wide_plan_flow(control->emitter->plan, block);
}

static gboolean is_divergent_loop(const Control *control, const IrLoop *loop) {
  return flow_of(control, loop->header)->heads_divergent_loop;
}

static void emit_region(Control *control, const IrBlock *block);

static LLVMValueRef read_variable(const WideEmitter *emitter, LLVMValueRef variable) {
  return wide_load(emitter, LLVMGetAllocatedType(variable), variable);
}

static WideVector read_mask(const Control *control, const IrBlock *block) {
  WideVector lanes = {0};
  WIDE_EACH_CHUNK (chunk, control->emitter)
    lanes.chunks[chunk] =
        read_variable(control->emitter, control->targets[block->order].mask.chunks[chunk]);
  return lanes;
}

static void write_mask(const Control *control, const IrBlock *block, const WideVector *lanes) {
  WIDE_EACH_CHUNK (chunk, control->emitter)
    wide_store(control->emitter, lanes->chunks[chunk],
               control->targets[block->order].mask.chunks[chunk]);
}

// One of the variables that hold a phi.
typedef struct {
  LLVMValueRef phi, variable;
  const WideShape *shape;
  guint component, chunk;
} Slot;

static GArray *slots_of(const Control *control, const IrBlock *block) {
  const WideEmitter *emitter = control->emitter;
  GArray *slots = g_array_new(FALSE, FALSE, sizeof(Slot));
  IR_EACH_PHI (phi, block) {
    const WideShape *shape = wide_plan_shape(emitter->plan, phi);
    guint count = shape->known == WIDE_ALL_KNOWN ? 0 : wide_component_count(LLVMTypeOf(phi));
    for (guint i = 0; i < count; i++)
      for (guint chunk = 0; chunk < emitter->chunks; chunk += wide_stride(emitter, shape)) {
        LLVMTypeRef type = wide_component_type(LLVMTypeOf(phi), i);
        Slot slot = {phi,
                     wide_variable(emitter, shape->span ? type : wide_chunk_type(emitter, type)),
                     shape, i, chunk};
        g_array_append_val(slots, slot);
      }
  }
  return slots;
}

#define EACH_SLOT(slot, control, block)                                                            \
  for (const Slot *slot = (Slot *)(control)->targets[(block)->order].slots->data,                  \
                  *slot##_end = slot + (control)->targets[(block)->order].slots->len;              \
       slot < slot##_end; slot++)

static LLVMValueRef incoming_value(LLVMValueRef phi, const IrBlock *from) {
  guint index = 0;
  while (LLVMGetIncomingBlock(phi, index) != from->basic)
    index++;
  return LLVMGetIncomingValue(phi, index);
}

// At a join, lanes that came earlier by another edge must keep their values.
static void write_phis(const Control *control, const IrBlock *from, const IrBlock *to,
                       const WideVector *lanes) {
  const WideEmitter *emitter = control->emitter;
  Target *target = &control->targets[to->order];
  gboolean blends = flow_of(control, to)->is_join && !(target->is_fresh && from->loop == to->loop);
  target->is_fresh = FALSE;
  EACH_SLOT (slot, control, to) {
    LLVMValueRef source = incoming_value(slot->phi, from);
    if (LLVMIsUndef(source))
      continue;
    LLVMValueRef value = wide_entry(emitter, source, slot->component, slot->chunk, slot->shape);
    if (blends)
      value = wide_blend(emitter, lanes->chunks[slot->chunk], value,
                         read_variable(emitter, slot->variable));
    wide_store(emitter, value, slot->variable);
  }
}

static void read_phis(const Control *control, const IrBlock *block) {
  WideVector *components = NULL;
  EACH_SLOT (slot, control, block) {
    if (!components || (slot->component == 0 && slot->chunk == 0))
      components = wide_define(control->emitter, slot->phi);
    components[slot->component].chunks[slot->chunk] =
        read_variable(control->emitter, slot->variable);
  }
}

// Nothing that an earlier round of an outer loop left in the variables may look alive.
static void expect_arrivals(const Control *control, const IrBlock *block) {
  const WideEmitter *emitter = control->emitter;
  Target *target = &control->targets[block->order];
  target->is_fresh = TRUE;
  EACH_SLOT (slot, control, block)
    wide_store(emitter, LLVMGetUndef(LLVMGetAllocatedType(slot->variable)), slot->variable);
  if (target->arrival == ARRIVAL_FLAG)
    wide_store(emitter, LLVMConstNull(emitter->bit), target->flag);
  WIDE_EACH_CHUNK (chunk, emitter)
    if (target->arrival == ARRIVAL_MASK)
      wide_store(emitter, LLVMConstNull(wide_chunk_type(emitter, emitter->bit)),
                 target->mask.chunks[chunk]);
}

static void go_round(const Control *control, const IrBlock *latch, const WideVector *lanes,
                     gboolean may_be_none) {
  const WideEmitter *emitter = control->emitter;
  const IrBlock *header = latch->loop->header;
  const Target *target = &control->targets[header->order];
  write_phis(control, latch, header, lanes);
  if (is_divergent_loop(control, latch->loop))
    write_mask(control, header, lanes);
  wide_jump(emitter, may_be_none ? wide_any(emitter, lanes->chunks, emitter->chunks) : NULL,
            target->round);
}

// In the copy of a divergent loop that has every lane, stays in that copy if all go round again.
static void go_round_together(const Control *control, const IrBlock *latch,
                              const WideVector *lanes) {
  const IrBlock *header = latch->loop->header;
  LLVMBasicBlockRef round = control->targets[header->order].full_round;
  if (!round)
    return;
  write_phis(control, latch, header, lanes);
  wide_jump(control->emitter, wide_all(control->emitter, lanes), round);
}

static void take_edge(Control *control, const IrBlock *from, const IrBlock *to,
                      const WideVector *lanes) {
  const WideEmitter *emitter = control->emitter;
  const Target *target = &control->targets[to->order];
  if (to->order <= from->order) {
    if (!flow_of(control, from)->is_divergent)
      go_round_together(control, from, lanes);
    go_round(control, from, lanes, flow_of(control, from)->is_divergent);
    return;
  }
  write_phis(control, from, to, lanes);
  if (target->arrival == ARRIVAL_INLINE) {
    emit_region(control, to);
  } else if (target->arrival == ARRIVAL_FLAG) {
    wide_store(emitter, LLVMConstAllOnes(emitter->bit), target->flag);
  } else if (target->arrival == ARRIVAL_MASK) {
    WideVector all = read_mask(control, to);
    WIDE_EACH_CHUNK (chunk, emitter)
      all.chunks[chunk] =
          LLVMBuildOr(emitter->builder, all.chunks[chunk], lanes->chunks[chunk], "");
    write_mask(control, to, &all);
  }
  if (from->loop && !is_divergent_loop(control, from->loop) && !ir_loop_contains(from->loop, to))
    wide_jump(emitter, NULL, control->targets[from->loop->header->order].after);
}

static void emit_divergent_branch(Control *control, const IrBlock *block, LLVMValueRef condition) {
  const WideEmitter *emitter = control->emitter;
  WideVector sides[2] = {wide_vector(emitter, condition, 0)};
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef running = emitter->mask.lanes.chunks[chunk];
    sides[0].chunks[chunk] = LLVMBuildAnd(emitter->builder, sides[0].chunks[chunk], running, "");
    sides[1].chunks[chunk] = LLVMBuildXor(emitter->builder, sides[0].chunks[chunk], running, "");
  }
  // A back edge jumps, so it is taken last.
  guint last = ((IrBlock *)block->successors->pdata[0])->order > block->order;
  const IrBlock *second = block->successors->pdata[last];
  if (second->order <= block->order)
    go_round_together(control, block, &sides[last]);
  take_edge(control, block, block->successors->pdata[!last], &sides[!last]);
  take_edge(control, block, second, &sides[last]);
}

static void emit_branch(Control *control, const IrBlock *block) {
  const WideEmitter *emitter = control->emitter;
  WideVector lanes = emitter->mask.lanes;
  if (block->successors->len == 1)
    take_edge(control, block, block->successors->pdata[0], &lanes);
  if (block->successors->len < 2)
    return;
  LLVMValueRef condition = LLVMGetCondition(LLVMGetBasicBlockTerminator(block->basic));
  if (flow_of(control, block)->is_divergent) {
    emit_divergent_branch(control, block, condition);
    return;
  }
  WideIf choice = wide_if(emitter, wide_uniform(emitter, condition));
  take_edge(control, block, block->successors->pdata[0], &lanes);
  wide_else(emitter, &choice);
  take_edge(control, block, block->successors->pdata[1], &lanes);
  wide_end_if(emitter, &choice);
}

// Takes the cost of a second copy from the allowance, if the copy is worth it.
static gboolean can_copy(Control *control, const IrBlock *block) {
  guint size = 0;
  gboolean gains = ir_block_is_header(block);
  if (control->emitter->mask.is_partial)
    return FALSE;
  IR_GRAPH_EACH_INSTRUCTION_IN (instruction, control->graph, block->order, block->end) {
    size++;
    gains |= ir_address_operand(instruction) >= 0 ||
             ir_block_is_header(ir_graph_at(control->graph, instruction_order));
  }
  if (!gains || size > MIN(LARGEST_COPY, control->copies_left))
    return FALSE;
  control->copies_left -= size;
  return TRUE;
}

static void emit_with_mask(Control *control, const IrBlock *block, WideMask mask) {
  WideMask outer = control->emitter->mask;
  control->emitter->mask = mask;
  emit_region(control, block);
  control->emitter->mask = outer;
}

static void emit_for_lanes(Control *control, const IrBlock *block, WideMask mask) {
  WideEmitter *emitter = control->emitter;
  gboolean is_copied = !mask.is_partial && can_copy(control, block);
  WideIf all = {0};
  if (is_copied) {
    all = wide_if(emitter, wide_all(emitter, &mask.lanes));
    wide_expect(emitter, all.branch, WIDE_LIKELY);
    emit_with_mask(control, block, wide_full_mask(emitter));
    wide_else(emitter, &all);
    mask.is_partial = TRUE;
  }
  WideIf any = wide_if(emitter, wide_any(emitter, mask.lanes.chunks, emitter->chunks));
  emit_with_mask(control, block, mask);
  wide_end_if(emitter, &any);
  if (is_copied)
    wide_end_if(emitter, &all);
}

// Runs the rest of the loop lane by lane, if no more lanes than the limit are in it.
static void finish_serially(Control *control, const IrBlock *header, WideMask mask, guint limit) {
  WideEmitter *emitter = control->emitter;
  WideMask outer = emitter->mask;
  emitter->mask = mask;
  LLVMValueRef count = wide_count_bits(emitter, wide_running_bits(emitter));
  WideIf few = wide_if(
      emitter, LLVMBuildICmp(emitter->builder, LLVMIntULE, count, wide_word(emitter, limit), ""));
  read_phis(control, header);
  const IrBlock *exit = wide_emit_serial(emitter, header->loop);
  EACH_SLOT (slot, control, exit)
    wide_store(emitter,
               wide_blend(emitter, mask.lanes.chunks[slot->chunk],
                          wide_chunk(emitter, slot->phi, 0, slot->chunk),
                          read_variable(emitter, slot->variable)),
               slot->variable);
  wide_jump(emitter, NULL, control->targets[header->order].after);
  wide_end_if(emitter, &few);
  emitter->mask = outer;
}

// Lanes only ever leave a loop, so once one has, the rest go on in the masked copy for good.
static void emit_loop(Control *control, const IrBlock *header) {
  WideEmitter *emitter = control->emitter;
  Target *target = &control->targets[header->order];
  WideMask mask = emitter->mask;
  target->round = wide_new_block(emitter);
  target->after = wide_new_block(emitter);
  if (is_divergent_loop(control, header->loop)) {
    write_mask(control, header, &mask.lanes);
    mask.is_full = FALSE;
  }
  guint limit =
      is_divergent_loop(control, header->loop) ? wide_serial_limit(emitter, header->loop) : 0;
  gboolean uses_vectors = limit < emitter->plan->widths.gang;
  if (is_divergent_loop(control, header->loop) && uses_vectors && can_copy(control, header)) {
    if (!emitter->mask.is_full)
      wide_jump(emitter, LLVMBuildNot(emitter->builder, wide_all(emitter, &mask.lanes), ""),
                target->round);
    target->full_round = wide_new_block(emitter);
    wide_fall_into(emitter, target->full_round);
    emit_with_mask(control, header, wide_full_mask(emitter));
    wide_jump(emitter, NULL, target->after);
    target->full_round = NULL;
    mask.is_partial = TRUE;
  }
  wide_fall_into(emitter, target->round);
  if (is_divergent_loop(control, header->loop))
    mask.lanes = read_mask(control, header);
  if (limit)
    finish_serially(control, header, mask, limit);
  if (uses_vectors)
    emit_with_mask(control, header, mask);
  wide_fall_into(emitter, target->after);
}

// Whether the block is one side of a test, such as `thread == 0` or `thread < 16`, that some lane
// of every gang must fail.
static gboolean is_for_few(const WidePlan *plan, const IrBlock *block) {
  if (block->predecessors->len != 1 || !wide_plan_flow(plan, block->dominator)->is_divergent)
    return FALSE;
  LLVMValueRef test = LLVMGetCondition(LLVMGetBasicBlockTerminator(block->dominator->basic));
  if (!LLVMIsAICmpInst(test) || !wide_plan_is_uniform(plan, LLVMGetOperand(test, 1)))
    return FALSE;
  gboolean holds = block == block->dominator->successors->pdata[0];
  const WideShape *left = wide_plan_shape(plan, LLVMGetOperand(test, 0));
  const WideShape *right = wide_plan_shape(plan, LLVMGetOperand(test, 1));
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
  if (predicate == (holds ? LLVMIntEQ : LLVMIntNE))
    return left->span && left->lanes[0] != left->lanes[1];
  guint64 last = left->lanes[plan->widths.gang - 1];
  return holds && predicate == LLVMIntULT && right->known == WIDE_ALL_KNOWN &&
         (left->known == WIDE_ALL_KNOWN || !(last >> left->known)) &&
         last >= (guint64)right->lanes[0];
}

static void emit_child(Control *control, const IrBlock *block) {
  WideEmitter *emitter = control->emitter;
  const Target *target = &control->targets[block->order];
  if (ir_block_is_header(block)) {
    emit_loop(control, block);
  } else if (target->arrival == ARRIVAL_CERTAIN) {
    emit_region(control, block);
  } else if (target->arrival == ARRIVAL_FLAG) {
    WideIf arrived = wide_if(emitter, read_variable(emitter, target->flag));
    emit_region(control, block);
    wide_end_if(emitter, &arrived);
  } else if (target->arrival == ARRIVAL_MASK) {
    WideMask mask = {read_mask(control, block), FALSE,
                     emitter->mask.is_partial || is_for_few(emitter->plan, block)};
    emit_for_lanes(control, block, mask);
  }
}

static void emit_region(Control *control, const IrBlock *block) {
  read_phis(control, block);
  if (ir_block_is_header(block))
    wide_emit_poll(control->emitter);
  IR_EACH_INSTRUCTION (instruction, block->basic)
    if (!LLVMIsAPHINode(instruction) && !LLVMIsATerminatorInst(instruction))
      wide_emit_instruction(control->emitter, instruction);
  EACH_CHILD (child, control, block)
    expect_arrivals(control, child);
  emit_branch(control, block);
  EACH_CHILD (child, control, block)
    emit_child(control, child);
}

static Arrival arrival_of(const Control *control, const IrBlock *block) {
  if (!block->parent || ir_block_is_header(block))
    return ARRIVAL_CERTAIN;
  if (flow_of(control, block)->is_split)
    return ARRIVAL_MASK;
  if (block->predecessors->len == 1 && block->dominator == block->parent &&
      !flow_of(control, block->parent)->is_divergent)
    return ARRIVAL_INLINE;
  return ir_block_always_follows_parent(control->graph, block) ? ARRIVAL_CERTAIN : ARRIVAL_FLAG;
}

static Target make_target(const Control *control, const IrBlock *block) {
  const WideEmitter *emitter = control->emitter;
  Target target = {arrival_of(control, block), slots_of(control, block)};
  if (target.arrival == ARRIVAL_FLAG)
    target.flag = wide_variable(emitter, emitter->bit);
  if (target.arrival == ARRIVAL_MASK || ir_block_is_header(block))
    WIDE_EACH_CHUNK (chunk, emitter)
      target.mask.chunks[chunk] = wide_variable(emitter, wide_chunk_type(emitter, emitter->bit));
  return target;
}

void wide_emit_control(WideEmitter *emitter) {
  const IrGraph *graph = emitter->plan->graph;
  g_autofree Target *targets = g_new0(Target, graph->blocks->len);
  Control control = {emitter, graph, targets, emitter->plan->is_quick ? 0 : ALL_COPIES};
  IR_EACH_OF (IrBlock, block, graph->blocks)
    targets[block->order] = make_target(&control, block);
  if (emitter->mask.is_full)
    emit_region(&control, ir_graph_at(graph, 0));
  else
    emit_for_lanes(&control, ir_graph_at(graph, 0), emitter->mask);
  IR_EACH_OF (IrBlock, block, graph->blocks)
    g_array_unref(targets[block->order].slots);
}
