#include "offload/compiler/worker/forwarders.h"

#include "base/ir/ir.h"
#include "base/ir/library.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

enum { LONGEST_FORWARDER = 100, DEEPEST_CALL = 1000 };

typedef struct {
  LLVMBuilderRef builder;
  LLVMTargetDataRef layout;
  unsigned byval;       // The attribute's kind.
  GHashTable *verdicts; // A function → whether it is a forwarder. FALSE while it is being visited.
  GHashTable *copies;   // While a call is being inlined: a value of the callee → the caller's.
  GPtrArray *pending;
} Inliner;

static gboolean is_lifetime(LLVMValueRef instruction) {
  return LLVMIsAIntrinsicInst(instruction) &&
         g_str_has_prefix(LLVMGetValueName2(LLVMGetCalledValue(instruction), &(size_t){0}),
                          "llvm.lifetime.");
}

static gboolean is_plain_access(LLVMValueRef access) {
  return LLVMIsAMemIntrinsic(access)
             ? LLVMIsNull(LLVMGetOperand(access, 3))
             : !LLVMGetVolatile(access) && LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic;
}

// Floating-point arithmetic is left out, since later passes treat it by the function that it is in.
static gboolean only_computes(LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMAlloca:
    return LLVMIsConstant(LLVMGetOperand(instruction, 0));
  case LLVMLoad:
    return is_plain_access(instruction);
  case LLVMGetElementPtr:
  case LLVMExtractValue:
  case LLVMInsertValue:
  case LLVMICmp:
  case LLVMSelect:
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
    return TRUE;
  default:
    return LLVMIsABinaryOperator(instruction) &&
           LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMIntegerTypeKind;
  }
}

static gboolean is_plain_write(LLVMValueRef instruction) {
  return (LLVMIsAStoreInst(instruction) || LLVMIsAMemIntrinsic(instruction)) &&
         is_plain_access(instruction);
}

static LLVMValueRef copy_of(const Inliner *inliner, LLVMValueRef value) {
  LLVMValueRef copy = g_hash_table_lookup(inliner->copies, value);
  return copy ? copy : value;
}

// A byval parameter is the callee's own copy of the argument.
static LLVMValueRef pass_argument(const Inliner *inliner, LLVMValueRef call, unsigned index) {
  LLVMValueRef callee = LLVMGetCalledValue(call), argument = LLVMGetOperand(call, index);
  LLVMAttributeRef byval = LLVMGetEnumAttributeAtIndex(callee, index + 1, inliner->byval);
  if (!byval || !LLVMGetFirstUse(LLVMGetParam(callee, index)))
    return argument;
  LLVMTypeRef type = LLVMGetTypeAttributeValue(byval);
  LLVMAttributeRef aligned = LLVMGetEnumAttributeAtIndex(
      callee, index + 1, LLVMGetEnumAttributeKindForName("align", strlen("align")));
  unsigned alignment = aligned ? LLVMGetEnumAttributeValue(aligned) : 1;
  LLVMValueRef copy = LLVMBuildAlloca(inliner->builder, type, "");
  LLVMSetAlignment(copy, MAX(alignment, LLVMGetAlignment(copy)));
  LLVMBuildMemCpy(inliner->builder, copy, alignment, argument, alignment,
                  LLVMConstInt(LLVMInt64TypeInContext(LLVMGetTypeContext(type)),
                               LLVMABISizeOfType(inliner->layout, type), FALSE));
  return copy;
}

