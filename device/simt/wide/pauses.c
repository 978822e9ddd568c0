// Splits the vector code at its pauses. A gang that pauses jumps to the next gang, and later
// resumes through the switch at the top of the loop over gangs. So a value that is defined before a
// pause no longer dominates its uses after the pause. Such a value is recomputed if that is cheap,
// and otherwise spilled to the gang's frame.
//
// The frames are on the worker's native stack. They hold host addresses, so they must be where no
// kernel can overwrite them.
#include "device/simt/wide/emit.h"

#include "base/util/error.h"

enum { DEEPEST_REPEAT = 4, FRAME_ALIGNMENT = 64, MOST_FRAME_BYTES = 1 << 20 };

typedef struct {
  WideEmitter *emitter;
  IrGraph *graph;
  LLVMValueRef frame;  // The current gang's frame.
  GHashTable *offsets; // Value → its offset in the frame, plus one.
  // For each block, a table from a value to its reloaded or recomputed copy.
  GHashTable **recovered;
  gsize frame_size;
} Spiller;

static gboolean is_available(const Spiller *spiller, LLVMValueRef value, const IrBlock *block) {
  return !LLVMIsAInstruction(value) ||
         ir_block_dominates(ir_graph_block_of(spiller->graph, value), block);
}

static gboolean is_cheap(LLVMValueRef value) {
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMInsertElement:
    return LLVMIsUndef(LLVMGetOperand(value, 0));
  case LLVMShuffleVector:
    return LLVMIsAInsertElementInst(LLVMGetOperand(value, 0)) && is_cheap(LLVMGetOperand(value, 0));
  case LLVMAdd:
  case LLVMSub:
  case LLVMShl:
  case LLVMLShr:
  case LLVMAnd:
  case LLVMOr:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMGetElementPtr:
    return !wide_is_aggregate(LLVMTypeOf(value));
  default:
    return FALSE;
  }
}

// A value is recomputed if it is a constant offset from another pointer, since many such values can
// share one spilled base. It is also recomputed if a few cheap instructions derive it from
// available values.
static gboolean is_repeatable(const Spiller *spiller, LLVMValueRef value, const IrBlock *block,
                              guint depth) {
  if (!depth || !is_cheap(value))
    return FALSE;
  if (LLVMIsAGetElementPtrInst(value) && LLVMIsConstant(LLVMGetOperand(value, 1)) &&
      depth == DEEPEST_REPEAT)
    return TRUE;
  for (int i = 0; i < LLVMGetNumOperands(value); i++) {
    LLVMValueRef operand = LLVMGetOperand(value, i);
    if (!is_available(spiller, operand, block) &&
        !is_repeatable(spiller, operand, block, depth - 1))
      return FALSE;
  }
  return TRUE;
}

static gsize save(Spiller *spiller, LLVMValueRef value) {
  gsize offset = GPOINTER_TO_SIZE(g_hash_table_lookup(spiller->offsets, value));
  if (offset)
    return offset - 1;
  WideEmitter *emitter = spiller->emitter;
  Emitter *ir = emitter->ir;
  gsize size = LLVMABISizeOfType(emitter->plan->layout, LLVMTypeOf(value));
  gsize alignment = MIN(size, FRAME_ALIGNMENT);
  offset = (spiller->frame_size + alignment - 1) / alignment * alignment;
  spiller->frame_size = offset + size;
  g_hash_table_insert(spiller->offsets, value, GSIZE_TO_POINTER(offset + 1));
  emit_after(ir, value);
  emit_store_unaligned(ir, value, emit_offset(ir, spiller->frame, offset));
  return offset;
}

