// Reduction over a tile or a coalesced group. Every member gets the result.
#pragma once
#include "scan.h"

namespace cooperative_groups {

template <class T, class Operator>
__TANDEM_DEVICE T reduce(const coalesced_group &__group, T __value, Operator __combine) {
  return __group.shfl(inclusive_scan(__group, __value, __combine), __group.size() - 1);
}

template <unsigned Size, class Parent, class T, class Operator>
__TANDEM_DEVICE T reduce(const thread_block_tile<Size, Parent> &__tile, T __value,
                         Operator __combine) {
  for (unsigned __step = Size / 2; __step; __step /= 2)
    __value = __combine(__value, __tile.shfl_xor(__value, __step));
  return __value;
}

} // namespace cooperative_groups
