// Wraps Clang's header of this name, and makes each of its asm statements volatile. Its cached
// loads and vector atomics are not, so the optimiser would delete them if unused, or hoist them out
// of loops.
#pragma once

#define asm(...) asm volatile(__VA_ARGS__)
#define __asm__(...) __asm__ volatile(__VA_ARGS__)
#include_next <__clang_cuda_intrinsics.h>
#undef asm
#undef __asm__
