// The trigonometric functions and their inverses.
#include "device/codegen/libdevice/portable.h"

static const Pair half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
static const double half_pi_rest = -0x1.f1976b7ed8fbcp-110;

// An angle as a number of right angles (modulo 4) and a remainder in radians.
typedef struct {
  unsigned quadrant;
  Pair rest;
} Angle;

// 64 bits of 2 / pi, starting with the bit whose weight is 2^-place.
static uint64_t two_over_pi_bits(int place) {
  static const uint64_t words[] = {0,
                                   0xa2f9836e4e441529,
                                   0xfc2757d1f534ddc0,
                                   0xdb6295993c439041,
                                   0xfe5163abdebbc561,
                                   0xb7246e3a424dd2e0,
                                   0x06492eea09d1921c,
                                   0xfe1deb1cb129a73e,
                                   0xe88235f52ebb4484,
                                   0xe99c7026b45f7e41,
                                   0x3991d639835339f4,
                                   0x9c845f8bbdf9283b,
                                   0x1ff897ffde05980f,
                                   0xef2f118b5a0a6d1f,
                                   0x6d367ecf27cb09b7,
                                   0x4f463f669e5fea2d,
                                   0x7527bac7ebe5f17b,
                                   0x3d0739f78a5292ea,
                                   0x6bfb5fb11f8d5d08,
                                   0x56033046fc7b6bab};
  int word = (place + 63) / 64, shift = (place + 63) % 64;
  return shift ? words[word] << shift | words[word + 1] >> (64 - shift) : words[word];
}

// Payne-Hanek reduction. The leading bits of 2 / pi are skipped, since they would only add
// multiples of 2 pi.
static Angle reduce_huge(double x) {
  int exponent = portable_exponent(x) - 53;
  uint64_t digits = (uint64_t)portable_ldexp(x, -exponent);
  __uint128_t turns = ((__uint128_t)digits * two_over_pi_bits(exponent - 1) << 64) +
                      (__uint128_t)digits * two_over_pi_bits(exponent + 63) +
                      ((__uint128_t)digits * two_over_pi_bits(exponent + 127) >> 64);
  __uint128_t fraction = turns << 2;
  int32_t top = (int32_t)(fraction >> 96);
  Pair rest = pair_of(top * 0x1p-32);
  for (int i = 2; i <= 4; i++)
    rest = pair_plus(rest, portable_ldexp((uint32_t)(fraction >> (128 - 32 * i)), -32 * i));
  return (Angle){.quadrant = (unsigned)(turns >> 126) + (top < 0),
                 .rest = pair_multiply(rest, half_pi)};
}

// Reduces a finite x that is not negative.
static Angle reduce(double x) {
  if (x > 0x1p45)
    return reduce_huge(x);
  double whole = NEAREST(x * (1 / half_pi.high));
  Pair rest = pair_times((Pair){half_pi.low, half_pi_rest}, -whole);
  return (Angle){.quadrant = (unsigned)(int64_t)whole,
                 .rest = pair_plus(rest, FUSED(-whole, half_pi.high, x))};
}

// 1 - z / (n (n + 1)) (1 - z / ((n + 2) (n + 3)) (...)), where z is `square` and n is `first`.
static inline double alternating_series(double square, int first) {
  double sum = 1;
#pragma unroll
  for (int n = first + 16; n >= first; n -= 2)
    sum = FUSED(sum, square * (-1.0 / (n * (n + 1))), 1.0);
  return sum;
}

// The sine of the angle plus `more` right angles.
static Pair sine(Angle angle, unsigned more) {
  unsigned quadrant = angle.quadrant + more;
  Pair square = pair_multiply(angle.rest, angle.rest), result;
  double z = square.high;
  if (quadrant & 1)
    result = pair_plus(
        pair_plus(pair_scale(square, -0.5), z * z * alternating_series(z, 5) * (1.0 / 24)), 1);
  else
    result = pair_multiply(angle.rest, pair_sum(1, z * alternating_series(z, 4) * (-1.0 / 6)));
  return pair_scale(result, quadrant & 2 ? -1 : 1);
}

