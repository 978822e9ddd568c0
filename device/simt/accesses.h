// Describes the memory that a load, store, atomic or copy uses, and says whether two accesses can
// touch the same byte. It works at every stage from the inlined NVPTX IR to the wide engine's form.
#pragma once
#include "device/simt/simt.h"

// The pure call by which the wide engine asks for the start of its local memory.
#define CPU_LOCAL_MEMORY_NAME "wide.local"

typedef enum {
  CPU_SPACE_LOCAL = 1,
  CPU_SPACE_SHARED = 2,
  CPU_SPACE_GLOBAL = 4,
  CPU_SPACE_READ_ONLY = 8, // Parameters and constants.
  CPU_SPACE_ANY = 15,
} CpuSpace;

// Where a pointer may point.
typedef struct {
  guint spaces;        // A set of CpuSpace.
  LLVMValueRef object; // The variable or pointer argument that it surely derives from, or NULL.
} CpuOrigin;
CpuOrigin cpu_origin_of(LLVMValueRef pointer);
// Whether it surely points to shared or local memory, which only one worker uses.
gboolean cpu_is_private_pointer(LLVMValueRef pointer);

enum { CPU_MOST_TERMS = 8 };

typedef struct {
  LLVMValueRef value;
  LLVMOpcode extension; // How it is widened to 64 bits: LLVMSExt, LLVMZExt or 0.
  gint64 scale;
} CpuTerm;

// The address is `base`, plus the terms, plus `offset`.
typedef struct {
  LLVMValueRef instruction;
  gboolean writes;
  guint64 size; // 0 if it is not a constant.
  CpuOrigin origin;
  LLVMValueRef base;
  CpuTerm terms[CPU_MOST_TERMS];
  guint term_count;
  gint64 offset;
  guint64 record_size; // Of the structure that `base` points to, if that is known, or else 1.
} CpuAccess;

// Fills in an instruction's accesses and returns their number. A copy has a read and then a write.
// With `indices_fit`, the caller knows that no valid 32-bit index has wrapped.
guint cpu_describe_accesses(LLVMValueRef instruction, gboolean indices_fit, CpuAccess accesses[2]);
// Whether the addresses differ by their offsets alone.
gboolean cpu_accesses_share_terms(const CpuAccess *first, const CpuAccess *second);
// Whether their order can matter, in one thread or in any two threads of a block.
gboolean cpu_accesses_conflict(const CpuAccess *first, const CpuAccess *second);
// Whether both stay within an element that no other thread of the same row of the block uses, as
// `a[threadIdx.x] += 1` does.
gboolean cpu_accesses_use_own_element(const CpuAccess *first, const CpuAccess *second);
// Whether it is a load, store or atomic that other threads' accesses are ordered with.
gboolean cpu_is_ordered_access(LLVMValueRef instruction);
