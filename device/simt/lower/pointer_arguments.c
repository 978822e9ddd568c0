// Finds the pointers in the parameter buffer whose values the kernel cannot observe, because it
// only dereferences them or compares them with null. A launch may replace such a pointer with one
// that faults. This pass runs after inlining, and before addresses are translated.
#include "base/ir/ir.h"
#include "device/simt/lower/passes.h"

#include <llvm-c/Target.h>

// A part of the parameter buffer that the kernel reads.
typedef struct {
  guint64 start, end;
  gboolean is_dereferenced;
} Read;

static gboolean derives_pointer(LLVMValueRef user) {
  return LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user) || LLVMIsAPHINode(user) ||
         LLVMIsASelectInst(user) || LLVMIsAFreezeInst(user);
}

// Whether the use reveals nothing about the pointer's value, other than whether it is null.
static gboolean hides_value(LLVMValueRef user, LLVMUseRef use) {
  if (LLVMIsAStoreInst(user))
    return use == LLVMGetOperandUse(user, 1);
  if (LLVMIsAAtomicRMWInst(user) || LLVMIsAAtomicCmpXchgInst(user))
    return use == LLVMGetOperandUse(user, 0);
  if (LLVMIsAICmpInst(user))
    return LLVMIsAConstantPointerNull(LLVMGetOperand(user, 1)) != NULL;
  return LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user);
}

static gboolean is_only_dereferenced(LLVMValueRef pointer) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  for (g_ptr_array_add(pending, pointer); pending->len;) {
    LLVMValueRef value = g_ptr_array_steal_index_fast(pending, pending->len - 1);
    IR_EACH_USE (use, value) {
      LLVMValueRef user = LLVMGetUser(use);
      if (!derives_pointer(user) && !hides_value(user, use))
        return FALSE;
      if (derives_pointer(user) && g_hash_table_add(seen, user))
        g_ptr_array_add(pending, user);
    }
  }
  return TRUE;
}

// Returns FALSE unless every index is a constant.
static gboolean add_indices(LLVMTargetDataRef layout, LLVMValueRef step, guint64 *offset) {
  LLVMTypeRef type = LLVMGetGEPSourceElementType(step);
  for (int i = 1; i < LLVMGetNumOperands(step); i++) {
    if (!LLVMIsAConstantInt(LLVMGetOperand(step, i)))
      return FALSE;
    gint64 index = LLVMConstIntGetSExtValue(LLVMGetOperand(step, i));
    if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      *offset += LLVMOffsetOfElement(layout, type, index);
      type = LLVMStructGetTypeAtIndex(type, index);
    } else {
      type = i > 1 ? LLVMGetElementType(type) : type;
      *offset += index * LLVMABISizeOfType(layout, type);
    }
  }
  return TRUE;
}

// A use whose offset or size is unknown counts as a read of the whole buffer.
static void find_reads(LLVMTargetDataRef layout, LLVMValueRef place, guint64 offset,
                       GArray *reads) {
  IR_EACH_USE (use, place) {
    LLVMValueRef user = LLVMGetUser(use);
    Read read = {.start = 0, .end = G_MAXUINT64};
    guint64 inner = offset;
    if (LLVMIsAGetElementPtrInst(user) && add_indices(layout, user, &inner)) {
      find_reads(layout, user, inner, reads);
      continue;
    }
    if (LLVMIsALoadInst(user))
      read = (Read){.start = offset,
                    .end = offset + LLVMABISizeOfType(layout, LLVMTypeOf(user)),
                    .is_dereferenced = LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMPointerTypeKind &&
                                       is_only_dereferenced(user)};
    else if (LLVMIsAMemCpyInst(user) && LLVMIsAConstantInt(LLVMGetOperand(user, 2)))
      read = (Read){.start = offset,
                    .end = offset + LLVMConstIntGetZExtValue(LLVMGetOperand(user, 2))};
    g_array_append_val(reads, read);
  }
}

// Whether every read that overlaps the pointer loads the same pointer, only to dereference it.
static gboolean is_alone(const GArray *reads, const Read *pointer) {
  for (guint i = 0; i < reads->len; i++) {
    const Read *other = &g_array_index(reads, Read, i);
    if (other->start < pointer->end && pointer->start < other->end &&
        (!other->is_dereferenced || other->start != pointer->start))
      return FALSE;
  }
  return TRUE;
}

gboolean lower_pointer_arguments(Lowering *lowering) {
  LLVMModuleRef module = lowering->emit.module;
  g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(Read));
  find_reads(LLVMGetModuleDataLayout(module),
             LLVMGetParam(LLVMGetNamedFunction(module, SIMT_KERNEL_NAME), 0), 0, reads);
  GArray *offsets = g_array_new(FALSE, FALSE, sizeof(guint));
  for (guint i = 0; i < reads->len; i++) {
    const Read *read = &g_array_index(reads, Read, i);
    if (read->is_dereferenced && is_alone(reads, read))
      g_array_append_vals(offsets, &(guint){read->start}, 1);
  }
  lowering->kernel->dereferenced_pointers = offsets;
  return TRUE;
}
