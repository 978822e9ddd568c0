// What the wide engine works out about a kernel before it emits any vector code. compile.c runs the
// steps declared here in order; each fills in its part of the plan, or refuses the kernel.
#pragma once
#include "base/ir/graph.h"
#include "device/simt/accesses.h"
#include "device/simt/wide/machine.h"
#include "device/simt/wide/shape.h"
#include "device/simt/wide/variant.h"
#include <llvm-c/Target.h>

// A pure call that preparation adds to the SIMT form: the thread's number in its block, counting
// the padding of rows. Another, CPU_LOCAL_MEMORY_NAME, gives the kernel address of its gang's
// memory.
#define WIDE_THREAD_NAME "wide.thread"

// The most elements or fields that a value of vector or structure type may have.
enum { WIDE_MOST_COMPONENTS = 16 };
// The most operands that an instruction other than a phi may have.
enum { WIDE_MOST_OPERANDS = 16 };

// How the lanes of a gang enter and leave one basic block.
typedef struct {
  gboolean is_divergent; // The block's branch may send lanes both ways.
  gboolean is_join;      // Lanes may arrive by different edges, or at different times.
  gboolean is_split;     // The block may get some, but not all, of the lanes that ran its parent.
  gboolean heads_divergent_loop; // Lanes may leave the block's loop in different iterations.
} WideFlow;

typedef struct {
  Emitter *ir; // Its module is the copy of the kernel that the steps rewrite.
  LLVMTargetDataRef layout;
  LLVMValueRef kernel; // The program of one thread.
  WideVariant variant;
  WideMachine machine;
  guint64 address_offset;
  gboolean
      is_quick; // Build time matters more than speed: no special cases, and one chunk if allowed.

  WideWidths widths;
  guint row;                 // The block's x size, padded so that no chunk straddles two rows.
  guint threads;             // In a block, with the padding.
  guint gangs;               // In a block.
  gboolean waits_at_markers; // Its gangs are not warps, so the whole block runs in step.
  gsize local_size;          // Of a gang's local memory.

  IrGraph *graph;
  WideFlow *flows;       // Indexed by the order of the blocks.
  GHashTable *shapes;    // Instruction or constant → WideShape.
  gboolean has_barriers; // Or markers that gangs must wait at. With one gang, none do.
} WidePlan;

// Puts the block size in, optimises the thread's program, and chooses the widths.
gboolean wide_prepare(WidePlan *plan, LLVMTargetMachineRef machine, GError **reason);
// Leaves only getelementptrs of one index, no allocas, and accesses through this process's
// addresses.
gboolean wide_lower_addresses(WidePlan *plan, GError **reason);
// Moves each pinned block before its siblings with higher numbers. Returns whether it has moved
// any, which leaves the graph out of date.
gboolean wide_restore_order(const IrGraph *graph);
// Refuses types and instructions that have no vector form here.
gboolean wide_check_instructions(const WidePlan *plan, GError **reason);
// Finds every value's shape, and where lanes part and meet. Needs the nested graph.
void wide_analyze(WidePlan *plan);
// Refuses kernels whose threads may wait for each other in ways that masked vectors cannot.
gboolean wide_check_waits(const WidePlan *plan, GError **reason);

// Whether gangs must wait for each other at the instruction.
gboolean wide_plan_waits_at(const WidePlan *plan, LLVMValueRef instruction);
static inline WideFlow *wide_plan_flow(const WidePlan *plan, const IrBlock *block) {
  return &plan->flows[block->order];
}
const WideShape *wide_plan_shape(const WidePlan *plan, LLVMValueRef value);
gboolean wide_plan_is_uniform(const WidePlan *plan, LLVMValueRef value);

// Questions about single values and types.

gboolean wide_is_call_of(LLVMValueRef value, const char *prefix);
// The elements or fields of an aggregate. Any other type is its own only component.
guint wide_component_count(LLVMTypeRef type);
LLVMTypeRef wide_component_type(LLVMTypeRef type, guint index);
gboolean wide_is_aggregate(LLVMTypeRef type);
