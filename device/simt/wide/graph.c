// Builds the control-flow graph: reverse postorder, dominators by intersection along it, natural
// loops by walking back from each back edge, and then the nested order that code is emitted in.
#include "device/simt/wide/graph.h"

static WideBlock *add_block(WideGraph *graph, LLVMBasicBlockRef basic) {
  WideBlock *block = g_new0(WideBlock, 1);
  block->basic = basic;
  block->predecessors = g_ptr_array_new();
  block->successors = g_ptr_array_new();
  g_hash_table_insert(graph->by_basic, basic, block);
  return block;
}

static void free_block(void *data) {
  WideBlock *block = data;
  g_ptr_array_unref(block->predecessors);
  g_ptr_array_unref(block->successors);
  g_free(block);
}

static void append_block(WideGraph *graph, WideBlock *block) {
  block->order = graph->blocks->len;
  g_ptr_array_add(graph->blocks, block);
}

// Finds the blocks in reverse postorder, in which only back edges go backwards.
static void find_blocks(WideGraph *graph, LLVMValueRef function) {
  g_autoptr(GPtrArray) path = g_ptr_array_new();
  g_autoptr(GPtrArray) finished = g_ptr_array_new();
  g_ptr_array_add(path, add_block(graph, LLVMGetEntryBasicBlock(function)));
  while (path->len) {
    WideBlock *block = path->pdata[path->len - 1];
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->basic);
    guint left = LLVMGetNumSuccessors(branch) - block->successors->len;
    if (!left) {
      g_ptr_array_add(finished, g_ptr_array_steal_index(path, path->len - 1));
      continue;
    }
    LLVMBasicBlockRef basic = LLVMGetSuccessor(branch, left - 1);
    WideBlock *successor = wide_graph_find(graph, basic);
    if (!successor) {
      successor = add_block(graph, basic);
      g_ptr_array_add(path, successor);
    }
    g_ptr_array_insert(block->successors, 0, successor);
    g_ptr_array_add(successor->predecessors, block);
  }
  for (guint i = finished->len; i > 0; i--)
    append_block(graph, finished->pdata[i - 1]);
}

// LLVM puts a new preheader beside the branch that leads to it, so its place says nothing.
static gboolean enters_loop(const WideBlock *block) {
  const WideBlock *next = block->successors->len == 1 ? block->successors->pdata[0] : NULL;
  gboolean is_header = FALSE;
  if (next && next->order > block->order)
    WIDE_EACH (WideBlock, predecessor, next->predecessors)
      is_header |= predecessor->order >= next->order;
  return is_header;
}

// Keeps the blocks as the function has them, except that each comes after the blocks that have a
// forward edge to it. So the two sides of a branch stay in the source's order, even once an
// optimiser has inverted its condition.
static void follow_layout(WideGraph *graph, LLVMValueRef function) {
  g_autofree gboolean *is_placed = g_new0(gboolean, graph->blocks->len);
  g_autoptr(GPtrArray) placed = g_ptr_array_new();
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  IR_EACH_BLOCK (basic, function) {
    WideBlock *next = wide_graph_find(graph, basic);
    if (next && !enters_loop(next))
      g_ptr_array_add(pending, next);
    while (pending->len) {
      WideBlock *block = pending->pdata[pending->len - 1];
      guint count = pending->len;
      WIDE_EACH (WideBlock, predecessor, block->predecessors)
        if (predecessor->order < block->order && !is_placed[predecessor->order])
          g_ptr_array_add(pending, predecessor);
      if (pending->len > count)
        continue;
      if (!is_placed[block->order])
        g_ptr_array_add(placed, block);
      is_placed[block->order] = TRUE;
      g_ptr_array_set_size(pending, (gint)count - 1);
    }
  }
  g_ptr_array_set_size(graph->blocks, 0);
  WIDE_EACH (WideBlock, block, placed)
    append_block(graph, block);
}

static WideBlock *common_dominator(WideBlock *first, WideBlock *second) {
  while (first && second && first != second) {
    if (first->order > second->order)
      first = first->dominator;
    else
      second = second->dominator;
  }
  return first ? first : second;
}

static void find_dominators(WideGraph *graph) {
  for (gboolean changed = TRUE; changed;) {
    changed = FALSE;
    WIDE_EACH (WideBlock, block, graph->blocks) {
      WideBlock *dominator = NULL;
      WIDE_EACH (WideBlock, predecessor, block->predecessors)
        if (predecessor->dominator || predecessor->order == 0)
          dominator = common_dominator(dominator, predecessor);
      changed |= dominator != block->dominator;
      block->dominator = dominator;
    }
  }
}

// Outer loops are found first, so an inner one takes its blocks over from them.
static void add_back_edge(WideGraph *graph, WideBlock *latch, WideBlock *header) {
  if (!wide_block_is_header(header)) {
    WideLoop *loop = g_new(WideLoop, 1);
    *loop = (WideLoop){.header = header, .latch = latch, .parent = header->loop};
    g_ptr_array_add(graph->loops, loop);
    header->loop = loop;
  }
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  g_ptr_array_add(pending, latch);
  while (pending->len) {
    WideBlock *block = g_ptr_array_steal_index(pending, pending->len - 1);
    if (block->loop == header->loop)
      continue;
    block->loop = header->loop;
    g_ptr_array_extend(pending, block->predecessors, NULL, NULL);
  }
}

