// Defines, for a GPU, the functions that ../math takes from SLEEF and from the native helpers on
// the CPU device. The gamma and Bessel functions are missing, so a kernel that calls them needs the
// toolkit's libdevice.
#include "device/codegen/libdevice/portable.h"
#include "device/codegen/math/primitives.h"

#define SLEEF(name, accuracy)                                                                      \
  double Sleef_##name##_##accuracy(double x) { return portable_##name(x); }                        \
  float Sleef_##name##f_##accuracy(float x) { return (float)portable_##name(x); }
#define SLEEF_BINARY(name)                                                                         \
  double Sleef_##name##_u10(double x, double y) { return portable_##name(x, y); }                  \
  float Sleef_##name##f_u10(float x, float y) { return (float)portable_##name(x, y); }
#define BIND(name)                                                                                 \
  SLEEF(name, u10)                                                                                 \
  double cpu_##name(double value) { return portable_##name(value); }
PORTABLE_FUNCTIONS(BIND)
SLEEF(erfc, u15)
SLEEF(sinpi, u05)
SLEEF(cospi, u05)
SLEEF_BINARY(pow)
SLEEF_BINARY(atan2)

// The fast intrinsics, such as __sinf, use the hardware's approximate instructions.
float Sleef_sinf_u35(float x) { return __nvvm_sin_approx_f(x); }
float Sleef_cosf_u35(float x) { return __nvvm_cos_approx_f(x); }
float Sleef_tanf_u35(float x) { return __nvvm_sin_approx_f(x) / __nvvm_cos_approx_f(x); }
float Sleef_log2f_u35(float x) { return __nvvm_lg2_approx_f(x); }
float Sleef_logf_u35(float x) { return __nvvm_lg2_approx_f(x) * 0.69314718056F; }
float Sleef_exp10f_u35(float x) { return __nvvm_ex2_approx_f(x * 3.32192809489F); }

double cpu_fmod(double x, double y) { return portable_fmod(x, y); }
double cpu_remainder(double x, double y) { return portable_remainder(x, y, &(int){0}); }
double cpu_ldexp(double x, int exponent) { return portable_ldexp(x, exponent); }
int cpu_exponent(double x) { return portable_exponent(x); }
double cpu_norm(int count, const double *values, int is_reciprocal) {
  return portable_norm(count, values, is_reciprocal);
}

int cpu_quotient_bits(double x, double y) {
  int quotient = 0;
  portable_remainder(x, y, &quotient);
  return quotient;
}

// The operation and the rounding are constants after inlining, so only one instruction remains.
#define DIRECTED(name, suffix, ...)                                                                \
  (rounding == CPU_ROUND_ZERO   ? __nvvm_##name##_rz##suffix(__VA_ARGS__)                          \
   : rounding == CPU_ROUND_DOWN ? __nvvm_##name##_rm##suffix(__VA_ARGS__)                          \
                                : __nvvm_##name##_rp##suffix(__VA_ARGS__))
#define ROUND(type, suffix)                                                                        \
  __attribute__((always_inline)) type cpu_round_##type(                                            \
      CpuOperation operation, CpuRounding rounding, type a, type b, type c) {                      \
    return operation == CPU_ADD        ? DIRECTED(add, suffix, a, b)                               \
           : operation == CPU_MULTIPLY ? DIRECTED(mul, suffix, a, b)                               \
           : operation == CPU_DIVIDE   ? DIRECTED(div, suffix, a, b)                               \
           : operation == CPU_FMA      ? DIRECTED(fma, suffix, a, b, c)                            \
                                       : DIRECTED(sqrt, suffix, a);                                \
  }
ROUND(float, _f)
ROUND(double, _d)
