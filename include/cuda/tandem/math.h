// The overloads that CUDA adds to the math functions, where Clang's headers lack them.
#pragma once

#define __TANDEM_MIN_MAX(Result, A, B, least, greatest)                                            \
  __TANDEM_DEVICE Result min(A __a, B __b) { return least(__a, __b); }                             \
  __TANDEM_DEVICE Result max(A __a, B __b) { return greatest(__a, __b); }
#define __TANDEM_UNSIGNED_MIN_MAX(T, least, greatest)                                              \
  __TANDEM_MIN_MAX(unsigned T, unsigned T, unsigned T, least, greatest)                            \
  __TANDEM_MIN_MAX(unsigned T, T, unsigned T, least, greatest)                                     \
  __TANDEM_MIN_MAX(unsigned T, unsigned T, T, least, greatest)
__TANDEM_UNSIGNED_MIN_MAX(int, umin, umax)
__TANDEM_UNSIGNED_MIN_MAX(long, ullmin, ullmax)
__TANDEM_UNSIGNED_MIN_MAX(long long, ullmin, ullmax)
__TANDEM_MIN_MAX(long, long, long, llmin, llmax)
__TANDEM_MIN_MAX(long long, long long, long long, llmin, llmax)
__TANDEM_MIN_MAX(float, float, float, fminf, fmaxf)
__TANDEM_MIN_MAX(double, double, double, __nv_fmin, __nv_fmax)
__TANDEM_MIN_MAX(double, float, double, __nv_fmin, __nv_fmax)
__TANDEM_MIN_MAX(double, double, float, __nv_fmin, __nv_fmax)
#undef __TANDEM_MIN_MAX
#undef __TANDEM_UNSIGNED_MIN_MAX

// Gives each double function an overload for float. Clang declares the standard ones as static.
#define __TANDEM_OVERLOAD(Result, name, parameters, ...)                                           \
  static __TANDEM_DEVICE Result name parameters { return name##f(__VA_ARGS__); }
#define __TANDEM_WHOLE(Result, name) __TANDEM_OVERLOAD(Result, name, (float __x), __x)
#define __TANDEM_1(name) __TANDEM_OVERLOAD(float, name, (float __x), __x)
#define __TANDEM_2(name) __TANDEM_OVERLOAD(float, name, (float __x, float __y), __x, __y)
// clang-format off
__TANDEM_1(acosh) __TANDEM_1(asinh) __TANDEM_1(atanh) __TANDEM_1(cbrt) __TANDEM_1(rcbrt)
__TANDEM_1(rsqrt) __TANDEM_1(erf) __TANDEM_1(erfc) __TANDEM_1(erfcx) __TANDEM_1(erfinv)
__TANDEM_1(erfcinv) __TANDEM_1(normcdf) __TANDEM_1(normcdfinv) __TANDEM_1(exp2) __TANDEM_1(exp10)
__TANDEM_1(expm1) __TANDEM_1(log1p) __TANDEM_1(log2) __TANDEM_1(logb) __TANDEM_1(lgamma)
__TANDEM_1(tgamma) __TANDEM_1(sinpi) __TANDEM_1(cospi) __TANDEM_1(nearbyint) __TANDEM_1(rint)
__TANDEM_1(round) __TANDEM_1(trunc) __TANDEM_1(j0) __TANDEM_1(j1) __TANDEM_1(y0) __TANDEM_1(y1)
__TANDEM_1(cyl_bessel_i0) __TANDEM_1(cyl_bessel_i1)
__TANDEM_2(copysign) __TANDEM_2(fdim) __TANDEM_2(fmax) __TANDEM_2(fmin) __TANDEM_2(hypot)
__TANDEM_2(nextafter) __TANDEM_2(remainder)
__TANDEM_WHOLE(int, ilogb) __TANDEM_WHOLE(long, lrint) __TANDEM_WHOLE(long, lround)
__TANDEM_WHOLE(long long, llrint) __TANDEM_WHOLE(long long, llround)
__TANDEM_OVERLOAD(float, fma, (float __x, float __y, float __z), __x, __y, __z)
__TANDEM_OVERLOAD(float, remquo, (float __x, float __y, int *__quotient), __x, __y, __quotient)
__TANDEM_OVERLOAD(float, scalbn, (float __x, int __n), __x, __n)
__TANDEM_OVERLOAD(float, scalbln, (float __x, long __n), __x, __n)
__TANDEM_OVERLOAD(float, jn, (int __n, float __x), __n, __x)
__TANDEM_OVERLOAD(float, yn, (int __n, float __x), __n, __x)
__TANDEM_OVERLOAD(void, sincos, (float __x, float *__s, float *__c), __x, __s, __c)
__TANDEM_OVERLOAD(void, sincospi, (float __x, float *__s, float *__c), __x, __s, __c)
#undef __TANDEM_OVERLOAD
#undef __TANDEM_WHOLE
#undef __TANDEM_1
#undef __TANDEM_2
    // clang-format on