static void find_loops(WideGraph *graph) {
  WIDE_EACH (WideBlock, block, graph->blocks)
    WIDE_EACH (WideBlock, predecessor, block->predecessors) {
      if (predecessor->order < block->order)
        continue;
      if (wide_block_dominates(block, predecessor))
        add_back_edge(graph, predecessor, block);
      else
        graph->is_irreducible = TRUE;
    }
}

WideGraph *wide_graph_new(LLVMValueRef function) {
  WideGraph *graph = g_new0(WideGraph, 1);
  graph->blocks = g_ptr_array_new();
  graph->loops = g_ptr_array_new_with_free_func(g_free);
  graph->by_basic = g_hash_table_new_full(NULL, NULL, NULL, free_block);
  find_blocks(graph, function);
  follow_layout(graph, function);
  find_dominators(graph);
  find_loops(graph);
  return graph;
}

void wide_graph_free(WideGraph *graph) {
  g_ptr_array_unref(graph->blocks);
  g_ptr_array_unref(graph->loops);
  g_hash_table_unref(graph->by_basic);
  g_free(graph);
}

static gboolean is_simple_loop(const WideLoop *loop) {
  return loop->header->predecessors->len == 2 && loop->latch->loop == loop &&
         loop->header->dominator->successors->len == 1;
}

// A failed assertion or trap ends the launch. Run first and in place, even inside a loop, it takes
// no lanes away from what follows.
static gboolean is_dead_end(const WideBlock *block) {
  if (!LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block->basic)) ||
      block->predecessors->len != 1)
    return FALSE;
  return !block->dominator->loop || block->dominator->loop->latch != block->dominator;
}

static WideBlock *find_parent(const WideBlock *block) {
  WideBlock *parent = block->dominator;
  for (WideLoop *loop = parent->loop; loop && !wide_loop_contains(loop, block); loop = loop->parent)
    parent = loop->header->dominator;
  return parent;
}

gboolean wide_graph_nest(WideGraph *graph) {
  if (graph->is_irreducible)
    return FALSE;
  WIDE_EACH (WideLoop, loop, graph->loops)
    if (!is_simple_loop(loop))
      return FALSE;

  guint count = graph->blocks->len;
  GQueue *children = g_new0(GQueue, count);
  for (guint order = 1; order < count; order++) {
    WideBlock *block = wide_graph_at(graph, order);
    if (is_dead_end(block))
      block->loop = block->dominator->loop;
    block->parent = find_parent(block);
    g_queue_push_nth(&children[block->parent->order], block, is_dead_end(block) ? 0 : -1);
  }
  GQueue pending = G_QUEUE_INIT;
  g_queue_push_head(&pending, wide_graph_at(graph, 0));
  g_ptr_array_set_size(graph->blocks, 0);
  for (WideBlock *block = NULL; (block = g_queue_pop_head(&pending));) {
    while (children[block->order].length)
      g_queue_push_head(&pending, g_queue_pop_tail(&children[block->order]));
    append_block(graph, block);
  }
  g_free(children);
  for (guint order = count; order > 0; order--) {
    WideBlock *block = wide_graph_at(graph, order - 1);
    block->end = MAX(block->end, order);
    if (block->parent)
      block->parent->end = MAX(block->parent->end, block->end);
  }
  return TRUE;
}

void wide_graph_lay_out(const WideGraph *graph) {
  for (guint i = 1; i < graph->blocks->len; i++)
    LLVMMoveBasicBlockAfter(wide_graph_at(graph, i)->basic, wide_graph_at(graph, i - 1)->basic);
}

WideBlock *wide_graph_find(const WideGraph *graph, LLVMBasicBlockRef basic) {
  return g_hash_table_lookup(graph->by_basic, basic);
}

WideBlock *wide_graph_block_of(const WideGraph *graph, LLVMValueRef instruction) {
  return wide_graph_find(graph, LLVMGetInstructionParent(instruction));
}

gboolean wide_block_dominates(const WideBlock *block, const WideBlock *other) {
  while (other && other->order > block->order)
    other = other->dominator;
  return other == block;
}

gboolean wide_block_is_certain(const WideGraph *graph, const WideBlock *block) {
  for (guint order = block->parent->order; order < block->order; order++) {
    const WideBlock *between = wide_graph_at(graph, order);
    if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(between->basic)))
      return FALSE;
    WIDE_EACH (WideBlock, successor, between->successors)
      if (successor->order > block->order || successor->order <= block->parent->order)
        return FALSE;
  }
  return TRUE;
}

gboolean wide_loop_contains(const WideLoop *loop, const WideBlock *block) {
  const WideLoop *inner = block->loop;
  while (inner && inner != loop)
    inner = inner->parent;
  return inner != NULL;
}
