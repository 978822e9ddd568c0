#include "device/cpu/foreign.h"

#include "base/ir/ir.h"
#include "device/simt/address.h"
#include "device/simt/simt.h"

#include <llvm-c/Target.h>

// It moves an address to where address.h has nothing behind it.
#define WITHHELD_OFFSET ((guint64)CPU_BACKING_OFFSET)

// A part of the parameter buffer that the kernel reads.
typedef struct {
  guint64 start, end;
  gboolean is_followed;
} Read;

static gboolean derives_pointer(LLVMValueRef user) {
  return LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user) || LLVMIsAPHINode(user) ||
         LLVMIsASelectInst(user) || LLVMIsAFreezeInst(user);
}

static gboolean hides_value(LLVMValueRef user, LLVMUseRef use) {
  if (LLVMIsAStoreInst(user))
    return use == LLVMGetOperandUse(user, 1);
  if (LLVMIsAAtomicRMWInst(user) || LLVMIsAAtomicCmpXchgInst(user))
    return use == LLVMGetOperandUse(user, 0);
  if (LLVMIsAICmpInst(user))
    return LLVMIsAConstantPointerNull(LLVMGetOperand(user, 1)) != NULL;
  return LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user);
}

static gboolean is_only_followed(LLVMValueRef pointer) {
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

// What cannot be placed counts as reading all of the buffer.
static void find_reads(LLVMTargetDataRef layout, LLVMValueRef place, guint64 offset,
                       GArray *reads) {
  IR_EACH_USE (use, place) {
    LLVMValueRef user = LLVMGetUser(use);
    Read read = {0, G_MAXUINT64};
    guint64 inner = offset;
    if (LLVMIsAGetElementPtrInst(user) && add_indices(layout, user, &inner)) {
      find_reads(layout, user, inner, reads);
      continue;
    }
    if (LLVMIsALoadInst(user))
      read = (Read){offset, offset + LLVMABISizeOfType(layout, LLVMTypeOf(user)),
                    LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMPointerTypeKind &&
                        is_only_followed(user)};
    else if (LLVMIsAMemCpyInst(user) && LLVMIsAConstantInt(LLVMGetOperand(user, 2)))
      read = (Read){offset, offset + LLVMConstIntGetZExtValue(LLVMGetOperand(user, 2))};
    g_array_append_val(reads, read);
  }
}

static gboolean is_alone(const GArray *reads, const Read *pointer) {
  for (guint i = 0; i < reads->len; i++) {
    const Read *other = &g_array_index(reads, Read, i);
    if (other->start < pointer->end && pointer->start < other->end &&
        (!other->is_followed || other->start != pointer->start))
      return FALSE;
  }
  return TRUE;
}

GArray *cpu_find_followed_pointers(LLVMModuleRef module) {
  g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(Read));
  find_reads(LLVMGetModuleDataLayout(module),
             LLVMGetParam(LLVMGetNamedFunction(module, SIMT_KERNEL_NAME), 0), 0, reads);
  GArray *offsets = g_array_new(FALSE, FALSE, sizeof(guint));
  for (guint i = 0; i < reads->len; i++) {
    const Read *read = &g_array_index(reads, Read, i);
    if (read->is_followed && is_alone(reads, read))
      g_array_append_vals(offsets, &(guint){read->start}, 1);
  }
  return offsets;
}

void cpu_withhold_foreign_pointers(const CpuContext *context, const GArray *offsets,
                                   char *parameters, gsize size) {
  for (guint i = 0; i < offsets->len; i++) {
    gsize offset = g_array_index(offsets, guint, i);
    guint64 address = 0;
    CpuAllocation allocation;
    if (offset + sizeof address > size)
      continue;
    memcpy(&address, parameters + offset, sizeof address);
    if (!cpu_memory_find(context->device->memory, address, &allocation) ||
        cpu_context_reaches(context, &allocation))
      continue;
    address += WITHHELD_OFFSET;
    memcpy(parameters + offset, &address, sizeof address);
  }
}

gboolean cpu_is_withheld(const CpuMemory *memory, guint64 address) {
  return cpu_memory_owns(memory, address - WITHHELD_OFFSET);
}
