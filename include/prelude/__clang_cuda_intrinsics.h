// Clang's header of this name, with each asm statement made volatile. Its cached loads and vector
// atomics lack that word, so an unused one would be deleted and one in a loop made only once.
#pragma once

#define asm(...) asm volatile(__VA_ARGS__)
#define __asm__(...) __asm__ volatile(__VA_ARGS__)
#include_next <__clang_cuda_intrinsics.h>
#undef asm
#undef __asm__
