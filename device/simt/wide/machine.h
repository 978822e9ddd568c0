// The vector instructions that the wide engine may use.
#pragma once
#include "base/ir/ir.h"

typedef struct {
  guint register_bytes;        // The width of the vectors that it works in.
  gboolean has_mask_registers; // Else a mask is a vector of 32-bit elements, all ones or all zeros.
  gboolean has_masked_access;  // Masked loads, stores and gathers of 32- and 64-bit elements.
  guint permuted_lanes;        // The most that one instruction can reorder as the code runs.
  guint math_bytes;            // The width of SLEEF's vectors, or 0 to call its scalar functions.
  const char *math_suffix;     // What SLEEF's names for them end with.
} WideMachine;

// This processor's. TANDEM_CPU_VECTORS=sse2|avx2|avx512 shapes the code as for another kind, so
// that every kind can be tested anywhere: LLVM still picks instructions that this one has.
WideMachine wide_machine_detect(void);
// Makes the code generator treat a function as the machine's description does.
void wide_machine_apply(const WideMachine *machine, LLVMValueRef function);
