// Host versions of the math functions that CUDA has and the C library lacks. They compute in long
// double, whose extra precision makes up for the rounding errors of these simple formulas.
#pragma once

namespace __tandem {
constexpr long double pi = 3.14159265358979323846264338327950288L;

inline long double sin_pi(long double __x) {
  long double __whole = __builtin_rintl(__x), __sine = __builtin_sinl(pi * (__x - __whole));
  return __x == __whole && __sine == 0 ? __x * 0 : __builtin_fmodl(__whole, 2) ? -__sine : __sine;
}

inline long double scaled_erfc(long double __x) {
  if (!(__x > 100))
    return __builtin_expl(__x * __x) * __builtin_erfcl(__x);
  long double __t = 0.5L / (__x * __x); // The asymptotic series.
  return (1 - __t * (1 - 3 * __t * (1 - 5 * __t * (1 - 7 * __t)))) / (__x * __builtin_sqrtl(pi));
}

// Inverts erf by Newton's method, applied to erf near 0 and to the logarithm of erfc in the tails.
// The caller passes both __value and __rest = 1 - |__value|, because only one of the two is exact.
inline long double inverse_erf(long double __value, long double __rest) {
  if (!(__rest > 0))
    return __rest == 0 ? __value * __builtin_infl() : __builtin_nanl("");
  long double __x = 0, __slope = __builtin_sqrtl(pi) / 2;
  for (int __i = 0; __i < 12; __i++)
    __x += __rest > 0.5L ? (__builtin_fabsl(__value) - __builtin_erfl(__x)) *
                               __builtin_expl(__x * __x) * __slope
           : __i ? __builtin_logl(__builtin_erfcl(__x) / __rest) * scaled_erfc(__x) * __slope
                 : __builtin_sqrtl(-__builtin_logl(__rest));
  return __builtin_copysignl(__x, __value);
}

inline long double inverse_erfc(long double __y) {
  return inverse_erf(1 - __y, __y < 1 ? __y : 2 - __y);
}
} // namespace __tandem

#define __TANDEM_HOST_FUNCTION(name, result)                                                       \
  inline double name(double __argument) {                                                          \
    long double __x = __argument;                                                                  \
    return result;                                                                                 \
  }                                                                                                \
  inline float name##f(float __x) { return name((double)__x); }                                    \
  inline float name(float __x) { return name##f(__x); }
__TANDEM_HOST_FUNCTION(rcbrt, 1 / __builtin_cbrtl(__x))
__TANDEM_HOST_FUNCTION(erfcx, __tandem::scaled_erfc(__x))
__TANDEM_HOST_FUNCTION(erfinv, __tandem::inverse_erf(__x, 1 - __builtin_fabsl(__x)))
__TANDEM_HOST_FUNCTION(erfcinv, __tandem::inverse_erfc(__x))
__TANDEM_HOST_FUNCTION(normcdf, __builtin_erfcl(-__x / __builtin_sqrtl(2)) / 2)
__TANDEM_HOST_FUNCTION(normcdfinv, -__builtin_sqrtl(2) * __tandem::inverse_erfc(2 * __x))
// Newer C libraries have these.
#if !__GLIBC_PREREQ(2, 42)
__TANDEM_HOST_FUNCTION(rsqrt, 1 / __builtin_sqrtl(__x))
#endif
#if !__GLIBC_PREREQ(2, 41)
__TANDEM_HOST_FUNCTION(sinpi, __tandem::sin_pi(__x))
__TANDEM_HOST_FUNCTION(cospi,
                       __tandem::sin_pi(0.5L - __builtin_fabsl(__builtin_remainderl(__x, 2))))
#endif
#undef __TANDEM_HOST_FUNCTION

template <class T> inline void sincospi(T __x, T *__sine, T *__cosine) {
  *__sine = sinpi(__x);
  *__cosine = cospi(__x);
}
inline void sincospif(float __x, float *__sine, float *__cosine) {
  sincospi(__x, __sine, __cosine);
}