// Returns a value that is equal to `value` and is available just before `place`. Calls for one
// block must be made in the order of their instructions.
static LLVMValueRef recover(Spiller *spiller, LLVMValueRef value, LLVMValueRef place) {
  WideEmitter *emitter = spiller->emitter;
  Emitter *ir = emitter->ir;
  const IrBlock *block = ir_graph_block_of(spiller->graph, place);
  if (is_available(spiller, value, block))
    return value;
  // The reload is hoisted out of loops that do not contain the value's definition.
  const IrBlock *home = ir_graph_block_of(spiller->graph, value);
  while (block->loop && !ir_loop_contains(block->loop, home) &&
         block->loop->header->dominator->loop == block->loop->parent) {
    block = block->loop->header->dominator;
    place = LLVMGetBasicBlockTerminator(block->basic);
  }
  GHashTable **recovered = &spiller->recovered[block->order];
  *recovered = *recovered ? *recovered : g_hash_table_new(NULL, NULL);
  LLVMValueRef result = g_hash_table_lookup(*recovered, value);
  if (result)
    return result;
  if (is_repeatable(spiller, value, block, DEEPEST_REPEAT)) {
    LLVMValueRef operands[3];
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
      operands[i] = recover(spiller, LLVMGetOperand(value, i), place);
    emit_before(ir, place);
    result = emit_copy(ir, value, operands);
  } else {
    gsize offset = save(spiller, value);
    emit_before(ir, place);
    result = emit_load_unaligned(ir, LLVMTypeOf(value), emit_offset(ir, spiller->frame, offset));
  }
  g_hash_table_insert(*recovered, value, result);
  return result;
}

static void recover_operands(Spiller *spiller) {
  IR_GRAPH_EACH_INSTRUCTION (instruction, spiller->graph)
    for (int i = 0; !LLVMIsAPHINode(instruction) && i < LLVMGetNumOperands(instruction); i++)
      LLVMSetOperand(instruction, i, recover(spiller, LLVMGetOperand(instruction, i), instruction));
  IR_GRAPH_EACH_INSTRUCTION (phi, spiller->graph)
    for (guint i = 0; LLVMIsAPHINode(phi) && i < LLVMCountIncoming(phi); i++) {
      LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
      if (ir_graph_find(spiller->graph, from))
        LLVMSetOperand(phi, i,
                       recover(spiller, LLVMGetOperand(phi, i), LLVMGetBasicBlockTerminator(from)));
    }
}

gboolean wide_connect_pauses(WideEmitter *emitter, GError **reason) {
  const WideSchedule *schedule = &emitter->schedule;
  for (guint i = 1; i < schedule->pauses->len; i++) {
    const WidePause *pause = &g_array_index(schedule->pauses, WidePause, i);
    LLVMSetSuccessor(LLVMGetBasicBlockTerminator(pause->stop), 0, schedule->next_gang);
    LLVMAddCase(schedule->dispatch, emit_i32(emitter->ir, i), pause->resume);
  }
  emit_before(emitter->ir, schedule->dispatch);
  // The size of a frame is not known yet. It is put into the alloca and the product at the end.
  LLVMValueRef frames = emit_variable(emitter->ir, emitter->ir->i8);
  LLVMValueRef start = emit_op(emitter->ir, LLVMMul, schedule->gang, emit_i64(emitter->ir, 0));
  LLVMValueRef frame = emit_index(emitter->ir, frames, start, 1);

  g_autoptr(IrGraph) graph = ir_graph_new(emitter->function);
  ir_graph_find_loops(graph);
  g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
  GHashTable **recovered = g_new0(GHashTable *, graph->blocks->len);
  Spiller spiller = {.emitter = emitter,
                     .graph = graph,
                     .frame = frame,
                     .offsets = offsets,
                     .recovered = recovered};
  recover_operands(&spiller);
  for (guint order = 0; order < graph->blocks->len; order++)
    g_clear_pointer(&recovered[order], g_hash_table_unref);
  g_free((void *)recovered);

  // An odd number of cache lines spreads the frames over the cache's sets.
  gsize stride =
      ((spiller.frame_size + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT | 1) * FRAME_ALIGNMENT;
  if (stride * emitter->plan->gangs > MOST_FRAME_BYTES)
    return error_set(reason, "too many values live across its barriers");
  LLVMSetOperand(start, 1, emit_i64(emitter->ir, stride));
  LLVMSetOperand(frames, 0, emit_i32(emitter->ir, stride * emitter->plan->gangs));
  LLVMSetAlignment(frames, FRAME_ALIGNMENT);
  if (!emitter->plan->is_quick)
    wide_add_shortcuts(emitter, graph);
  return TRUE;
}
