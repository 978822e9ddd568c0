// The math that a GPU uses when there is no toolkit, against the C library's in long double.
extern "C" {
#include "device/codegen/libdevice/portable.h"
}

#include <cmath>
#include <gtest/gtest.h>
#include <random>

namespace {

using Wide = long double;

// Special values, then every scale of either sign, with more where the functions change most.
std::vector<double> arguments(unsigned seed) {
  std::vector<double> values = {NAN};
  for (double size : {0.0, 0x1p-1074, 0x1p-1022, 0.5, 1.0, 1.5, 2.0, 3.0, 709.7, 710.4, 745.0,
                      0x1.6ac5b262ca1ffp+849, 0x1.fffffffffffffp1023, HUGE_VAL})
    values.insert(values.end(), {size, -size});
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> fraction(-2, 2);
  for (int i = 0; i < 20000; i++) {
    int exponent = i % 4 ? (int)(random() % 12) - 4 : (int)(random() % 2080) - 1060;
    values.push_back(i % 16 == 1 ? 1 + std::ldexp(fraction(random), -(int)(random() % 52))
                                 : std::ldexp(fraction(random), exponent));
  }
  return values;
}

// In units of the last place. A wrong NaN, infinity or sign of zero is infinitely wrong.
double error_of(double got, Wide exact) {
  auto expected = (double)exact;
  if (std::isnan(expected) || std::isnan(got))
    return std::isnan(expected) == std::isnan(got) ? 0 : HUGE_VAL;
  if (std::isinf(expected) || exact == 0)
    return got == expected && std::signbit(got) == std::signbit(expected) ? 0 : HUGE_VAL;
  return (double)std::ldexp(std::fabs(got - exact), 52 - std::max(std::ilogb(exact), -1022));
}

template <class Exact>
void check(const char *name, double (*function)(double), Exact exact, double bound) {
  for (double x : arguments(1))
    ASSERT_LE(error_of(function(x), exact((Wide)x)), bound) << name << std::hexfloat << " " << x;
}

template <class Function, class Exact>
void check_binary(const char *name, Function function, Exact exact, double bound) {
  std::vector<double> left = arguments(1), right = arguments(2);
  for (size_t i = 0; i < left.size(); i++)
    for (size_t j : {i, i % 29, i / 29 % 29})
      for (double x : {left[i], left[i % 29]})
        ASSERT_LE(error_of(function(x, right[j]), exact((Wide)x, (Wide)right[j])), bound)
            << name << std::hexfloat << " " << x << " " << right[j];
}

// The bounds are those of the CUDA programming guide. It counts from the rounded result, which is
// itself up to half a unit from the exact one that is used here.
#define CHECK(name, bound) check(#name, portable_##name, name##l, (bound) + 0.5)

TEST(Libdevice, ExponentialsAndLogarithms) {
  CHECK(exp, 1);
  CHECK(exp2, 1);
  CHECK(exp10, 1);
  CHECK(expm1, 1);
  CHECK(log, 1);
  CHECK(log2, 1);
  CHECK(log10, 1);
  CHECK(log1p, 1);
  CHECK(cbrt, 1);
  check("rcbrt", portable_rcbrt, [](Wide x) { return 1 / cbrtl(x); }, 1.5);
  check_binary("pow", portable_pow, powl, 2.5);
}

TEST(Libdevice, HyperbolicFunctions) {
  CHECK(sinh, 2);
  CHECK(cosh, 1);
  CHECK(tanh, 1);
  CHECK(asinh, 3);
  CHECK(acosh, 3);
  CHECK(atanh, 2);
}

TEST(Libdevice, TrigonometricFunctions) {
  CHECK(sin, 2);
  CHECK(cos, 2);
  CHECK(tan, 2);
  CHECK(asin, 2);
  CHECK(acos, 2);
  CHECK(atan, 2);
  check_binary("atan2", portable_atan2, atan2l, 2.5);
  auto sinpil = [](Wide x) {
    return x == rintl(x) ? x * 0
                         : sinl(M_PIl * remainderl(x, 1)) * (fmodl(rintl(x), 2) == 0 ? 1 : -1);
  };
  auto cospil = [](Wide x) { return sinl(M_PIl * (0.5L - fabsl(remainderl(x, 2)))); };
  CHECK(sinpi, 2);
  CHECK(cospi, 2);
}

// One step of Newton's method in long double turns a good inverse into an exact one.
TEST(Libdevice, ErrorFunctions) {
  auto polish = [](Wide x, Wide miss) {
    return std::isfinite(x) && miss != 0 ? x + miss * expl(x * x) / M_2_SQRTPIl : x;
  };
  auto erfinvl = [&](Wide y) {
    Wide x = portable_erfinv((double)y);
    return fabsl(y) > 1
               ? NAN
               : polish(x, fabsl(y) < 0.5 ? y - erfl(x)
                                          : copysignl(1, y) * (erfcl(fabsl(x)) - (1 - fabsl(y))));
  };
  auto erfcinvl = [&](Wide y) {
    return y > 0.5 ? erfinvl(1 - y)
           : y < 0 ? NAN
                   : polish(portable_erfcinv((double)y), erfcl(portable_erfcinv((double)y)) - y);
  };
  auto normcdfinvl = [&](Wide y) { return 0 - M_SQRT2l * erfcinvl(2 * y); };
  auto erfcxl = [](Wide x) {
    Wide term = 0.5L / (x * x);
    return x > 100
               ? (1 - term * (1 - 3 * term * (1 - 5 * term * (1 - 7 * term)))) * M_2_SQRTPIl / 2 / x
               : expl(x * x) * (1 + (std::fabs(x) < 200 ? fmal(x, x, -x * x) : 0)) * erfcl(x);
  };
  auto normcdfl = [](Wide x) { return erfcl(-x * M_SQRT1_2l) / 2; };
  CHECK(erf, 2);
  CHECK(erfc, 5);
  CHECK(erfcx, 4);
  CHECK(normcdf, 5);
  CHECK(erfinv, 5);
  CHECK(erfcinv, 6);
  CHECK(normcdfinv, 8);
}

TEST(Libdevice, ExactFunctions) {
  check("logb", portable_logb, logbl, 0);
  check_binary("fmod", portable_fmod, fmodl, 0);
  check_binary(
      "remainder",
      [](double x, double y) {
        int quotient = 0;
        return portable_remainder(x, y, &quotient);
      },
      remainderl, 0);
  check_binary(
      "hypot",
      [](double x, double y) {
        const double both[] = {x, y};
        return portable_norm(2, both, false);
      },
      hypotl, 2.5);
  for (int exponent : {INT32_MIN, -2000, -1070, -3, 0, 1023, 2090, INT32_MAX})
    for (double x : arguments(3))
      ASSERT_EQ(error_of(portable_ldexp(x, exponent), std::ldexp(x, exponent)), 0) << x;
  int quotient = 0;
  EXPECT_EQ(portable_remainder(-27, 2, &quotient), 1);
  EXPECT_EQ(quotient, -6);
}

} // namespace
