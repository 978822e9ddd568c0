#include "device/codegen/ptx_selects.h"

#include "base/ir/emit.h"
#include "base/ir/graph.h"

enum { LONGEST_SIDE = 2 };

static gboolean is_cheap(LLVMValueRef instruction) {
  return LLVMGetInstructionOpcode(instruction) == LLVMFNeg ||
         (LLVMIsABinaryOperator(instruction) && !ir_is_division(instruction));
}

// The block that branches to a short side, or the block itself if it is no such side.
static const IrBlock *before_side(const IrBlock *block) {
  guint length = 0;
  if (block->predecessors->len != 1 || block->successors->len != 1)
    return block;
  IR_EACH_INSTRUCTION (instruction, block->basic)
    if (!LLVMIsABranchInst(instruction) && (!is_cheap(instruction) || ++length > LONGEST_SIDE))
      return block;
  return block->predecessors->pdata[0];
}

// The sides stay, empty, for the code generator to remove.
static void select_in(Emitter *emit, const IrBlock *join, const IrBlock *fork) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(fork->basic);
  emit_before(emit, branch);
  IR_EACH_OF (IrBlock, side, join->predecessors)
    IR_EACH_INSTRUCTION (instruction, side->basic)
      if (side != fork && !LLVMIsABranchInst(instruction)) {
        LLVMInstructionRemoveFromParent(instruction);
        LLVMInsertIntoBuilder(emit->builder, instruction);
      }
  LLVMBasicBlockRef taken = LLVMGetSuccessor(branch, 0);
  IR_EACH_PHI (phi, join) {
    guint first = LLVMGetIncomingBlock(phi, 0) != (taken == join->basic ? fork->basic : taken);
    LLVMReplaceAllUsesWith(phi, emit_select(emit, LLVMGetCondition(branch),
                                            LLVMGetIncomingValue(phi, first),
                                            LLVMGetIncomingValue(phi, !first)));
  }
}

void ptx_select_values(LLVMModuleRef module) {
  g_auto(Emitter) emit = emitter_new(module);
  IR_EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    g_autoptr(IrGraph) graph = ir_graph_new(function);
    IR_EACH_OF (IrBlock, join, graph->blocks) {
      LLVMValueRef phi = LLVMIsAPHINode(LLVMGetFirstInstruction(join->basic));
      if (!phi || join->predecessors->len != 2 || LLVMCountIncoming(phi) != 2 ||
          join->predecessors->pdata[0] == join->predecessors->pdata[1])
        continue;
      const IrBlock *fork = before_side(join->predecessors->pdata[0]);
      if (fork == before_side(join->predecessors->pdata[1]) && fork->order < join->order &&
          fork->successors->len == 2 && LLVMIsABranchInst(LLVMGetBasicBlockTerminator(fork->basic)))
        select_in(&emit, join, fork);
    }
  }
}
