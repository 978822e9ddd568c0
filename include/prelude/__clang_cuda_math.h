// Wraps Clang's header of this name, and replaces its scalbln. Given an exponent beyond the range
// of int, Clang's version turns zero and NaN into infinity, and infinity into zero.
#pragma once

#define scalbln __clang_scalbln
#define scalblnf __clang_scalblnf
#include_next <__clang_cuda_math.h>
#undef scalbln
#undef scalblnf

namespace __tandem {
static __device__ __forceinline__ int clamp_to_int(long __n) {
  return __n < INT_MIN ? INT_MIN : __n > INT_MAX ? INT_MAX : (int)__n;
}
} // namespace __tandem

static __device__ __forceinline__ double scalbln(double __x, long __n) {
  return scalbn(__x, __tandem::clamp_to_int(__n));
}
static __device__ __forceinline__ float scalblnf(float __x, long __n) {
  return scalbnf(__x, __tandem::clamp_to_int(__n));
}
