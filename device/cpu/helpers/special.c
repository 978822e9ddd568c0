// The less common math functions, computed in long double. Its eleven extra bits of precision make
// simple formulas accurate enough, and its wider exponent prevents intermediate overflow.
#include "device/cpu/helpers/helpers.h"
#include "device/simt/address.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 100 };

// The power series has only positive terms, so it is accurate until a double overflows.
static long double bessel_i(int order, long double x) {
  if (!(fabsl(x) < 720))
    return (order ? x : fabsl(x)) * INFINITY;
  long double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; fabsl(term) > fabsl(sum) * LDBL_EPSILON; k++) {
    term *= x * x / (4.0L * k * (k + order));
    sum += term;
  }
  return sum;
}

static long double scaled_erfc(long double x) {
  if (x < -27)
    return INFINITY;
  if (x < 25) {
    long double square = x * x;
    return expl(square) * (1 + fmal(x, x, -square)) * erfcl(x);
  }
  long double term = 1, sum = 1; // The asymptotic series.
  for (int k = 1; fabsl(term) > LDBL_EPSILON; k++) {
    term *= (1 - 2 * k) / (2 * x * x);
    sum += term;
  }
  return sum * M_2_SQRTPIl / (2 * x);
}

static long double erf_slope(long double x) { return M_2_SQRTPIl * expl(-x * x); }

// Newton's method, for |y| <= 0.5.
static long double solve_erf(long double y) {
  long double x = y / M_2_SQRTPIl, step = x;
  for (int i = 0; i < MOST_STEPS && fabsl(step) > fabsl(x) * 1e-10L; i++)
    x -= step = (erfl(x) - y) / erf_slope(x);
  return x;
}

// Newton's method on the logarithm, which is nearly a parabola, for y <= 0.5.
static long double solve_erfc(long double y) {
  if (!(y > 0))
    return y == 0 ? INFINITY : NAN;
  long double x = sqrtl(-logl(y)), step = x;
  for (int i = 0; i < MOST_STEPS && fabsl(step) > x * 1e-10L; i++) {
    long double tail = erfcl(x);
    x += step = logl(tail / y) * tail / erf_slope(x);
  }
  return x;
}

static long double inverse_erf(long double y) {
  return fabsl(y) <= 0.5L ? solve_erf(y) : copysignl(solve_erfc(1 - fabsl(y)), y);
}

static long double inverse_erfc(long double y) {
  return y < 0.5L ? solve_erfc(y) : inverse_erf(1 - y);
}

#define X(name, expression)                                                                        \
  double cpu_##name(double value) {                                                                \
    long double x = value;                                                                         \
    return (double)(expression);                                                                   \
  }
CPU_PRECISE_FUNCTIONS(X)
#undef X

double cpu_fmod(double x, double y) { return fmod(x, y); }

double cpu_remainder(double x, double y) { return remainder(x, y); }

int cpu_quotient_bits(double x, double y) {
  int bits = 0;
  (void)remquo(x, y, &bits);
  return bits;
}

double cpu_ldexp(double x, int exponent) { return ldexp(x, exponent); }

int cpu_exponent(double x) {
  int exponent = 0;
  (void)frexp(x, &exponent);
  return isfinite(x) ? exponent : 0;
}

double cpu_jn(int order, double x) { return order < 0 ? NAN : (double)jnl(order, x); }

double cpu_yn(int order, double x) { return order < 0 ? NAN : (double)ynl(order, x); }

double cpu_norm(int count, const double *values, int is_reciprocal) {
  const double *backing = cpu_backing((uint64_t)values);
  long double sum = 0;
  for (int i = 0; i < count && !isinf(sum); i++) // An infinity wins over a NaN.
    sum = isinf(backing[i]) ? INFINITY : sum + (long double)backing[i] * backing[i];
  return (double)(is_reciprocal ? 1 / sqrtl(sum) : sqrtl(sum));
}
