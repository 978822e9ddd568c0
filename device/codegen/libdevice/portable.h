// Math functions for a GPU on a machine that has no CUDA toolkit, and so no libdevice. The __nv_
// functions themselves are in ../math. The functions that those take from SLEEF and the C library
// on the CPU device are written here, in double precision and with only arithmetic, so that they
// compile for a GPU and can be tested on the host.
//
// They favour simplicity and accuracy over speed: they are plain series, with the leading terms
// computed in double-double arithmetic. A float function is the double one with its result rounded.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// The functions of one double. Each row is X(name).
// clang-format off
#define PORTABLE_FUNCTIONS(X)                                                                      \
  X(exp) X(exp2) X(exp10) X(expm1) X(log) X(log2) X(log10) X(log1p)                                \
  X(logb) X(cbrt) X(rcbrt) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh)                               \
  X(atanh) X(sin) X(cos) X(tan) X(sinpi) X(cospi) X(asin) X(acos)                                  \
  X(atan) X(erf) X(erfc) X(erfcx) X(erfinv) X(erfcinv) X(normcdf) X(normcdfinv)
// clang-format on
#define PORTABLE_DECLARE(name) double portable_##name(double x);
PORTABLE_FUNCTIONS(PORTABLE_DECLARE)

double portable_pow(double x, double y);
double portable_atan2(double y, double x);
double portable_fmod(double x, double y);
// Like remquo. *quotient gets the sign and the three low bits of the quotient.
double portable_remainder(double x, double y, int *quotient);
double portable_ldexp(double x, int exponent);
// The exponent that frexp would give.
int portable_exponent(double x);
double portable_norm(int count, const double *values, bool is_reciprocal);

#define ABSOLUTE __builtin_elementwise_abs
#define FUSED __builtin_elementwise_fma
#define NEAREST __builtin_elementwise_roundeven
#define ROOT __builtin_elementwise_sqrt
#define WITH_SIGN __builtin_elementwise_copysign
#define INFINITE __builtin_inf()
#define UNDEFINED __builtin_nan("")

// A double-double number: the exact sum of two doubles, where `low` is smaller than the last bit of
// `high`. The operations on it are valid only for finite values.
typedef struct {
  double high, low;
} Pair;

static inline Pair pair_of(double x) { return (Pair){x, 0}; }
static inline Pair pair_scale(Pair x, double power_of_two) {
  return (Pair){x.high * power_of_two, x.low * power_of_two};
}

static inline Pair pair_sum(double x, double y) {
  double sum = x + y, y_part = sum - x;
  return (Pair){sum, (x - (sum - y_part)) + (y - y_part)};
}

static inline Pair pair_add(Pair x, Pair y) {
  Pair sum = pair_sum(x.high, y.high);
  return pair_sum(sum.high, sum.low + (x.low + y.low));
}

static inline Pair pair_plus(Pair x, double y) { return pair_add(x, pair_of(y)); }

static inline Pair pair_multiply(Pair x, Pair y) {
  double product = x.high * y.high;
  return pair_sum(product, FUSED(x.high, y.high, -product) + FUSED(x.high, y.low, x.low * y.high));
}

static inline Pair pair_times(Pair x, double y) { return pair_multiply(x, pair_of(y)); }

static inline Pair pair_divide(Pair x, Pair y) {
  double quotient = x.high / y.high;
  double rest = FUSED(-quotient, y.high, x.high) + FUSED(-quotient, y.low, x.low);
  return pair_sum(quotient, rest / y.high);
}

static inline Pair pair_root(Pair x) {
  double root = ROOT(x.high);
  return root == 0 ? pair_of(0) : pair_sum(root, (FUSED(-root, root, x.high) + x.low) / (2 * root));
}

// e^x times a factor near 1, for any x that is not a NaN.
double portable_exp_times(Pair x, double factor);
