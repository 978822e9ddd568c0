// Replaces uses of a variable's constant address by code that finds the address at run time.
#include "base/ir/indirect.h"

void ir_place_free(IrPlace *place) {
  g_slist_free(place->followers);
  g_free(place);
}

void ir_place_add_follower(IrPlace *place, void *word) {
  g_atomic_pointer_set(&place->followers, g_slist_prepend(place->followers, word));
}

void ir_place_move(IrPlace *place, void *address, gsize size) {
  if (address == place->address)
    return;
  for (GSList *word = g_atomic_pointer_get(&place->followers); word; word = word->next) {
    guintptr value = 0; // It is read with memcpy, since it may be in a packed struct.
    memcpy(&value, word->data, sizeof value);
    guintptr offset = value - (guintptr)place->address;
    if (value && offset <= size)
      memcpy(word->data, &(guintptr){(guintptr)address + offset}, sizeof value);
  }
  place->address = address;
}

typedef struct {
  LLVMValueRef variable;
  IrFindAddress find;
  void *data;
  LLVMBuilderRef builder;
} Rewrite;

static gboolean mentions(LLVMValueRef value, LLVMValueRef variable) {
  for (int i = 0; LLVMIsAConstantExpr(value) && i < LLVMGetNumOperands(value); i++)
    if (mentions(LLVMGetOperand(value, i), variable))
      return TRUE;
  return value == variable;
}

// The instruction that applies a constant expression's operation to other operands. An expression
// that has no equivalent instruction is returned unchanged.
static LLVMValueRef build_like(LLVMBuilderRef builder, LLVMValueRef constant,
                               LLVMValueRef *operands) {
  unsigned count = LLVMGetNumOperands(constant);
  LLVMOpcode opcode = LLVMGetConstOpcode(constant);
  if (opcode == LLVMGetElementPtr)
    return LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(constant), operands[0], operands + 1,
                         count - 1, "");
  if (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMXor)
    return LLVMBuildBinOp(builder, opcode, operands[0], operands[1], "");
  return count == 1 ? LLVMBuildCast(builder, opcode, operands[0], LLVMTypeOf(constant), "")
                    : constant;
}

// Rebuilds a constant expression as instructions that use the variable's run-time address.
static LLVMValueRef expand(const Rewrite *rewrite, LLVMValueRef constant) {
  if (constant == rewrite->variable)
    return rewrite->find(rewrite->builder, rewrite->data);
  if (!mentions(constant, rewrite->variable))
    return constant;
  unsigned count = LLVMGetNumOperands(constant);
  LLVMValueRef *operands = g_new0(LLVMValueRef, count + 2);
  for (unsigned i = 0; i < count; i++)
    operands[i] = expand(rewrite, LLVMGetOperand(constant, i));
  LLVMValueRef result = build_like(rewrite->builder, constant, operands);
  g_free(operands);
  return result;
}

// A phi's operand is computed in the predecessor that it comes from. LLVM requires all edges from
// one predecessor to have the same value.
static LLVMValueRef expand_incoming(const Rewrite *rewrite, LLVMValueRef phi, int index) {
  LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, index);
  for (int i = 0; i < index; i++)
    if (LLVMGetIncomingBlock(phi, i) == from)
      return LLVMGetOperand(phi, i);
  LLVMPositionBuilderBefore(rewrite->builder, LLVMGetBasicBlockTerminator(from));
  return expand(rewrite, LLVMGetOperand(phi, index));
}

static void rewrite_operands(const Rewrite *rewrite, LLVMValueRef instruction) {
  LLVMPositionBuilderBefore(rewrite->builder, instruction);
  for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    if (mentions(operand, rewrite->variable))
      LLVMSetOperand(instruction, i,
                     LLVMIsAPHINode(instruction) ? expand_incoming(rewrite, instruction, i)
                                                 : expand(rewrite, operand));
  }
}

static void list_instructions(LLVMValueRef constant, GPtrArray *instructions) {
  IR_EACH_USE (use, constant) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAInstruction(user))
      g_ptr_array_add(instructions, user);
    else if (LLVMIsAConstantExpr(user))
      list_instructions(user, instructions);
  }
}

static gboolean is_in_use(LLVMValueRef constant) {
  IR_EACH_USE (use, constant) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGlobalValue(user) ? !g_str_has_prefix(ir_name(user), "llvm.")
                                 : !LLVMIsAConstant(user) || is_in_use(user))
      return TRUE;
  }
  return FALSE;
}

gboolean ir_make_indirect(LLVMValueRef variable, IrFindAddress find, void *data) {
  g_auto(LLVMBuilderRef) builder =
      LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(variable)));
  g_autoptr(GPtrArray) instructions = g_ptr_array_new();
  list_instructions(variable, instructions);
  for (guint i = 0; i < instructions->len; i++)
    rewrite_operands(
        &(Rewrite){.variable = variable, .find = find, .data = data, .builder = builder},
        instructions->pdata[i]);
  return !is_in_use(variable);
}
