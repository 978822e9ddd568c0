// min and max for host code. They are templates so that a program's own function of the same
// signature is preferred to them, and does not clash with them.
#pragma once

#define __TANDEM_MIN_MAX(min, max, Result, A, B)                                                   \
  template <class = void> __host__ inline Result min(A __a, B __b) {                               \
    return (Result)__a < (Result)__b ? (Result)__a : (Result)__b;                                  \
  }                                                                                                \
  template <class = void> __host__ inline Result max(A __a, B __b) {                               \
    return (Result)__a > (Result)__b ? (Result)__a : (Result)__b;                                  \
  }
#define __TANDEM_INTEGER_MIN_MAX(T)                                                                \
  __TANDEM_MIN_MAX(min, max, T, T, T)                                                              \
  __TANDEM_MIN_MAX(min, max, unsigned T, unsigned T, unsigned T)                                   \
  __TANDEM_MIN_MAX(min, max, unsigned T, T, unsigned T)                                            \
  __TANDEM_MIN_MAX(min, max, unsigned T, unsigned T, T)
#define __TANDEM_FLOAT_MIN_MAX(Result, suffix, A, B)                                               \
  template <class = void> __host__ inline Result min(A __a, B __b) {                               \
    return __builtin_fmin##suffix(__a, __b);                                                       \
  }                                                                                                \
  template <class = void> __host__ inline Result max(A __a, B __b) {                               \
    return __builtin_fmax##suffix(__a, __b);                                                       \
  }

__TANDEM_INTEGER_MIN_MAX(int)
__TANDEM_INTEGER_MIN_MAX(long)
__TANDEM_INTEGER_MIN_MAX(long long)
__TANDEM_MIN_MAX(umin, umax, unsigned, unsigned, unsigned)
__TANDEM_MIN_MAX(llmin, llmax, long long, long long, long long)
__TANDEM_MIN_MAX(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)
__TANDEM_FLOAT_MIN_MAX(float, f, float, float)
__TANDEM_FLOAT_MIN_MAX(double, , double, double)
__TANDEM_FLOAT_MIN_MAX(double, , float, double)
__TANDEM_FLOAT_MIN_MAX(double, , double, float)

#undef __TANDEM_MIN_MAX
#undef __TANDEM_INTEGER_MIN_MAX
#undef __TANDEM_FLOAT_MIN_MAX
