// The elementary functions of half and bfloat16, correctly rounded to nearest. They take and return
// bit patterns. The float function decides most results. The few that lie next to a rounding tie
// are computed again in double.
#include "device/codegen/math/common.h"

enum { NARROW_NAN = 0x7fff };

static float from_half(uint16_t x) { return BITS_AS(_Float16, x); }
static float from_bfloat16(uint16_t x) { return BITS_AS(float, (uint32_t)x << 16); }

static uint16_t to_half(float x) { return BITS_AS(uint16_t, (_Float16)x); }
static uint16_t to_bfloat16(float x) {
  uint32_t bits = BITS_AS(uint32_t, x);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Whether x is so close to a tie that the float function's error could change how it rounds.
static bool is_near_tie(float x, int dropped_bits) {
  enum { ERROR = 3 }; // In units in the last place.
  uint32_t unit = 1U << dropped_bits;
  return (BITS_AS(uint32_t, x) + unit / 2 + ERROR) % unit <= 2 * ERROR;
}

// A value that is subnormal as a half is rounded at the exponent of the smallest normal half.
// Adding that number gives the float the same exponent.
static bool is_near_half_tie(float x) {
  float size = __builtin_fabsf(x);
  return is_near_tie(size < 0x1p-14F ? size + 0x1p-14F : size, 13);
}
static bool is_near_bfloat16_tie(float x) { return is_near_tie(x, 16); }

// Rounds x to a float, choosing the neighbour whose last bit is set if x is not exact. That float
// rounds to a narrower format just as x would.
static float round_to_odd(double x) {
  float near = (float)x;
  uint32_t toward_zero = BITS_AS(uint32_t, near) - (__builtin_fabs(near) > __builtin_fabs(x));
  return near == x ? near : BITS_AS(float, toward_zero | 1);
}

#define DEFINE(format, name)                                                                       \
  uint16_t nv_##format##_##name(uint16_t bits) {                                                   \
    float x = from_##format(bits), result = nv_##name##f(x);                                       \
    if (is_near_##format##_tie(result))                                                            \
      result = round_to_odd(nv_##name(x));                                                         \
    return __builtin_isnan(result) ? NARROW_NAN : to_##format(result);                             \
  }
#define FOR_BOTH_FORMATS(name)                                                                     \
  float nv_##name##f(float x);                                                                     \
  double nv_##name(double x);                                                                      \
  DEFINE(half, name) DEFINE(bfloat16, name)
FOR_BOTH_FORMATS(exp)
FOR_BOTH_FORMATS(exp2)
FOR_BOTH_FORMATS(exp10)
FOR_BOTH_FORMATS(log)
FOR_BOTH_FORMATS(log2)
FOR_BOTH_FORMATS(log10)
FOR_BOTH_FORMATS(sin)
FOR_BOTH_FORMATS(cos)
FOR_BOTH_FORMATS(tanh)
FOR_BOTH_FORMATS(rsqrt)
