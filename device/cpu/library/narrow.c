// The elementary functions of half and bfloat16, on their bits, rounded correctly to nearest. The
// function of floats settles all but the few results that lie next to a tie, and those take double.
#include "device/cpu/library/library.h"

enum { NARROW_NAN = 0x7fff };

static float from_half(uint16_t x) { return BITS_AS(_Float16, x); }
static float from_bfloat16(uint16_t x) { return BITS_AS(float, (uint32_t)x << 16); }

static uint16_t to_half(float x) { return BITS_AS(uint16_t, (_Float16)x); }
static uint16_t to_bfloat16(float x) {
  uint32_t bits = BITS_AS(uint32_t, x);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Moves a finite number that is not zero by a few units in its last place, away from zero or to it.
static float step(float x, int units) { return BITS_AS(float, BITS_AS(int32_t, x) + units); }

// The float next to x whose last bit is set, which rounds to a shorter format just as x would.
static float round_to_odd(double x) {
  float near = (float)x;
  float toward_zero = step(near, __builtin_fabs(near) > __builtin_fabs(x) ? -1 : 0);
  return near == x ? near : BITS_AS(float, BITS_AS(uint32_t, toward_zero) | 1);
}

enum { FLOAT_ERROR = 3 }; // In units in the last place. The functions of floats are within 2.

#define DEFINE(format, name)                                                                       \
  uint16_t nv_##format##_##name(uint16_t bits) {                                                   \
    float x = from_##format(bits), result = nv_##name##f(x), size = __builtin_fabsf(result);       \
    if (size > 0x1p-140F && size < __builtin_inff() &&                                             \
        to_##format(step(size, -FLOAT_ERROR)) != to_##format(step(size, FLOAT_ERROR)))             \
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
