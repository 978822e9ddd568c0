// The vector instructions that the wide engine may use.
#pragma once
#include "base/ir/ir.h"

typedef struct {
  guint register_bytes; // The width of a vector register.
  // Without them, a mask is a vector of 32-bit elements that are all ones or all zeros.
  gboolean has_mask_registers;
  gboolean has_masked_access; // Masked loads, stores and gathers of 32- and 64-bit elements.
  // The most lanes that one instruction can permute by run-time indices.
  guint permuted_lanes;
  guint math_bytes;        // The width of SLEEF's vectors, or 0 to call its scalar functions.
  const char *math_suffix; // The suffix of the names of SLEEF's vector functions.
} WideMachine;

// Describes this processor. TANDEM_CPU_VECTORS=sse2|avx2|avx512 makes the engine generate IR as for
// another kind of processor, so that every kind can be tested on any machine. LLVM still compiles
// that IR to instructions that this processor has.
WideMachine wide_machine_detect(void);
// Sets a function's attributes so that LLVM's code generator uses the machine's vector width and
// features.
void wide_machine_apply(const WideMachine *machine, LLVMValueRef function);
