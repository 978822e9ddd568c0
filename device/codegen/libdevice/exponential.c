// Exponentials, logarithms, powers, and the hyperbolic functions that are made of them.
#include "device/codegen/libdevice/portable.h"

static const Pair ln_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const Pair ln_10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
static const Pair third = {0x1.5555555555555p-2, 0x1.5555555555555p-56};

// For |x| above out_of_range, e^x underflows or overflows. For x above one_sided, e^-x is
// negligible next to e^x.
static const double out_of_range = 800, one_sided = 40;
// Below this, an odd function whose series starts with x rounds to x.
static const double tiny = 0x1p-27;

// Returns r and sets *exponent so that e^x = 2^*exponent * (1 + r).
static Pair reduced_expm1(Pair x, int *exponent) {
  double whole = NEAREST(x.high * (1 / ln_2.high));
  Pair rest = pair_add(x, pair_times(ln_2, -whole)), square = pair_multiply(rest, rest);
  double tail = 1;
#pragma unroll
  for (int n = 15; n > 3; n--)
    tail = FUSED(tail, rest.high * (1.0 / n), 1.0);
  *exponent = (int)whole;
  return pair_add(rest,
                  pair_plus(pair_scale(square, 0.5), square.high * rest.high * tail * (1.0 / 6)));
}

double portable_exp_times(Pair x, double factor) {
  if (!(ABSOLUTE(x.high) < out_of_range))
    return x.high < 0 ? 0 : INFINITE;
  int exponent = 0;
  Pair fraction = pair_plus(reduced_expm1(x, &exponent), 1);
  return portable_ldexp(pair_times(fraction, factor).high, exponent);
}

// e^x - 1, for x up to 2 * one_sided.
static Pair expm1_pair(double x) {
  int exponent = 0;
  Pair fraction = reduced_expm1(pair_of(x), &exponent);
  double power = portable_ldexp(1, exponent);
  return pair_add(pair_scale(fraction, power), pair_sum(power, -1));
}

// Raises a number to the power x. `base` is that number's natural logarithm.
static double power(Pair base, double x) {
  double rough = base.high * x;
  if (rough != rough)
    return rough;
  return portable_exp_times(ABSOLUTE(rough) < out_of_range ? pair_times(base, x) : pair_of(rough),
                            1);
}

double portable_exp(double x) { return power(pair_of(1), x); }
double portable_exp2(double x) { return power(ln_2, x); }
double portable_exp10(double x) { return power(ln_10, x); }

double portable_expm1(double x) {
  return ABSOLUTE(x) < one_sided ? WITH_SIGN(expm1_pair(x).high, x) : portable_exp(x) - 1;
}

// The logarithm of a positive x. With x = m * 2^e and m near 1, log(m) = 2 atanh((m - 1) / (m +
// 1)).
static Pair log_pair(Pair x) {
  int exponent = portable_exponent(x.high);
  exponent -= portable_ldexp(x.high, -exponent) < 0.7071;
  Pair near_one = {portable_ldexp(x.high, -exponent), portable_ldexp(x.low, -exponent)};
  Pair ratio = pair_divide(pair_plus(near_one, -1), pair_plus(near_one, 1));
  Pair square = pair_multiply(ratio, ratio);
  double tail = 0;
#pragma unroll
  for (int n = 27; n > 3; n -= 2)
    tail = FUSED(tail, square.high, 1.0 / n);
  Pair series = pair_plus(pair_multiply(square, pair_plus(third, tail * square.high)), 1);
  return pair_add(pair_times(ln_2, exponent), pair_scale(pair_multiply(ratio, series), 2));
}

static double logarithm(Pair base, Pair x) {
  if (x.high > 0 && x.high < INFINITE)
    return pair_divide(log_pair(x), base).high;
  return x.high == 0 ? -INFINITE : x.high > 0 ? INFINITE : UNDEFINED;
}

double portable_log(double x) { return logarithm(pair_of(1), pair_of(x)); }
double portable_log2(double x) { return logarithm(ln_2, pair_of(x)); }
double portable_log10(double x) { return logarithm(ln_10, pair_of(x)); }
double portable_log1p(double x) {
  return ABSOLUTE(x) < tiny * tiny ? x : logarithm(pair_of(1), pair_sum(1, x));
}

// x^y for any x that is not negative, including 0, infinity and NaN.
static double positive_power(double x, double y) {
  if (x == 0 || x == INFINITE)
    return y != y ? y : (x > 1) == (y > 0) ? INFINITE : 0;
  return x == 1 ? 1 : x != x ? x : power(log_pair(pair_of(x)), y);
}

double portable_pow(double x, double y) {
  if (y == 0 || x == 1)
    return 1;
  bool is_whole = y == NEAREST(y), is_odd = is_whole && y / 2 != NEAREST(y / 2);
  if (x < 0 && x > -INFINITE && !is_whole)
    return UNDEFINED;
  return WITH_SIGN(positive_power(ABSOLUTE(x), y), is_odd ? x : 1);
}

static double cube_root(double x, double sign) {
  if (!(ABSOLUTE(x) > 0 && ABSOLUTE(x) < INFINITE))
    return sign > 0 ? x : 1 / x;
  return WITH_SIGN(power(pair_multiply(log_pair(pair_of(ABSOLUTE(x))), third), sign), x);
}

double portable_cbrt(double x) { return cube_root(x, 1); }
double portable_rcbrt(double x) { return cube_root(x, -1); }

// (e^x + sign e^-x) / 2
static double hyperbolic(double size, double sign) {
  if (!(size < one_sided))
    return size != size ? size : portable_exp_times(pair_of(size), 0.5);
  Pair up = expm1_pair(size), down = pair_divide(up, pair_plus(up, 1));
  return pair_plus(pair_add(up, pair_scale(down, -sign)), 1 + sign).high / 2;
}

double portable_sinh(double x) {
  return ABSOLUTE(x) < tiny ? x : WITH_SIGN(hyperbolic(ABSOLUTE(x), -1), x);
}
double portable_cosh(double x) { return hyperbolic(ABSOLUTE(x), 1); }

double portable_tanh(double x) {
  if (!(ABSOLUTE(x) > tiny))
    return x;
  Pair up = expm1_pair(2 * __builtin_fmin(ABSOLUTE(x), one_sided));
  return WITH_SIGN(pair_divide(up, pair_plus(up, 2)).high, x);
}

// log(x + sqrt(x^2 + term))
static double inverse_hyperbolic(double x, double term) {
  if (x > 1 / (tiny * tiny))
    return x == INFINITE ? x : pair_add(log_pair(pair_of(x)), ln_2).high;
  return log_pair(pair_plus(pair_root(pair_plus(pair_times(pair_of(x), x), term)), x)).high;
}

double portable_asinh(double x) {
  return ABSOLUTE(x) > tiny ? WITH_SIGN(inverse_hyperbolic(ABSOLUTE(x), 1), x) : x;
}
double portable_acosh(double x) { return x >= 1 ? inverse_hyperbolic(x, -1) : UNDEFINED; }

double portable_atanh(double x) {
  if (!(ABSOLUTE(x) < 1))
    return ABSOLUTE(x) == 1 ? x * INFINITE : UNDEFINED;
  return ABSOLUTE(x) > tiny ? log_pair(pair_divide(pair_sum(1, x), pair_sum(1, -x))).high / 2 : x;
}
