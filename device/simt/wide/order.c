// Restores the source order of the sides of branches. Loop unrolling can change that order, and
// lockstep execution depends on it.
#include "device/simt/wide/plan.h"

// The number that a pinned block had in the SIMT form, or -1 if the block is not pinned.
static gint64 pinned_number(const IrBlock *block) {
  IR_EACH_INSTRUCTION (instruction, block->basic)
    if (simt_operation(instruction) == SIMT_PIN)
      return LLVMConstIntGetSExtValue(LLVMGetOperand(instruction, 0));
  return -1;
}

gboolean wide_restore_order(const IrGraph *graph) {
  gboolean has_moved = FALSE;
  IR_EACH_OF (IrBlock, block, graph->blocks) {
    gint64 own = block->parent ? pinned_number(block) : -1, nearest = G_MAXINT64;
    const IrBlock *next = NULL;
    for (guint order = own < 0 ? block->order : block->parent->order + 1; order < block->order;
         order = ir_graph_at(graph, order)->end) {
      gint64 number = pinned_number(ir_graph_at(graph, order));
      if (number > own && number < nearest) {
        nearest = number;
        next = ir_graph_at(graph, order);
      }
    }
    if (next && !has_moved)
      ir_graph_lay_out(graph);
    if (next)
      LLVMMoveBasicBlockBefore(block->basic, next->basic);
    has_moved |= next != NULL;
  }
  return has_moved;
}
