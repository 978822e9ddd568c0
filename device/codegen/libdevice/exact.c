// The functions that work on a number's exponent, or whose results are exact.
#include "device/codegen/libdevice/portable.h"

enum { BIAS = 1023, FRACTION_BITS = 52, EXPONENT_LIMIT = 1100 };

static bool is_ordinary(double x) { return x != 0 && ABSOLUTE(x) < INFINITE; }

static double power_of_two(int exponent) {
  return __builtin_bit_cast(double, (uint64_t)(exponent + BIAS) << FRACTION_BITS);
}

// Multiplies by 2^exponent in two steps, since the whole factor may not be representable.
static double scale(double x, int exponent) {
  return x * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

int portable_exponent(double x) {
  int lift = ABSOLUTE(x) < 0x1p-1022 ? 64 : 0;
  uint64_t bits = __builtin_bit_cast(uint64_t, ABSOLUTE(x) * power_of_two(lift));
  return is_ordinary(x) ? (int)(bits >> FRACTION_BITS) - (BIAS - 1) - lift : 0;
}

// x is first scaled into [0.5, 1), so that only the last multiplication can round.
double portable_ldexp(double x, int exponent) {
  int own = portable_exponent(x);
  int64_t total = (int64_t)own + exponent;
  total = total > EXPONENT_LIMIT    ? EXPONENT_LIMIT
          : total < -EXPONENT_LIMIT ? -EXPONENT_LIMIT
                                    : total;
  return scale(scale(x, -own), (int)total);
}

double portable_logb(double x) {
  return is_ordinary(x) ? portable_exponent(x) - 1 : x == 0 ? -INFINITE : x * x;
}

// Long division, in which each subtraction is exact.
double portable_fmod(double x, double y) {
  double rest = ABSOLUTE(x), divisor = ABSOLUTE(y);
  if (!(rest < INFINITE && divisor > 0))
    return UNDEFINED;
  while (rest >= divisor) {
    double multiple = portable_ldexp(divisor, portable_exponent(rest) - portable_exponent(divisor));
    rest -= multiple > rest ? multiple / 2 : multiple;
  }
  return WITH_SIGN(rest, x);
}

double portable_remainder(double x, double y, int *quotient) {
  double divisor = ABSOLUTE(y), rest = portable_fmod(ABSOLUTE(x), 8 * divisor);
  int bits = 0;
  for (int bit = 4; bit; bit /= 2) {
    if (rest >= bit * divisor) {
      rest -= bit * divisor;
      bits += bit;
    }
  }
  if (rest > divisor - rest || (rest == divisor - rest && bits % 2)) {
    rest -= divisor;
    bits++;
  }
  *quotient = (x < 0) == (y < 0) ? bits % 8 : -(bits % 8);
  return rest * WITH_SIGN(1.0, x);
}

// The result is infinite if any value is, even if another value is NaN.
double portable_norm(int count, const double *values, bool is_reciprocal) {
  double greatest = 0;
  for (int i = 0; i < count; i++)
    greatest = __builtin_fmax(greatest, ABSOLUTE(values[i]));
  int exponent = portable_exponent(greatest);
  Pair sum = pair_of(0);
  for (int i = 0; i < count; i++) {
    double value = portable_ldexp(values[i], -exponent);
    sum = pair_add(sum, pair_times(pair_of(value), value));
  }
  double length = greatest == INFINITE ? INFINITE : pair_root(sum).high;
  return is_reciprocal ? portable_ldexp(1 / length, -exponent) : portable_ldexp(length, exponent);
}