// The copies take the call's line. Messages name only the user's line that leads into a library.
static void inline_call(const Inliner *inliner, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  LLVMMetadataRef line = LLVMInstructionGetDebugLoc(call);
  LLVMPositionBuilderBefore(inliner->builder, call);
  g_hash_table_remove_all(inliner->copies);
  for (unsigned i = 0; i < LLVMCountParams(callee); i++)
    g_hash_table_insert(inliner->copies, LLVMGetParam(callee, i), pass_argument(inliner, call, i));
  IR_EACH_INSTRUCTION (source, LLVMGetEntryBasicBlock(callee)) {
    if (LLVMIsAReturnInst(source)) {
      if (LLVMGetNumOperands(source))
        LLVMReplaceAllUsesWith(call, copy_of(inliner, LLVMGetOperand(source, 0)));
      break;
    }
    LLVMValueRef copy = LLVMInstructionClone(source);
    for (int i = 0; i < LLVMGetNumOperands(copy); i++)
      LLVMSetOperand(copy, i, copy_of(inliner, LLVMGetOperand(copy, i)));
    LLVMInsertIntoBuilder(inliner->builder, copy);
    LLVMInstructionSetDebugLoc(copy, line);
    g_hash_table_insert(inliner->copies, source, copy);
  }
  LLVMInstructionEraseFromParent(call);
}

typedef enum { IS_READ = 1, IS_WRITTEN = 2, IS_IN_PARTS = 4, ESCAPES = 8 } Usage;

static guint usage_of(LLVMValueRef pointer, LLVMTypeRef whole) {
  guint usage = 0;
  IR_EACH_USE (use, pointer) {
    LLVMValueRef user = LLVMGetUser(use);
    gboolean is_first = use == LLVMGetOperandUse(user, 0);
    if (LLVMIsALoadInst(user) && is_plain_access(user))
      usage |= IS_READ | (LLVMTypeOf(user) == whole ? 0 : IS_IN_PARTS);
    else if (LLVMIsAStoreInst(user) && is_plain_access(user) && !is_first)
      usage |= IS_WRITTEN | (LLVMTypeOf(LLVMGetOperand(user, 0)) == whole ? 0 : IS_IN_PARTS);
    else if (LLVMIsAMemIntrinsic(user) && is_plain_access(user))
      usage |= (is_first ? IS_WRITTEN : IS_READ) | IS_IN_PARTS;
    else if (LLVMIsAGetElementPtrInst(user))
      usage |= usage_of(user, NULL) | IS_IN_PARTS;
    else if (!is_lifetime(user))
      usage |= ESCAPES;
  }
  return usage;
}

// Removes a pointer with all its uses. An unset value is 0, as elsewhere in device code.
static void erase_with_uses(LLVMValueRef instruction) {
  if (LLVMIsALoadInst(instruction))
    LLVMReplaceAllUsesWith(instruction, LLVMConstNull(LLVMTypeOf(instruction)));
  while (LLVMGetFirstUse(instruction))
    erase_with_uses(LLVMGetUser(LLVMGetFirstUse(instruction)));
  LLVMInstructionEraseFromParent(instruction);
}

// Replaces the loads of the variables that are only loaded and stored whole. Returns whether there
// were any.
static gboolean forward_stores(const Inliner *inliner, LLVMBasicBlockRef block) {
  GHashTable *values = inliner->copies;
  g_hash_table_remove_all(values);
  IR_EACH_INSTRUCTION (each, block) {
    if (LLVMIsAAllocaInst(each) &&
        !(usage_of(each, LLVMGetAllocatedType(each)) & (IS_IN_PARTS | ESCAPES))) {
      g_hash_table_insert(values, each, LLVMConstNull(LLVMGetAllocatedType(each)));
    } else if (LLVMIsAStoreInst(each) && g_hash_table_contains(values, LLVMGetOperand(each, 1))) {
      g_hash_table_insert(values, LLVMGetOperand(each, 1), LLVMGetOperand(each, 0));
      LLVMInstructionEraseFromParent(each);
    } else if (LLVMIsALoadInst(each) && g_hash_table_contains(values, LLVMGetOperand(each, 0))) {
      LLVMReplaceAllUsesWith(each, g_hash_table_lookup(values, LLVMGetOperand(each, 0)));
      LLVMInstructionEraseFromParent(each);
    }
  }
  return g_hash_table_size(values) > 0;
}

