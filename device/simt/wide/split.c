// Follows the two sides of a branch through the blocks in order. Each block that is reached carries
// a label for the group of lanes that gets there. Where two labels meet is a join, and once only
// one block is left waiting, all the lanes are together in it.
#include "device/simt/wide/split.h"

typedef struct {
  const WideGraph *graph;
  WideSplit *split;
  const WideBlock **labels; // By order. NULL where no lane arrives.
  GPtrArray *waiting;       // Labelled blocks that are yet to be followed.
} Walk;

static void arrive(const Walk *walk, WideBlock *block, const WideBlock *label) {
  const WideBlock **own = &walk->labels[block->order];
  if (!*own)
    g_ptr_array_add(walk->waiting, block);
  if (label && (!*own || *own == label)) {
    *own = label;
    return;
  }
  *own = block;
  if (!g_ptr_array_find(walk->split->joins, block, NULL))
    g_ptr_array_add(walk->split->joins, block);
}

static void note_lags(const Walk *walk, guint first, guint end, const WideBlock *label) {
  WIDE_EACH (WideBlock, waiting, walk->waiting)
    if (walk->labels[waiting->order] != label)
      g_array_append_val(walk->split->lags, ((WideLag){first, end, waiting}));
}

// Lanes that go round again may leave by any exit, and later than those that have left. Arriving
// with no label makes a join.
static void repeat(const Walk *walk, WideLoop *loop, const WideBlock *label) {
  g_ptr_array_add(walk->split->loops, loop);
  note_lags(walk, loop->header->order, loop->header->end, label);
  for (guint order = loop->header->order; order < loop->header->end; order++)
    WIDE_EACH (WideBlock, successor, wide_graph_at(walk->graph, order)->successors)
      if (successor->order >= loop->header->end)
        arrive(walk, successor, NULL);
}

// With no label, each successor starts a group of its own.
static void follow(const Walk *walk, const WideBlock *branch, const WideBlock *block,
                   const WideBlock *label) {
  WIDE_EACH (WideBlock, successor, block->successors)
    if (successor->order > block->order)
      arrive(walk, successor, label ? label : successor);
  if (block->loop && block->loop->latch == block && wide_loop_contains(block->loop, branch))
    repeat(walk, block->loop, label);
}

WideSplit *wide_split_new(const WideGraph *graph, WideBlock *branch) {
  WideSplit *split = g_new(WideSplit, 1);
  *split = (WideSplit){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                       g_array_new(FALSE, FALSE, sizeof(WideLag))};
  const WideBlock **labels = g_new0(const WideBlock *, graph->blocks->len);
  g_autoptr(GPtrArray) waiting = g_ptr_array_new();
  Walk walk = {graph, split, labels, waiting};
  follow(&walk, branch, branch, NULL);
  gboolean some_returned = FALSE;
  for (guint order = branch->order + 1; waiting->len > (some_returned ? 0 : 1); order++) {
    WideBlock *block = wide_graph_at(graph, order);
    if (!labels[order])
      continue;
    g_ptr_array_remove_fast(waiting, block);
    g_ptr_array_add(split->apart, block);
    note_lags(&walk, order, order + 1, labels[order]);
    some_returned |= LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block->basic)) != NULL;
    follow(&walk, branch, block, labels[order]);
  }
  g_free((void *)labels);
  return split;
}

void wide_split_free(WideSplit *split) {
  g_ptr_array_unref(split->apart);
  g_ptr_array_unref(split->joins);
  g_ptr_array_unref(split->loops);
  g_array_unref(split->lags);
  g_free(split);
}
