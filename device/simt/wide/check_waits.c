// Masked vectors run one side of a branch to its end before the other, and one gang up to a barrier
// before the next. So a thread cannot wait for one that is elsewhere. This refuses the two ways in
// which it might have to: a collective whose members are on different paths, and a spinning loop.
#include "device/simt/wide/plan.h"

#include "base/util/error.h"
#include "device/simt/divergence.h"
#include "device/simt/spinning.h"

// A set of kinds of meeting. Calls meet only if their operations and their masks are the same, so
// an operation has one bit for the mask of the whole warp and one for all other masks.
typedef guint64 Meetings;
static const Meetings BARRIER = 1, OF_WHOLE_WARP = 0xaaaaaaaaaaaaaaaa;

static Meetings meetings_of(LLVMValueRef instruction) {
  SimtOperation operation = simt_operation(instruction);
  if (!simt_is_warp_collective(operation))
    return simt_is_barrier(operation) ? BARRIER : 0;
  LLVMValueRef members = LLVMGetOperand(instruction, 0);
  if (simt_operation(members) == SIMT_ACTIVE_MASK &&
      LLVMGetInstructionParent(members) == LLVMGetInstructionParent(instruction))
    return 0;
  Meetings masks = !LLVMIsAConstantInt(members)              ? 3
                   : LLVMConstIntGetSExtValue(members) == -1 ? 1
                                                             : 2;
  return masks << (1 + 2 * (operation - SIMT_WARP_SYNC));
}

// For each block: the meetings in it, and those that a thread may come to from its start.
typedef struct {
  Meetings own, ahead;
} Prospect;

static void look_ahead(const IrGraph *graph, Prospect *prospects) {
  IR_GRAPH_EACH_INSTRUCTION (instruction, graph)
    prospects[instruction_order].own |= meetings_of(instruction);
  for (gboolean changed = TRUE; changed;) {
    changed = FALSE;
    for (guint order = graph->blocks->len; order-- > 0;) {
      Meetings ahead = prospects[order].own;
      IR_EACH_OF (IrBlock, successor, ir_graph_at(graph, order)->successors)
        ahead |= prospects[successor->order].ahead;
      changed |= ahead != prospects[order].ahead;
      prospects[order].ahead = ahead;
    }
  }
}

// The meetings that some lanes may hold while others, which may be members, are yet to come.
static Meetings missed_meetings(const IrGraph *graph, const Prospect *prospects, IrBlock *branch) {
  g_autoptr(SimtDivergence) divergence = simt_divergence_new(graph, branch);
  Meetings missed = 0;
  for (guint i = 0; i < divergence->leads->len; i++) {
    const SimtLead *lead = &g_array_index(divergence->leads, SimtLead, i);
    Meetings here = 0, there = 0;
    for (guint order = lead->first; order < lead->end; order++)
      here |= prospects[order].own;
    IR_EACH_OF (IrBlock, partial, divergence->divergent)
      if (partial->order >= lead->end && partial->order >= lead->waiting->order)
        there |= prospects[partial->order].own;
    missed |= here & prospects[lead->waiting->order].ahead;
    // One side waits for the whole warp while the other waits for something else: a deadlock, which
    // the exact engine reports.
    if (here && there)
      missed |= (here | there) & OF_WHOLE_WARP;
  }
  return missed;
}

static gboolean check_meetings(const WidePlan *plan, GError **reason) {
  const IrGraph *graph = plan->graph;
  Prospect *prospects = g_new0(Prospect, graph->blocks->len);
  look_ahead(graph, prospects);
  Meetings missed = 0;
  IR_EACH_OF (IrBlock, block, graph->blocks)
    if (!missed && wide_plan_flow(plan, block)->is_divergent && prospects[block->order].ahead)
      missed = missed_meetings(graph, prospects, block);
  g_free(prospects);
  return !missed || error_set(reason, "threads of a warp may come to a %s by different paths",
                              missed & BARRIER ? "barrier" : "warp collective");
}

gboolean wide_check_waits(const WidePlan *plan, GError **reason) {
  IR_EACH_OF (IrLoop, loop, plan->graph->loops)
    if (cpu_loop_may_spin(plan->graph, loop))
      return error_set(reason, "a loop may wait for another thread");
  return check_meetings(plan, reason);
}