static bool is_finite(double x) { return ABSOLUTE(x) < INFINITE; }

double portable_sin(double x) {
  return is_finite(x) ? sine(reduce(ABSOLUTE(x)), 0).high * WITH_SIGN(1.0, x) : UNDEFINED;
}
double portable_cos(double x) {
  return is_finite(x) ? sine(reduce(ABSOLUTE(x)), 1).high : UNDEFINED;
}

double portable_tan(double x) {
  if (!is_finite(x))
    return UNDEFINED;
  Angle angle = reduce(ABSOLUTE(x));
  return pair_divide(sine(angle, 0), sine(angle, 1)).high * WITH_SIGN(1.0, x);
}

static double sine_of_half_turns(double x, unsigned more) {
  if (!is_finite(x))
    return UNDEFINED;
  double right_angles = 2 * (x - 2 * NEAREST(x / 2)), whole = NEAREST(right_angles);
  return sine((Angle){.quadrant = (unsigned)(int)whole,
                      .rest = pair_times(half_pi, right_angles - whole)},
              more)
      .high;
}

double portable_sinpi(double x) { return x == NEAREST(x) ? x * 0 : sine_of_half_turns(x, 0); }
double portable_cospi(double x) { return sine_of_half_turns(x, 1) + 0; }

// The arctangent of a ratio from 0 to 1. Above tan(pi / 8), the series gives the difference from pi
// / 4.
static Pair arctangent(Pair ratio) {
  bool is_steep = ratio.high > 0.4142;
  if (is_steep)
    ratio = pair_divide(pair_plus(ratio, -1), pair_plus(ratio, 1));
  double square = ratio.high * ratio.high, tail = 0;
#pragma unroll
  for (int n = 45; n > 1; n -= 2)
    tail = FUSED(tail, -square, 1.0 / n);
  return pair_add(pair_scale(half_pi, is_steep ? 0.5 : 0),
                  pair_multiply(ratio, pair_sum(1, -square * tail)));
}

// The angle of the point (x, y), or of (-x, y) if is_left is set. Neither coordinate is negative,
// and the greater one is near 1.
static double angle_of(Pair y, Pair x, bool is_left) {
  Pair angle = y.high <= x.high ? arctangent(pair_divide(y, x))
                                : pair_add(half_pi, pair_scale(arctangent(pair_divide(x, y)), -1));
  return (is_left ? pair_add(pair_scale(half_pi, 2), pair_scale(angle, -1)) : angle).high;
}

double portable_atan2(double y, double x) {
  if (x != x || y != y)
    return UNDEFINED;
  double up = ABSOLUTE(y), along = y == 0 ? 1 : ABSOLUTE(x);
  if (!is_finite(up) || !is_finite(along)) {
    up = !is_finite(up);
    along = !is_finite(along);
  }
  int exponent = 1 - portable_exponent(__builtin_fmax(up, along));
  bool is_left = WITH_SIGN(1.0, x) < 0;
  return WITH_SIGN(angle_of(pair_of(portable_ldexp(up, exponent)),
                            pair_of(portable_ldexp(along, exponent)), is_left),
                   y);
}

double portable_atan(double x) { return portable_atan2(x, 1); }

static Pair root_of_one_minus_square(double x) {
  return pair_root(pair_multiply(pair_sum(1, x), pair_sum(1, -x)));
}

double portable_asin(double x) {
  return ABSOLUTE(x) <= 1
             ? WITH_SIGN(angle_of(pair_of(ABSOLUTE(x)), root_of_one_minus_square(x), false), x)
             : UNDEFINED;
}
double portable_acos(double x) {
  return ABSOLUTE(x) <= 1 ? angle_of(root_of_one_minus_square(x), pair_of(ABSOLUTE(x)), x < 0)
                          : UNDEFINED;
}
