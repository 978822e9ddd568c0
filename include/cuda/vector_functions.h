// make_float4 and the other functions that build vector types.
#pragma once
#include "tandem/qualifiers.h"
#include "vector_types.h"

#define __TANDEM_MAKE_4(name, T)                                                                   \
  __TANDEM_BOTH name make_##name(T __x, T __y, T __z, T __w) { return {__x, __y, __z, __w}; }
#define __TANDEM_MAKE(name, T)                                                                     \
  __TANDEM_BOTH name##1 make_##name##1(T __x) { return {__x}; }                                    \
  __TANDEM_BOTH name##2 make_##name##2(T __x, T __y) { return {__x, __y}; }                        \
  __TANDEM_BOTH name##3 make_##name##3(T __x, T __y, T __z) { return {__x, __y, __z}; }            \
  __TANDEM_MAKE_4(name##4, T)
#define __TANDEM_MAKE_ALIGNED(name, T)                                                             \
  __TANDEM_MAKE_4(name##4_16a, T) __TANDEM_MAKE_4(name##4_32a, T)

__TANDEM_VECTOR_ELEMENTS(__TANDEM_MAKE)
__TANDEM_WIDE_VECTOR_ELEMENTS(__TANDEM_MAKE_ALIGNED)

#undef __TANDEM_MAKE_4
#undef __TANDEM_MAKE
#undef __TANDEM_MAKE_ALIGNED
