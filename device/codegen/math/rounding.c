// Conversions, and arithmetic with an explicit rounding. The conversions that are just a cvt
// instruction are listed in device/ptx/functions.h instead.
#include "device/codegen/math/common.h"

#define REINTERPRET(name, to, from)                                                                \
  to nv_##name(from x) { return BITS_AS(to, x); }
REINTERPRET(float_as_int, int32_t, float)
REINTERPRET(float_as_uint, uint32_t, float)
REINTERPRET(int_as_float, float, int32_t)
REINTERPRET(uint_as_float, float, uint32_t)
REINTERPRET(double_as_longlong, int64_t, double)
REINTERPRET(longlong_as_double, double, int64_t)

uint32_t nv_double2hiint(double x) { return BITS_AS(uint64_t, x) >> 32; }
uint32_t nv_double2loint(double x) { return BITS_AS(uint64_t, x); }

double nv_hiloint2double(uint32_t high, uint32_t low) {
  return BITS_AS(double, (uint64_t)high << 32 | low);
}

uint16_t nv_float2half_rn(float x) { return BITS_AS(uint16_t, (_Float16)x); }
float nv_half2float(uint16_t x) { return BITS_AS(_Float16, x); }

// No instruction rounds halves away from zero. Like cvt, these saturate and give INT64_MIN for NaN.
#define ROUND_TO_INTEGER(type, f)                                                                  \
  int64_t saturate_##type(type x) __asm__("llvm.fptosi.sat.i64." LLVM_NAME_##type);                \
  int64_t nv_llround##f(type x) {                                                                  \
    return __builtin_isnan(x) ? INT64_MIN : saturate_##type(__builtin_elementwise_round(x));       \
  }
#define LLVM_NAME_float "f32"
#define LLVM_NAME_double "f64"
FOR_BOTH_PRECISIONS(ROUND_TO_INTEGER)

#define FROM_INTEGER(from, type)                                                                   \
  float nv_##from##2float_rn(type x) { return (float)x; }                                          \
  double nv_##from##2double_rn(type x) { return (double)x; }
FROM_INTEGER(int, int32_t)
FROM_INTEGER(uint, uint32_t)
FROM_INTEGER(ll, int64_t)
FROM_INTEGER(ull, uint64_t)

// Each half of a 64-bit integer is exact as a double, so only their sum is rounded.
#define TO_DOUBLE(mode, rounding, from, type)                                                      \
  double nv_##from##2double_##mode(type x) {                                                       \
    double high = (double)(x >> 32) * 0x1p32, low = (uint32_t)x;                                   \
    return x ? cpu_round_double(CPU_ADD, rounding, high, low, 0) : 0;                              \
  }
FOR_DIRECTED_ROUNDINGS(TO_DOUBLE, ll, int64_t)
FOR_DIRECTED_ROUNDINGS(TO_DOUBLE, ull, uint64_t)

float nv_double2float_rn(double x) { return (float)x; }

// `rounding` is a constant, so the test is folded when the library is compiled.
#define ROUNDED(type, rounding, plain, operation, ...)                                             \
  return rounding == CPU_ROUND_NEAREST ? plain : cpu_round_##type(operation, rounding, __VA_ARGS__)
#define ARITHMETIC(mode, rounding, type, letter, suffix)                                           \
  type nv_##letter##add_##mode(type x, type y) {                                                   \
    ROUNDED(type, rounding, x + y, CPU_ADD, x, y, 0);                                              \
  }                                                                                                \
  type nv_##letter##sub_##mode(type x, type y) { return nv_##letter##add_##mode(x, -y); }          \
  type nv_##letter##mul_##mode(type x, type y) {                                                   \
    ROUNDED(type, rounding, (x * y), CPU_MULTIPLY, x, y, 0);                                       \
  }                                                                                                \
  type nv_##letter##div_##mode(type x, type y) {                                                   \
    ROUNDED(type, rounding, x / y, CPU_DIVIDE, x, y, 0);                                           \
  }                                                                                                \
  type nv_##letter##rcp_##mode(type x) { return nv_##letter##div_##mode(1, x); }                   \
  type nv_##letter##sqrt_##mode(type x) {                                                          \
    ROUNDED(type, rounding, __builtin_elementwise_sqrt(x), CPU_SQRT, x, 0, 0);                     \
  }                                                                                                \
  type nv_fma##suffix##_##mode(type x, type y, type z) {                                           \
    ROUNDED(type, rounding, __builtin_elementwise_fma(x, y, z), CPU_FMA, x, y, z);                 \
  }                                                                                                \
  type nv_fma##suffix##_ieee_##mode(type x, type y, type z) {                                      \
    return nv_fma##suffix##_##mode(x, y, z);                                                       \
  }
ARITHMETIC(rn, CPU_ROUND_NEAREST, float, f, f)
ARITHMETIC(rn, CPU_ROUND_NEAREST, double, d, )
FOR_DIRECTED_ROUNDINGS(ARITHMETIC, float, f, f)
FOR_DIRECTED_ROUNDINGS(ARITHMETIC, double, d, )

float nv_frsqrt_rn(float x) { return (float)(1 / __builtin_sqrt(x)); }

// Only the upper 32 bits of the argument are used, and the lower 32 bits of the result are zero.
double nv_rcp64h(double x) {
  return nv_hiloint2double(nv_double2hiint(1 / nv_hiloint2double(nv_double2hiint(x), 0)), 0);
}
