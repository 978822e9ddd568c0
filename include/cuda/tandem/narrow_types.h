// A 16-bit floating-point type, its pair, and their conversions. cuda_fp16.h and cuda_bf16.h each
// include this file, and then narrow_arithmetic.h, having defined:
//   __H, __H2          the type and its pair
//   __H_RAW, __H2_RAW  their bits as plain structs
//   __H_FORMAT         the struct of narrow_formats.h that works on the bits
//   __H_NAME(a, b)     a, the format's name, and b, pasted together
//   __H_PTX            the format's name in PTX
//   __H_HAS_ATOMIC_ADD whether the architecture has an atomic addition for it
//   __H_HAS_OPERATORS, __H2_HAS_OPERATORS  false if the program defines its own operators

struct __H_RAW {
  unsigned short x;
};
struct __align__(4) __H2_RAW {
  unsigned short x, y;
};

struct __H {
  __H() = default;
  __host__ __device__ constexpr __H(const __H_RAW &__raw) : __x(__raw.x) {}
  __TANDEM_BOTH __H(float __v) : __x(__H_FORMAT::nearest(__v)) {}
  __TANDEM_BOTH __H(double __v) : __H(__tandem::round_to_odd(__v)) {}
  __TANDEM_BOTH __H(long long __v) : __H(__tandem::round_to_odd(__v)) {}
  __TANDEM_BOTH __H(unsigned long long __v) : __H(__tandem::round_to_odd(__v)) {}
  __TANDEM_BOTH __H(long __v) : __H((long long)__v) {}
  __TANDEM_BOTH __H(unsigned long __v) : __H((unsigned long long)__v) {}
  __TANDEM_BOTH __H(int __v) : __H((double)__v) {}
  __TANDEM_BOTH __H(unsigned __v) : __H((double)__v) {}
  __TANDEM_BOTH operator float() const { return __H_FORMAT::widen(__x); }
  __TANDEM_BOTH operator __H_RAW() const { return {__x}; }
  __TANDEM_BOTH operator __H_RAW() const volatile { return {__x}; }
  template <class = void> __TANDEM_BOTH volatile __H &operator=(const __H_RAW &__raw) volatile {
    __x = __raw.x;
    return *this;
  }

protected:
  unsigned short __x;
};

struct __align__(4) __H2 {
  __H x, y;
  __H2() = default;
  __host__ __device__ constexpr __H2(const __H &__low, const __H &__high) : x(__low), y(__high) {}
  __host__ __device__ constexpr __H2(const __H2_RAW &__raw)
      : x(__H_RAW{__raw.x}), y(__H_RAW{__raw.y}) {}
  __TANDEM_BOTH operator __H2_RAW() const { return __builtin_bit_cast(__H2_RAW, *this); }
};

// Reinterpreting bits

__TANDEM_BOTH short __H_NAME(__, _as_short)(__H __a) { return __builtin_bit_cast(short, __a); }
__TANDEM_BOTH unsigned short __H_NAME(__, _as_ushort)(__H __a) {
  return __builtin_bit_cast(short, __a);
}
__TANDEM_BOTH __H __H_NAME(__short_as_, )(short __a) { return __builtin_bit_cast(__H, __a); }
__TANDEM_BOTH __H __H_NAME(__ushort_as_, )(unsigned short __a) { return __H_RAW{__a}; }

// Converting to and from other numeric types

#define __TANDEM_FROM(mode, name, T, Wide)                                                         \
  __TANDEM_BOTH __H __H_NAME(__##name##2, _##mode)(T __a) {                                        \
    float __odd = __tandem::round_to_odd((Wide)__a);                                               \
    return __H_RAW{__tandem::round_float<__H_FORMAT>(__odd, __tandem::mode)};                      \
  }
#define __TANDEM_TO(mode, name, T)                                                                 \
  __TANDEM_BOTH T __H_NAME(__, 2##name##_##mode)(__H __a) {                                        \
    return __tandem::round_integer<T>(__a, __tandem::mode);                                        \
  }
#define __TANDEM_INTEGER(mode, name, T, Wide)                                                      \
  __TANDEM_FROM(mode, name, T, Wide) __TANDEM_TO(mode, name, T)
