// memcpy_async, a group's copy between global and shared memory. Each thread has copied its part
// when its call returns, so waiting for the copy needs only a barrier.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {

template <class Group, class T>
__TANDEM_DEVICE void memcpy_async(const Group &__group, T *__to, const T *__from, size_t __bytes) {
  size_t __whole = __bytes / sizeof(T);
  for (size_t __i = __group.thread_rank(); __i < __whole; __i += __group.size())
    __to[__i] = __from[__i];
  if (__group.thread_rank() == 0)
    memcpy(__to + __whole, __from + __whole, __bytes % sizeof(T));
}

template <class Group, class T>
__TANDEM_DEVICE void memcpy_async(const Group &__group, T *__to, size_t __room, const T *__from,
                                  size_t __count) {
  memcpy_async(__group, __to, __from, min(__room, __count) * sizeof(T));
}

template <class Group> __TANDEM_DEVICE void wait(const Group &__group) { __group.sync(); }
template <unsigned Pending, class Group> __TANDEM_DEVICE void wait_prior(const Group &__group) {
  __group.sync();
}

} // namespace cooperative_groups
