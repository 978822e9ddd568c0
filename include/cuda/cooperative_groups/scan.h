// Scans over a tile or a coalesced group, and the operators that scans and reductions take.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {

#define __TANDEM_OPERATOR(name, result)                                                            \
  template <class T> struct name {                                                                 \
    __TANDEM_DEVICE T operator()(T __a, T __b) const { return result; }                            \
  };
__TANDEM_OPERATOR(plus, __a + __b)
__TANDEM_OPERATOR(less, __b < __a ? __b : __a)
__TANDEM_OPERATOR(greater, __a < __b ? __b : __a)
__TANDEM_OPERATOR(bit_and, (__a & __b))
__TANDEM_OPERATOR(bit_or, __a | __b)
__TANDEM_OPERATOR(bit_xor, __a ^ __b)
#undef __TANDEM_OPERATOR

template <class Group, class T, class Operator = plus<T>>
__TANDEM_DEVICE T inclusive_scan(const Group &__group, T __value, Operator __combine = {}) {
  for (unsigned __step = 1; __step < __group.size(); __step *= 2) {
    T __earlier = __group.shfl_up(__value, __step);
    if (__group.thread_rank() >= __step)
      __value = __combine(__earlier, __value);
  }
  return __value;
}

template <class Group, class T, class Operator = plus<T>>
__TANDEM_DEVICE T exclusive_scan(const Group &__group, T __value, Operator __combine = {}) {
  T __earlier = __group.shfl_up(inclusive_scan(__group, __value, __combine), 1);
  return __group.thread_rank() ? __earlier : T{};
}

} // namespace cooperative_groups