#define __TANDEM_CONVERSIONS(mode)                                                                 \
  __TANDEM_FROM(mode, float, float, float)                                                         \
  __TANDEM_INTEGER(mode, short, short, float)                                                      \
  __TANDEM_INTEGER(mode, ushort, unsigned short, float)                                            \
  __TANDEM_INTEGER(mode, int, int, double)                                                         \
  __TANDEM_INTEGER(mode, uint, unsigned, double)                                                   \
  __TANDEM_INTEGER(mode, ll, long long, long long)                                                 \
  __TANDEM_INTEGER(mode, ull, unsigned long long, unsigned long long)
__TANDEM_CONVERSIONS(rn)
__TANDEM_CONVERSIONS(rz)
__TANDEM_CONVERSIONS(rd)
__TANDEM_CONVERSIONS(ru)
__TANDEM_TO(rz, char, signed char)
__TANDEM_TO(rz, uchar, unsigned char)
#undef __TANDEM_FROM
#undef __TANDEM_TO
#undef __TANDEM_INTEGER
#undef __TANDEM_CONVERSIONS

__TANDEM_BOTH __H __H_NAME(__float2, )(float __a) { return __a; }
__TANDEM_BOTH __H __H_NAME(__double2, )(double __a) { return __a; }
__TANDEM_BOTH float __H_NAME(__, 2float)(__H __a) { return __a; }

// Building and splitting pairs

__TANDEM_BOTH __H2 __H_NAME(make_, 2)(__H __x, __H __y) { return {__x, __y}; }
__TANDEM_BOTH __H2 __H_NAME(__halves2, 2)(__H __x, __H __y) { return {__x, __y}; }
__TANDEM_BOTH __H2 __H_NAME(__float2, 2_rn)(float __a) { return {__a, __a}; }
__TANDEM_BOTH __H2 __H_NAME(__floats2, 2_rn)(float __x, float __y) { return {__x, __y}; }
__TANDEM_BOTH __H2 __H_NAME(__float22, 2_rn)(float2 __a) { return {__a.x, __a.y}; }
__TANDEM_BOTH float2 __H_NAME(__, 22float2)(__H2 __a) { return {__a.x, __a.y}; }
__TANDEM_BOTH float __low2float(__H2 __a) { return __a.x; }
__TANDEM_BOTH float __high2float(__H2 __a) { return __a.y; }
__TANDEM_BOTH __H __H_NAME(__low2, )(__H2 __a) { return __a.x; }
__TANDEM_BOTH __H __H_NAME(__high2, )(__H2 __a) { return __a.y; }
__TANDEM_BOTH __H2 __H_NAME(__low2, 2)(__H2 __a) { return {__a.x, __a.x}; }
__TANDEM_BOTH __H2 __H_NAME(__high2, 2)(__H2 __a) { return {__a.y, __a.y}; }
__TANDEM_BOTH __H2 __H_NAME(__lows2, 2)(__H2 __a, __H2 __b) { return {__a.x, __b.x}; }
__TANDEM_BOTH __H2 __H_NAME(__highs2, 2)(__H2 __a, __H2 __b) { return {__a.y, __b.y}; }
__TANDEM_BOTH __H2 __lowhigh2highlow(__H2 __a) { return {__a.y, __a.x}; }

// Exchanging values between threads

#define __TANDEM_SHUFFLE(name, Lane)                                                               \
  __TANDEM_DEVICE __H2 name(unsigned __mask, __H2 __a, Lane __lane, int __width = warpSize) {      \
    return __builtin_bit_cast(__H2, name(__mask, __builtin_bit_cast(int, __a), __lane, __width));  \
  }                                                                                                \
  __TANDEM_DEVICE __H name(unsigned __mask, __H __a, Lane __lane, int __width = warpSize) {        \
    return name(__mask, __H2(__a, __a), __lane, __width).x;                                        \
  }
__TANDEM_SHUFFLE(__shfl_sync, int)
__TANDEM_SHUFFLE(__shfl_xor_sync, int)
__TANDEM_SHUFFLE(__shfl_up_sync, unsigned)
__TANDEM_SHUFFLE(__shfl_down_sync, unsigned)
#undef __TANDEM_SHUFFLE

__TANDEM_DEVICE __H __ldg(const __H *__p) {
  return __builtin_bit_cast(__H, __ldg((const short *)__p));
}
__TANDEM_DEVICE __H2 __ldg(const __H2 *__p) {
  return __builtin_bit_cast(__H2, __ldg((const int *)__p));
}
