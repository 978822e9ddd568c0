// The error function, the normal distribution, and their inverses.
#include "device/codegen/libdevice/portable.h"

static const Pair slope_at_zero = {0x1.20dd750429b6dp+0, 0x1.1ae3a914fed80p-56}; // 2 / sqrt(pi)
static const Pair root_half = {0x1.6a09e667f3bcdp-1, -0x1.bdd3413b26456p-55};
static const double pi = 0x1.921fb54442d18p+1;

// Below this value erf is computed by its Taylor series. Above it, erfc is computed by
// erfcx_beyond.
static const double crossover = 0.75;

static Pair erf_near_zero(Pair x) {
  double square = x.high * x.high, tail = 0;
#pragma unroll
  for (int n = 16; n > 0; n--)
    tail = square * (-1.0 / n) * (tail + 1.0 / (2 * n + 1));
  return pair_multiply(pair_multiply(x, slope_at_zero), pair_sum(1, tail));
}

static Pair square_of(Pair x) {
  return ABSOLUTE(x.high) < 100 ? pair_multiply(x, x) : pair_of(1e4);
}

// erfcx is the integral of (x / pi) e^(-t^2) / (t^2 + x^2). The trapezoid rule with a step of 1/2
// is accurate to 1e-17, apart from a term due to the integrand's poles, which has a closed form.
static double erfcx_beyond(double x) {
  if (x > 1e9)
    return slope_at_zero.high / 2 / x;
  const double decay = 0x1.8ebef9eac820bp-1; // e^(-1/4)
  Pair sum = pair_of(0.5 / x);
  double weight = 1, ratio = decay;
#pragma unroll
  for (int n = 1; n <= 13; n++) {
    weight *= ratio;
    ratio *= decay * decay;
    sum = pair_plus(sum, weight * x / FUSED(x, x, n * n / 4.0));
  }
  double poles = x < 2 * pi ? 2 * portable_exp(x * x) / portable_expm1(4 * pi * x) : 0;
  return sum.high / pi - poles;
}

static double complement(Pair x) {
  if (!(ABSOLUTE(x.high) >= crossover))
    return pair_plus(pair_scale(erf_near_zero(x), -1), 1).high;
  double tail = portable_exp_times(pair_scale(square_of(x), -1), erfcx_beyond(ABSOLUTE(x.high)));
  return x.high > 0 ? tail : 2 - tail;
}

double portable_erfc(double x) { return complement(pair_of(x)); }

double portable_erf(double x) {
  return WITH_SIGN(
      ABSOLUTE(x) < crossover ? erf_near_zero(pair_of(x)).high : 1 - portable_erfc(ABSOLUTE(x)), x);
}

double portable_erfcx(double x) {
  return x >= crossover ? erfcx_beyond(x)
         : x != x       ? x
                        : portable_exp_times(square_of(pair_of(x)), portable_erfc(x));
}

double portable_normcdf(double x) {
  return ABSOLUTE(x) > 100 ? x > 0 : complement(pair_times(root_half, -x)) / 2;
}

// Inverts erf by Newton's method: on erf itself near 0, and on the logarithm of erfc in the tails.
// The caller passes both the value and rest = 1 - |value|, since only one of the two is exact.
static double invert(double value, double rest) {
  if (!(rest > 0))
    return rest == 0 ? value * INFINITE : UNDEFINED;
  bool is_tail = rest < 0.5;
  double goal = is_tail ? portable_log(rest) : ABSOLUTE(value), x = is_tail ? ROOT(-goal) : 0;
  for (int i = 0; i < 7; i++) {
    double scaled = is_tail ? portable_erfcx(x) : portable_exp(x * x);
    double miss = is_tail ? portable_log(scaled) - FUSED(x, x, goal) : goal - portable_erf(x);
    x += miss * scaled / slope_at_zero.high;
  }
  return WITH_SIGN(x, value);
}

double portable_erfinv(double x) { return invert(x, 1 - ABSOLUTE(x)); }
double portable_erfcinv(double x) { return invert(1 - x, x < 1 ? x : 2 - x); }
double portable_normcdfinv(double x) { return 0 - portable_erfcinv(2 * x) / root_half.high; }
