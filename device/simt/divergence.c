// Follows the two sides of a branch through the basic blocks in order. Each block that is reached
// gets a label that identifies the group of lanes which arrives there. A block that two labels
// reach is a join. When only one block is left to visit, all the lanes have reconverged in it.
#include "device/simt/divergence.h"

typedef struct {
  const IrGraph *graph;
  SimtDivergence *divergence;
  const IrBlock **labels; // Indexed by order. NULL for a block that no lane reaches.
  GPtrArray *waiting;     // The labelled blocks that have not been visited yet.
} Walk;

static void arrive(const Walk *walk, IrBlock *block, const IrBlock *label) {
  const IrBlock **own = &walk->labels[block->order];
  if (!*own)
    g_ptr_array_add(walk->waiting, block);
  if (label && (!*own || *own == label)) {
    *own = label;
    return;
  }
  *own = block;
  if (!g_ptr_array_find(walk->divergence->joins, block, NULL))
    g_ptr_array_add(walk->divergence->joins, block);
}

static void note_leads(const Walk *walk, guint first, guint end, const IrBlock *label) {
  IR_EACH_OF (IrBlock, waiting, walk->waiting)
    if (walk->labels[waiting->order] != label)
      g_array_append_val(walk->divergence->leads,
                         ((SimtLead){.first = first, .end = end, .waiting = waiting}));
}

// Lanes that run another iteration may leave the loop by any exit, and later than the lanes that
// have already left. So each exit is a join, which `arrive` records when it is given no label.
static void repeat(const Walk *walk, IrLoop *loop, const IrBlock *label) {
  g_ptr_array_add(walk->divergence->loops, loop);
  note_leads(walk, loop->header->order, loop->header->end, label);
  for (guint order = loop->header->order; order < loop->header->end; order++)
    IR_EACH_OF (IrBlock, successor, ir_graph_at(walk->graph, order)->successors)
      if (successor->order >= loop->header->end)
        arrive(walk, successor, NULL);
}

// If the label is NULL, each successor starts a new group.
static void follow(const Walk *walk, const IrBlock *branch, const IrBlock *block,
                   const IrBlock *label) {
  IR_EACH_OF (IrBlock, successor, block->successors)
    if (successor->order > block->order)
      arrive(walk, successor, label ? label : successor);
  if (block->loop && block->loop->latch == block && ir_loop_contains(block->loop, branch))
    repeat(walk, block->loop, label);
}

SimtDivergence *simt_divergence_new(const IrGraph *graph, IrBlock *branch) {
  SimtDivergence *divergence = g_new(SimtDivergence, 1);
  *divergence = (SimtDivergence){.divergent = g_ptr_array_new(),
                                 .joins = g_ptr_array_new(),
                                 .loops = g_ptr_array_new(),
                                 .leads = g_array_new(FALSE, FALSE, sizeof(SimtLead))};
  const IrBlock **labels = g_new0(const IrBlock *, graph->blocks->len);
  g_autoptr(GPtrArray) waiting = g_ptr_array_new();
  Walk walk = {.graph = graph, .divergence = divergence, .labels = labels, .waiting = waiting};
  follow(&walk, branch, branch, NULL);
  gboolean some_returned = FALSE;
  for (guint order = branch->order + 1; waiting->len > (some_returned ? 0 : 1); order++) {
    IrBlock *block = ir_graph_at(graph, order);
    if (!labels[order])
      continue;
    g_ptr_array_remove_fast(waiting, block);
    g_ptr_array_add(divergence->divergent, block);
    note_leads(&walk, order, order + 1, labels[order]);
    some_returned |= LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block->basic)) != NULL;
    follow(&walk, branch, block, labels[order]);
  }
  g_free((void *)labels);
  return divergence;
}

void simt_divergence_free(SimtDivergence *divergence) {
  g_ptr_array_unref(divergence->divergent);
  g_ptr_array_unref(divergence->joins);
  g_ptr_array_unref(divergence->loops);
  g_array_unref(divergence->leads);
  g_free(divergence);
}
