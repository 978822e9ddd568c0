// A function's control flow as the wide engine needs it, and as LLVM-C does not give it:
// dominators, natural loops, and an order of blocks in which every loop and every dominated region
// is one run.
#pragma once
#include "base/ir/ir.h"

typedef struct WideBlock WideBlock;
typedef struct WideLoop WideLoop;

struct WideLoop {
  WideBlock *header;
  WideBlock *latch; // The source of a back edge: the only one, after loop-simplify.
  WideLoop *parent;
  gboolean is_divergent; // Lanes may leave it at different times. Set by the analysis.
};

struct WideBlock {
  LLVMBasicBlockRef basic;
  GPtrArray *predecessors, *successors;
  WideBlock *dominator;
  WideLoop *loop; // The innermost, or NULL.
  guint order;    // Its index in WideGraph.blocks.

  // Set by wide_graph_nest. The parent is the dominator, or for a block that follows a loop, the
  // block before that loop.
  WideBlock *parent;
  guint end; // One past the order of its last descendant.

  // Set by the analysis.
  gboolean is_divergent; // Its branch may send lanes both ways.
  gboolean is_join;      // Lanes may arrive by different edges, or at different times.
  gboolean is_split;     // It may get some, but not all, of the lanes that ran its parent.
};

typedef struct {
  GPtrArray *blocks; // Those that can be reached. Every edge but a back edge goes forward.
  GPtrArray *loops;
  GHashTable *by_basic;
  gboolean is_irreducible;
} WideGraph;

WideGraph *wide_graph_new(LLVMValueRef function);
void wide_graph_free(WideGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WideGraph, wide_graph_free)

// Reorders the blocks so that each is followed by its descendants. Fails unless every loop is in
// the form that loop-simplify gives.
gboolean wide_graph_nest(WideGraph *graph);
// Gives the function's blocks the graph's order.
void wide_graph_lay_out(const WideGraph *graph);

static inline WideBlock *wide_graph_at(const WideGraph *graph, guint order) {
  return graph->blocks->pdata[order];
}
// NULL for a block that cannot be reached.
WideBlock *wide_graph_find(const WideGraph *graph, LLVMBasicBlockRef basic);
WideBlock *wide_graph_block_of(const WideGraph *graph, LLVMValueRef instruction);

gboolean wide_block_dominates(const WideBlock *block, const WideBlock *other);
// Whether every thread that runs the block's parent goes on to run the block.
gboolean wide_block_is_certain(const WideGraph *graph, const WideBlock *block);
gboolean wide_loop_contains(const WideLoop *loop, const WideBlock *block);
static inline gboolean wide_block_is_header(const WideBlock *block) {
  return block->loop && block->loop->header == block;
}

#define WIDE_EACH(type, item, array)                                                               \
  for (type *item = NULL, **item##_at = (type **)(array)->pdata;                                   \
       (array)->len && item##_at < (type **)(array)->pdata + (array)->len &&                       \
       (item = *item##_at, 1);                                                                     \
       item##_at++)
// Every instruction of the blocks whose order is in [first, end).
#define WIDE_EACH_INSTRUCTION_IN(item, graph, first, end)                                          \
  for (guint item##_order = (first); item##_order < (end); item##_order++)                         \
    IR_EACH_INSTRUCTION (item, wide_graph_at(graph, item##_order)->basic)
#define WIDE_EACH_INSTRUCTION(item, graph)                                                         \
  WIDE_EACH_INSTRUCTION_IN (item, graph, 0, (graph)->blocks->len)
// Every instruction of a function, which needs no graph. The current one may be erased.
#define WIDE_EACH_INSTRUCTION_OF(item, function)                                                   \
  IR_EACH_BLOCK (item##_block, function)                                                           \
    IR_EACH_INSTRUCTION (item, item##_block)
#define WIDE_EACH_PHI(phi, block)                                                                  \
  for (LLVMValueRef phi = LLVMGetFirstInstruction((block)->basic); LLVMIsAPHINode(phi);            \
       phi = LLVMGetNextInstruction(phi))
