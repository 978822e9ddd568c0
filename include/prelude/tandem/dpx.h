// The DPX intrinsics: minimum and maximum, of three values or of a sum, on words or on their
// halves. The prelude defines __TANDEM_DPX_SIDES as the qualifiers that they get.
#pragma once

namespace __tandem {
enum dpx_choice { dpx_min, dpx_max };

// Each lane of the result is the least or greatest of that lane of a + addend, b and c.
template <class Lane, dpx_choice choice>
__host__ __device__ __forceinline__ __attribute__((nodebug)) unsigned
extreme(unsigned __a, unsigned __addend, unsigned __b, unsigned __c, bool __relu) {
  unsigned __result = 0;
  for (unsigned __at = 0; __at < 32; __at += 8 * sizeof(Lane)) {
    Lane __x = (__a >> __at) + (__addend >> __at), __y = __b >> __at, __z = __c >> __at;
    __x = (__y > __x) == (choice == dpx_max) ? __y : __x;
    __x = (__z > __x) == (choice == dpx_max) ? __z : __x;
    __result |= (__relu && __x < 0 ? 0 : __x & ~0u >> (32 - 8 * sizeof(Lane))) << __at;
  }
  return __result;
}
} // namespace __tandem

#define __TANDEM_DPX(name, which, Lane, T, parameters, ...)                                        \
  __TANDEM_DPX_SIDES T name parameters {                                                           \
    return __tandem::extreme<Lane, __tandem::dpx_##which>(__VA_ARGS__);                            \
  }
#define __TANDEM_DPX_OF_THREE(which, suffix, Lane, T, relu)                                        \
  __TANDEM_DPX(__vi##which##3##suffix, which, Lane, T, (T __a, T __b, T __c), __a, 0, __b, __c,    \
               relu)                                                                               \
  __TANDEM_DPX(__viadd##which##suffix, which, Lane, T, (T __a, T __b, T __c), __a, __b, __c, __c,  \
               relu)
#define __TANDEM_DPX_RELU(which, suffix, Lane, T)                                                  \
  __TANDEM_DPX_OF_THREE(which, suffix, Lane, T, true)                                              \
  __TANDEM_DPX(__vi##which##suffix, which, Lane, T, (T __a, T __b), __a, 0, __b, __b, true)
// The __vib forms also report whether the first value was the one chosen.
#define __TANDEM_DPX_PLAIN(which, sign, T, Half)                                                   \
  __TANDEM_DPX_OF_THREE(which, _##sign##32, T, T, false)                                           \
  __TANDEM_DPX_OF_THREE(which, _##sign##16x2, Half, unsigned, false)                               \
  __TANDEM_DPX_SIDES T __vib##which##_##sign##32(T __a, T __b, bool *__first) {                    \
    T __result = __vi##which##3_##sign##32(__a, __b, __b);                                         \
    *__first = __result == __a;                                                                    \
    return __result;                                                                               \
  }                                                                                                \
                                                                                                   \
  __TANDEM_DPX_SIDES unsigned __vib##which##_##sign##16x2(unsigned __a, unsigned __b,              \
                                                          bool *__high, bool *__low) {             \
    unsigned __result = __vi##which##3_##sign##16x2(__a, __b, __b);                                \
    *__high = (__result ^ __a) >> 16 == 0;                                                         \
    *__low = (__result ^ __a) << 16 == 0;                                                          \
    return __result;                                                                               \
  }
#define __TANDEM_DPX_ALL(which)                                                                    \
  __TANDEM_DPX_PLAIN(which, s, int, short)                                                         \
  __TANDEM_DPX_PLAIN(which, u, unsigned, unsigned short)                                           \
  __TANDEM_DPX_RELU(which, _s32_relu, int, int)                                                    \
  __TANDEM_DPX_RELU(which, _s16x2_relu, short, unsigned)
__TANDEM_DPX_ALL(min)
__TANDEM_DPX_ALL(max)

#undef __TANDEM_DPX_SIDES
#undef __TANDEM_DPX
#undef __TANDEM_DPX_OF_THREE
#undef __TANDEM_DPX_RELU
#undef __TANDEM_DPX_PLAIN
#undef __TANDEM_DPX_ALL
