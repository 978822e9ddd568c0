// Conversions, and arithmetic with a stated rounding.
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

// To integers, saturating. NaN gives 0, or the top bit alone where either type has 64 bits.
#define TO_INTEGER(from, from_width, to, type, sign, width)                                        \
  type saturate_##from##_to_##to(from x) __asm__("llvm.fpto" #sign "i.sat.i" #width                \
                                                 ".f" #from_width);                                \
  type nv_##from##2##to##_rz(from x) {                                                             \
    bool is_marked = __builtin_isnan(x) && from_width + width > 64;                                \
    return is_marked ? (type)INT##width##_MIN : saturate_##from##_to_##to(x);                      \
  }                                                                                                \
  ROUND_TO_INTEGER(from, to, type, rn, roundeven)                                                  \
  ROUND_TO_INTEGER(from, to, type, rd, floor)                                                      \
  ROUND_TO_INTEGER(from, to, type, ru, ceil)
#define ROUND_TO_INTEGER(from, to, type, mode, function)                                           \
  type nv_##from##2##to##_##mode(from x) {                                                         \
    return nv_##from##2##to##_rz(__builtin_elementwise_##function(x));                             \
  }
#define TO_INTEGERS(from, from_width, suffix)                                                      \
  TO_INTEGER(from, from_width, int, int32_t, s, 32)                                                \
  TO_INTEGER(from, from_width, uint, uint32_t, u, 32)                                              \
  TO_INTEGER(from, from_width, ll, int64_t, s, 64)                                                 \
  TO_INTEGER(from, from_width, ull, uint64_t, u, 64)                                               \
  int64_t nv_llrint##suffix(from x) { return nv_##from##2ll_rn(x); }                               \
  int64_t nv_llround##suffix(from x) { return nv_##from##2ll_rz(__builtin_elementwise_round(x)); }
TO_INTEGERS(float, 32, f)
TO_INTEGERS(double, 64, )

// From integers. Each half of a 64-bit one is exact as a double.
#define HIGH_HALF(x) ((double)((x) >> 16 >> 16) * 0x1p32)
#define LOW_HALF(x) ((double)(uint32_t)(x))
#define FROM_INTEGER_DIRECTED(mode, rounding, from, type)                                          \
  float nv_##from##2float_##mode(type x) {                                                         \
    return cpu_narrow(rounding, HIGH_HALF(x), LOW_HALF(x));                                        \
  }                                                                                                \
  double nv_##from##2double_##mode(type x) {                                                       \
    return x ? cpu_round_double(CPU_ADD, rounding, HIGH_HALF(x), LOW_HALF(x), 0) : 0;              \
  }
#define FROM_INTEGER(from, type)                                                                   \
  float nv_##from##2float_rn(type x) { return (float)x; }                                          \
  double nv_##from##2double_rn(type x) { return (double)x; }                                       \
  FOR_DIRECTED_ROUNDINGS(FROM_INTEGER_DIRECTED, from, type)
FROM_INTEGER(int, int32_t)
FROM_INTEGER(uint, uint32_t)
FROM_INTEGER(ll, int64_t)
FROM_INTEGER(ull, uint64_t)

#define NARROW(mode, rounding, unused)                                                             \
  float nv_double2float_##mode(double x) { return cpu_narrow(rounding, x, 0); }
FOR_DIRECTED_ROUNDINGS(NARROW, )
float nv_double2float_rn(double x) { return (float)x; }

// The test of the rounding is made when the library is compiled.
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

// Only the upper words count, of the argument and of the result.
double nv_rcp64h(double x) {
  return nv_hiloint2double(nv_double2hiint(1 / nv_hiloint2double(nv_double2hiint(x), 0)), 0);
}
