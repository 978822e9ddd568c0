// Chooses the blocks and branches that need a pin, and inserts the pins.
#include "device/simt/lower/pins.h"

#include "device/simt/divergence.h"
#include "device/simt/lower/passes.h"

typedef struct {
  Emitter *emit;
  const IrGraph *graph;
  const BlockContents *blocks;
} Pinner;

static void pin(Emitter *emit, LLVMValueRef terminator, guint number) {
  LLVMValueRef before = LLVMGetPreviousInstruction(terminator);
  if (!before || simt_operation(before) != SIMT_PIN)
    simt_insert_marker(emit, SIMT_PIN, emit_i32(emit, number), terminator);
}

gboolean lower_pin_branches(Lowering *lowering) {
  EMIT_EACH_INSTRUCTION (instruction, lowering->emit.module)
    if (LLVMIsATerminatorInst(instruction) && LLVMGetNumSuccessors(instruction) > 1)
      pin(&lowering->emit, instruction, 0);
  return TRUE;
}

// Whether the block's branch decides which lanes reach a marker, or when they do.
static gboolean controls_marker(const Pinner *pinner, IrBlock *block) {
  g_autoptr(SimtDivergence) divergence = simt_divergence_new(pinner->graph, block);
  IR_EACH_OF (IrBlock, partial, divergence->divergent)
    if (pinner->blocks[partial->order].is_marked)
      return TRUE;
  return FALSE;
}

// Finds the blocks that branch to several regions with accesses, where a region other than the
// first has a marker. The order of such regions is observable. The caller frees the array.
static gboolean *find_forks(const Pinner *pinner) {
  guint count = pinner->graph->blocks->len;
  guint *sides = g_new0(guint, count);
  BlockContents *regions = g_memdup2(pinner->blocks, count * sizeof(BlockContents));
  gboolean *is_fork = g_new0(gboolean, count);
  for (guint order = count - 1; order > 0; order--) {
    BlockContents *parent = &regions[ir_graph_at(pinner->graph, order)->parent->order];
    parent->has_accesses |= regions[order].has_accesses;
    parent->is_marked |= regions[order].is_marked;
  }
  IR_EACH_OF (IrBlock, block, pinner->graph->blocks)
    if (block->parent && regions[block->order].has_accesses &&
        !ir_block_always_follows_parent(pinner->graph, block) &&
        sides[block->parent->order]++ > 0 && regions[block->order].is_marked)
      is_fork[block->parent->order] = TRUE;
  g_free(regions);
  g_free(sides);
  return is_fork;
}

// Without a pin, an optimiser could thread a jump through a block where lanes reconverge, so that
// they no longer do. It could also sink an access into one side of a branch, or reorder the sides.
static void pin_blocks(const Pinner *pinner) {
  g_autofree gboolean *is_fork = find_forks(pinner);
  IR_EACH_OF (IrBlock, block, pinner->graph->blocks) {
    const BlockContents *own = &pinner->blocks[block->order];
    gboolean is_join = block->predecessors->len > 1 && !ir_block_is_header(block);
    if (own->is_marked ||
        (block->parent && is_fork[block->parent->order] && !ir_block_is_header(block)) ||
        (block->successors->len > 1 && (is_join || own->has_accesses) &&
         controls_marker(pinner, block)))
      pin(pinner->emit, LLVMGetBasicBlockTerminator(block->basic), block->order);
  }
}

// If an optimiser turned `if (a) { ...; if (b) break; }` into `if (a) { ...; break; }`, the body of
// the `if` would run after the loop instead of in its iteration.
static void pin_exits(const Pinner *pinner) {
  IR_EACH_OF (IrBlock, block, pinner->graph->blocks) {
    const IrLoop *loop = block->loop;
    gboolean exits = FALSE;
    IR_EACH_OF (IrBlock, successor, block->successors)
      exits |= loop && !ir_loop_contains(loop, successor);
    if (!exits || !pinner->blocks[loop->latch->order].is_marked ||
        ir_block_dominates(block, loop->latch))
      continue;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->basic),
                 condition = LLVMGetCondition(branch);
    LLVMSetCondition(branch, simt_insert_marker(pinner->emit, SIMT_PIN_EXIT, condition, branch));
  }
}

void lower_pin_around_markers(Emitter *emit, const IrGraph *graph, const BlockContents *contents) {
  Pinner pinner = {.emit = emit, .graph = graph, .blocks = contents};
  pin_blocks(&pinner);
  pin_exits(&pinner);
}
