// Loads and stores with a cache operator, such as __ldcs and __stcg, for any type of 1, 2, 4, 8 or
// 16 bytes. If Clang or the toolkit has an overload for the type, that overload is preferred.
#pragma once

namespace __tandem {
template <class T> struct identity {
  typedef T type;
};
// Views a value as the registers that one PTX load or store transfers.
template <class T> union registers {
  static_assert(sizeof(T) <= 16 && (sizeof(T) & (sizeof(T) - 1)) == 0,
                "a cache operator needs a type of 1, 2, 4, 8 or 16 bytes");
  T value;
  unsigned short b16;
  unsigned b32[4];
  __device__ registers() : b32() {}
};
} // namespace __tandem

#define __TANDEM_LOAD(name, op)                                                                    \
  template <class T> __device__ __forceinline__ T name(const T *__p) {                             \
    __tandem::registers<T> __r;                                                                    \
    if (sizeof(T) == 1)                                                                            \
      asm volatile(op ".u8 %0, [%1];" : "=h"(__r.b16) : "l"(__p) : "memory");                      \
    else if (sizeof(T) == 2)                                                                       \
      asm volatile(op ".b16 %0, [%1];" : "=h"(__r.b16) : "l"(__p) : "memory");                     \
    else if (sizeof(T) == 4)                                                                       \
      asm volatile(op ".b32 %0, [%1];" : "=r"(__r.b32[0]) : "l"(__p) : "memory");                  \
    else if (sizeof(T) == 8)                                                                       \
      asm volatile(op ".v2.b32 {%0, %1}, [%2];"                                                    \
                   : "=r"(__r.b32[0]), "=r"(__r.b32[1])                                            \
                   : "l"(__p)                                                                      \
                   : "memory");                                                                    \
    else                                                                                           \
      asm volatile(op ".v4.b32 {%0, %1, %2, %3}, [%4];"                                            \
                   : "=r"(__r.b32[0]), "=r"(__r.b32[1]), "=r"(__r.b32[2]), "=r"(__r.b32[3])        \
                   : "l"(__p)                                                                      \
                   : "memory");                                                                    \
    return __r.value;                                                                              \
  }

#define __TANDEM_STORE(name, op)                                                                   \
  template <class T>                                                                               \
  __device__ __forceinline__ void name(T *__p, typename __tandem::identity<T>::type __value) {     \
    __tandem::registers<T> __r;                                                                    \
    __builtin_memcpy(&__r, &__value, sizeof(T));                                                   \
    if (sizeof(T) == 1)                                                                            \
      asm volatile(op ".u8 [%0], %1;" ::"l"(__p), "h"(__r.b16) : "memory");                        \
    else if (sizeof(T) == 2)                                                                       \
      asm volatile(op ".b16 [%0], %1;" ::"l"(__p), "h"(__r.b16) : "memory");                       \
    else if (sizeof(T) == 4)                                                                       \
      asm volatile(op ".b32 [%0], %1;" ::"l"(__p), "r"(__r.b32[0]) : "memory");                    \
    else if (sizeof(T) == 8)                                                                       \
      asm volatile(op ".v2.b32 [%0], {%1, %2};" ::"l"(__p), "r"(__r.b32[0]), "r"(__r.b32[1])       \
                   : "memory");                                                                    \
    else                                                                                           \
      asm volatile(op ".v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__p), "r"(__r.b32[0]),               \
                   "r"(__r.b32[1]), "r"(__r.b32[2]), "r"(__r.b32[3])                               \
                   : "memory");                                                                    \
  }

__TANDEM_LOAD(__ldca, "ld.global.ca")
__TANDEM_LOAD(__ldcg, "ld.global.cg")
__TANDEM_LOAD(__ldcs, "ld.global.cs")
__TANDEM_LOAD(__ldlu, "ld.global.lu")
__TANDEM_LOAD(__ldcv, "ld.global.cv")
__TANDEM_STORE(__stwb, "st.global.wb")
__TANDEM_STORE(__stcg, "st.global.cg")
__TANDEM_STORE(__stcs, "st.global.cs")
__TANDEM_STORE(__stwt, "st.global.wt")

#undef __TANDEM_LOAD
#undef __TANDEM_STORE
