// Picks the wide engine's vector instructions from what the processor reports.
#include "device/simt/wide/machine.h"

static const WideMachine machines[] = {
    {.register_bytes = 16, .math_bytes = 16, .math_suffix = "sse2"},
    {.register_bytes = 32,
     .has_masked_access = TRUE,
     .permuted_lanes = 8,
     .math_bytes = 32,
     .math_suffix = "avx2"},
    {.register_bytes = 64,
     .has_mask_registers = TRUE,
     .has_masked_access = TRUE,
     .permuted_lanes = 16,
     .math_bytes = 64,
     .math_suffix = "avx512f"},
};
static const char *const names[] = {"sse2", "avx2", "avx512"};

WideMachine wide_machine_detect(void) {
  gboolean has_fma = __builtin_cpu_supports("fma");
  guint kind = !has_fma || !__builtin_cpu_supports("avx2")                                  ? 0
               : !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl") ? 1
                                                                                            : 2;
  WideMachine machine = machines[kind];
  const char *wanted = g_getenv("TANDEM_CPU_VECTORS");
  for (guint other = 0; other < G_N_ELEMENTS(machines); other++)
    if (g_strcmp0(wanted, names[other]) == 0)
      machine = machines[other];
  machine.permuted_lanes = machines[kind].permuted_lanes;
  // The SLEEF functions must be ones that this processor can run, and must use FMA exactly when
  // SLEEF's scalar functions do.
  machine.math_suffix = machines[kind].math_suffix;
  machine.math_bytes = machines[kind].math_bytes;
  if (machine.math_bytes > machine.register_bytes || (kind == 0 && has_fma))
    machine.math_bytes = 0;
  return machine;
}

void wide_machine_apply(const WideMachine *machine, LLVMValueRef function) {
  // Without fast-gather, LLVM expands a masked gather into one branch for each lane.
  char *host = LLVMGetHostCPUFeatures();
  g_autofree char *features = g_strconcat(host, ",+fast-gather", NULL);
  LLVMDisposeMessage(host);
  LLVMAddTargetDependentFunctionAttr(function, "target-features", features);
  g_autofree char *bits = g_strdup_printf("%u", machine->register_bytes * 8);
  LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", bits);
  LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", bits);
  // Tuning for some processors enables a second instruction scheduler. That doubles the time to
  // compile long blocks, and gains nothing on an out-of-order processor.
  LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", "generic");
  // A stack frame can be far larger than the guard area below the stack.
  LLVMAddTargetDependentFunctionAttr(function, "probe-stack", "inline-asm");
}
