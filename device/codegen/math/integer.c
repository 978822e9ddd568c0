// Integer intrinsics. A result that overflows wraps around.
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

#define FOR_SIGN(prefix, type)                                                                     \
  BINARY(prefix##hadd, type, (x & y) + ((x ^ y) >> 1))                                             \
  BINARY(prefix##rhadd, type, (x | y) - ((x ^ y) >> 1))
FOR_SIGN(, int32_t)
FOR_SIGN(u, uint32_t)
