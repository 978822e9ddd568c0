// The two 16-bit floating-point formats, as operations on their bits. Arithmetic is done in float.
// Float has more than twice their precision, so rounding to float and then to 16 bits gives the
// same result as rounding once.
#pragma once

namespace __tandem {
enum rounding { rn, rz, rd, ru };
constexpr unsigned short narrow_sign = 0x8000, narrow_nan = 0x7fff;

struct half_format {
  static __TANDEM_BOTH float widen(unsigned short __h) {
#ifdef __CUDA_ARCH__
    return __builtin_bit_cast(_Float16, __h);
#else // A host conversion would call a library function that some systems lack.
    unsigned __exponent = __h >> 10 & 31, __fraction = __h & 0x3ff;
    unsigned __wide = (__exponent == 31 ? 255 : __exponent + 112) << 23 | __fraction << 13;
    float __size = __exponent ? __builtin_bit_cast(float, __wide) : __fraction * 0x1p-24f;
    return __h & narrow_sign ? -__size : __size;
#endif
  }
  static __TANDEM_BOTH unsigned short nearest(float __x) {
#pragma clang fp contract(off) // Keeps a conversion from double to float a separate rounding.
    if (__x != __x)
      return narrow_nan;
#ifdef __CUDA_ARCH__
    return __builtin_bit_cast(unsigned short, (_Float16)__x);
#else
    unsigned __sign = __builtin_signbit(__x) ? narrow_sign : 0;
    float __size = __builtin_fabsf(__x);
    if (__size >= 65520)
      return __sign | 0x7c00;
    if (__size < 0x1p-14f)
      return __sign | (unsigned)__builtin_rintf(__size * 0x1p24f);
    unsigned __bits = __builtin_bit_cast(unsigned, __size) - (112 << 23);
    return __sign | (__bits + 0xfff + (__bits >> 13 & 1)) >> 13;
#endif
  }
  static __TANDEM_DEVICE unsigned fma2(unsigned __a, unsigned __b, unsigned __c) {
    asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(__c) : "r"(__a), "r"(__b));
    return __c;
  }
};

struct bfloat16_format {
  static __TANDEM_BOTH float widen(unsigned short __h) {
    return __builtin_bit_cast(float, (unsigned)__h << 16);
  }
  static __TANDEM_BOTH unsigned short nearest(float __x) {
    unsigned __bits = __builtin_bit_cast(unsigned, __x);
    return __x != __x ? narrow_nan : (__bits + 0x7fff + (__bits >> 16 & 1)) >> 16;
  }
  static __TANDEM_DEVICE unsigned fma2(unsigned __a, unsigned __b, unsigned __c) {
#if __CUDA_ARCH__ >= 800
    asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(__c) : "r"(__a), "r"(__b));
    return __c;
#else
    return nearest(fmaf(widen(__a), widen(__b), widen(__c))) |
           nearest(fmaf(widen(__a >> 16), widen(__b >> 16), widen(__c >> 16))) << 16;
#endif
  }
};

// Rounds to a float whose last bit is set if the result is inexact. Rounding that float to a
// narrower format then gives the same result as rounding __x directly.
__TANDEM_BOTH float round_to_odd(float __x) { return __x; }
__TANDEM_BOTH float round_to_odd(double __x) {
  float __near = (float)__x;
  if (__near == __x || __x != __x)
    return __near;
  unsigned __bits = __builtin_bit_cast(unsigned, __near);
  return __builtin_bit_cast(float, (__bits - (__builtin_fabs(__near) > __builtin_fabs(__x))) | 1);
}
__TANDEM_BOTH float round_to_odd(unsigned long long __x) {
  if (__x >> 53 && __x & 0x7ff)
    __x = (__x & ~0x7ffull) | 0x800;
  return round_to_odd((double)__x);
}
__TANDEM_BOTH float round_to_odd(long long __x) {
  return __x < 0 ? -round_to_odd(-(unsigned long long)__x) : round_to_odd((unsigned long long)__x);
}

template <class Format> __TANDEM_BOTH unsigned short round_float(float __x, rounding __mode) {
  unsigned short __bits = Format::nearest(__x);
  if (__mode == rn)
    return __bits;
  float __got = __builtin_fabsf(Format::widen(__bits)), __size = __builtin_fabsf(__x);
  bool __outward = __mode == (__x < 0 ? rd : ru);
  return __outward ? __bits + (__got < __size) : __bits - (__got > __size);
}

// Converts with saturation. As on a GPU, NaN gives 0, except that for 64-bit types it gives the
// bits of the most negative signed value.
template <class Integer> __TANDEM_BOTH Integer round_integer(float __x, rounding __mode) {
  typedef std::numeric_limits<Integer> Limits;
  if (__x != __x)
    return sizeof(Integer) == 8 ? (Integer)(1ull << 63) : 0;
  __x = __mode == rn   ? __builtin_rintf(__x)
        : __mode == rd ? __builtin_floorf(__x)
        : __mode == ru ? __builtin_ceilf(__x)
                       : __builtin_truncf(__x);
  return __x <= (float)Limits::min()   ? Limits::min()
         : __x >= (float)Limits::max() ? Limits::max()
                                       : (Integer)__x;
}
} // namespace __tandem
