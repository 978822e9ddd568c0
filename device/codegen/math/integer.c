// Integer intrinsics. Where a result may overflow, it wraps.
#include "device/codegen/math/common.h"

#define FOR_WIDTH(suffix, width)                                                                   \
  int nv_clz##suffix(uint##width##_t x) { return __builtin_clzg(x, width); }                       \
  int nv_ffs##suffix(uint##width##_t x) { return __builtin_ctzg(x, -1) + 1; }                      \
  int nv_popc##suffix(uint##width##_t x) { return __builtin_popcountg(x); }                        \
  uint##width##_t nv_brev##suffix(uint##width##_t x) { return __builtin_bitreverse##width(x); }    \
  int##width##_t nv_##suffix##abs(int##width##_t x) { return __builtin_elementwise_abs(x); }
FOR_WIDTH(, 32)
FOR_WIDTH(ll, 64)

#define BINARY(name, type, expression)                                                             \
  type nv_##name(type x, type y) { return (type)(expression); }
#define EXTREMES(prefix, type)                                                                     \
  BINARY(prefix##min, type, __builtin_elementwise_min(x, y))                                       \
  BINARY(prefix##max, type, __builtin_elementwise_max(x, y))
EXTREMES(, int32_t)
EXTREMES(u, uint32_t)
EXTREMES(ll, int64_t)
EXTREMES(ull, uint64_t)

static uint32_t extend_24_bits(uint32_t x) { return (int32_t)(x << 8) >> 8; }

// clang-format off
BINARY(mulhi, int32_t, (int64_t)x * y >> 32)
BINARY(umulhi, uint32_t, (uint64_t)x * y >> 32)
BINARY(mul64hi, int64_t, (__int128_t)x * y >> 64)
BINARY(umul64hi, uint64_t, (__uint128_t)x * y >> 64)
BINARY(mul24, uint32_t, extend_24_bits(x) * extend_24_bits(y))
BINARY(umul24, uint32_t, (x & 0xffffff) * (y & 0xffffff))
// clang-format on

#define FOR_SIGN(prefix, type)                                                                     \
  BINARY(prefix##hadd, type, (x & y) + ((x ^ y) >> 1))                                             \
  BINARY(prefix##rhadd, type, (x | y) - ((x ^ y) >> 1))                                            \
  uint32_t nv_##prefix##sad(type x, type y, uint32_t sum) {                                        \
    return sum + (x > y ? (uint32_t)x - y : (uint32_t)y - x);                                      \
  }
FOR_SIGN(, int32_t)
FOR_SIGN(u, uint32_t)

// Each nibble of the selector picks a byte. Its top bit asks for the byte's sign in every bit.
uint32_t nvvm_prmt(uint32_t low, uint32_t high, uint32_t selector) {
  uint32_t result = 0;
#pragma unroll
  for (int i = 0; i < 4; i++, selector >>= 4) {
    uint8_t byte = (selector & 4 ? high : low) >> (selector & 3) * 8;
    result |= (uint32_t)(uint8_t)(selector & 8 ? (int8_t)byte >> 7 : byte) << i * 8;
  }
  return result;
}

uint32_t nv_byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  return nvvm_prmt(low, high, selector & 0x7777);
}

// The place of the offset'th set bit from `base` on, downwards if the offset is negative.
int nvvm_fns(uint32_t mask, uint32_t base, int offset) {
  if (offset == 0)
    return base < 32 && mask >> base & 1 ? (int)base : -1;
  int step = offset > 0 ? 1 : -1;
  for (; base < 32; base += step)
    if (mask >> base & 1 && (offset -= step) == 0)
      return (int)base;
  return -1;
}
