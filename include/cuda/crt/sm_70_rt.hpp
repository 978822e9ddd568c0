// __match_any_sync and __match_all_sync. Clang's intrinsics header includes this file by name, just
// after defining the 32-bit and 64-bit forms.
#pragma once

#define __TANDEM_MATCH(T, bits, Bits)                                                              \
  __TANDEM_DEVICE unsigned __match_any_sync(unsigned __mask, T __value) {                          \
    return __match##bits##_any_sync(__mask, __builtin_bit_cast(Bits, __value));                    \
  }                                                                                                \
  __TANDEM_DEVICE unsigned __match_all_sync(unsigned __mask, T __value, int *__same) {             \
    return __match##bits##_all_sync(__mask, __builtin_bit_cast(Bits, __value), __same);            \
  }
__TANDEM_MATCH(int, 32, unsigned)
__TANDEM_MATCH(unsigned, 32, unsigned)
__TANDEM_MATCH(float, 32, unsigned)
__TANDEM_MATCH(long, 64, unsigned long long)
__TANDEM_MATCH(unsigned long, 64, unsigned long long)
__TANDEM_MATCH(long long, 64, unsigned long long)
__TANDEM_MATCH(unsigned long long, 64, unsigned long long)
__TANDEM_MATCH(double, 64, unsigned long long)
#undef __TANDEM_MATCH
