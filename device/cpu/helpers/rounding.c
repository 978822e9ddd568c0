// Arithmetic that rounds in a stated direction, by switching the processor's own rounding.
#include "device/cpu/helpers/helpers.h"

#include <fenv.h>
#include <math.h>

#pragma STDC FENV_ACCESS ON

static void set_rounding(CpuRounding rounding) {
  const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  fesetround(modes[rounding]);
}

#define DEFINE_ROUNDING(type, suffix)                                                              \
  type cpu_round_##type(CpuOperation operation, CpuRounding rounding, type a, type b, type c) {    \
    set_rounding(rounding);                                                                        \
    type result = operation == CPU_ADD        ? a + b                                              \
                  : operation == CPU_MULTIPLY ? a * b                                              \
                  : operation == CPU_DIVIDE   ? a / b                                              \
                  : operation == CPU_FMA      ? fma##suffix(a, b, c)                               \
                                              : sqrt##suffix(a);                                   \
    set_rounding(CPU_ROUND_NEAREST);                                                               \
    return result;                                                                                 \
  }
DEFINE_ROUNDING(float, f)
DEFINE_ROUNDING(double, )