// Removes unused values, and variables that are never read or never written. Returns whether there
// were any such variables.
static gboolean remove_unused(const Inliner *inliner, LLVMBasicBlockRef block) {
  g_ptr_array_set_size(inliner->pending, 0);
  IR_EACH (LLVMValueRef, each, LLVMGetLastInstruction(block), LLVMGetPreviousInstruction)
    if (!LLVMGetFirstUse(each) && only_computes(each))
      LLVMInstructionEraseFromParent(each);
    else if (LLVMIsAAllocaInst(each))
      g_ptr_array_add(inliner->pending, each);
  gboolean has_removed = FALSE;
  for (guint i = 0; i < inliner->pending->len; i++) {
    guint usage = usage_of(inliner->pending->pdata[i], NULL);
    if (usage & ESCAPES || (usage & IS_READ && usage & IS_WRITTEN))
      continue;
    erase_with_uses(inliner->pending->pdata[i]);
    has_removed = TRUE;
  }
  return has_removed;
}

// LLVM splits the block where it inlines a call. A variable after that would be allocated
// dynamically, and could not become a register.
static void hoist_variables(const Inliner *inliner, LLVMBasicBlockRef block) {
  LLVMValueRef first_other = NULL;
  IR_EACH_INSTRUCTION (each, block) {
    if (!LLVMIsAAllocaInst(each) || !only_computes(each)) {
      first_other = first_other ? first_other : each;
    } else if (first_other) {
      LLVMInstructionRemoveFromParent(each);
      LLVMPositionBuilderBefore(inliner->builder, first_other);
      LLVMInsertIntoBuilder(inliner->builder, each);
    }
  }
}

static gboolean is_short_and_plain(LLVMBasicBlockRef block) {
  guint length = 0;
  IR_EACH_INSTRUCTION (each, block)
    if (++length > LONGEST_FORWARDER || !(only_computes(each) || is_plain_write(each) ||
                                          is_lifetime(each) || LLVMIsAReturnInst(each)))
      return FALSE;
  return TRUE;
}

// Later passes look for the calls of Tandem's own functions.
static gboolean is_mark(LLVMValueRef function) {
  return strstr(LLVMGetValueName2(function, &(size_t){0}), "__tandem_") != NULL;
}

// Simplifies a function of one basic block, after its callees. Returns whether it is a forwarder.
static gboolean visit(const Inliner *inliner, LLVMValueRef function, guint depth) {
  void *verdict = NULL;
  if (g_hash_table_lookup_extended(inliner->verdicts, function, NULL, &verdict))
    return verdict != NULL;
  g_hash_table_insert(inliner->verdicts, function, NULL);
  if (LLVMCountBasicBlocks(function) != 1 || !ir_is_librarys(function) || depth == DEEPEST_CALL)
    return FALSE;
  LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(function);
  IR_EACH_INSTRUCTION (call, block) {
    LLVMValueRef callee = LLVMIsACallInst(call) ? LLVMIsAFunction(LLVMGetCalledValue(call)) : NULL;
    if (callee && LLVMGlobalGetValueType(callee) == LLVMGetCalledFunctionType(call) &&
        visit(inliner, callee, depth + 1))
      inline_call(inliner, call);
  }
  for (gboolean has_changed = TRUE; has_changed;) {
    has_changed = forward_stores(inliner, block);
    has_changed |= remove_unused(inliner, block);
  }
  hoist_variables(inliner, block);
  if (!is_short_and_plain(block) || is_mark(function))
    return FALSE;
  g_hash_table_insert(inliner->verdicts, function, function);
  return TRUE;
}

void forwarders_inline(LLVMModuleRef module) {
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  Inliner inliner = {.builder = builder,
                     .layout = LLVMGetModuleDataLayout(module),
                     .byval = LLVMGetEnumAttributeKindForName("byval", strlen("byval")),
                     .verdicts = verdicts,
                     .copies = copies,
                     .pending = pending};
  IR_EACH_FUNCTION (function, module)
    visit(&inliner, function, 0);
  IR_EACH_FUNCTION (function, module)
    if (g_hash_table_lookup(verdicts, function) && !LLVMGetFirstUse(function))
      LLVMDeleteFunction(function);
}
