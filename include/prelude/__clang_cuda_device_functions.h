// Wraps Clang's header of this name, and replaces the atomics that it gets wrong. Clang compiles a
// scoped minimum or maximum of unsigned values as a signed operation. LLVM builds a 16-bit
// compare-and-swap from a 32-bit one, which also accesses the neighbouring bytes.
#pragma once

#define __TANDEM_ATOM(instruction, constraint, address, value)                                     \
  ({                                                                                               \
    auto __old = value;                                                                            \
    asm volatile(instruction " %0, [%1], %0;" : "+" constraint(__old) : "l"(address) : "memory");  \
    __old;                                                                                         \
  })
#define __nvvm_atom_cta_min_gen_ui(...) __TANDEM_ATOM("atom.cta.min.u32", "r", __VA_ARGS__)
#define __nvvm_atom_cta_max_gen_ui(...) __TANDEM_ATOM("atom.cta.max.u32", "r", __VA_ARGS__)
#define __nvvm_atom_sys_min_gen_ui(...) __TANDEM_ATOM("atom.sys.min.u32", "r", __VA_ARGS__)
#define __nvvm_atom_sys_max_gen_ui(...) __TANDEM_ATOM("atom.sys.max.u32", "r", __VA_ARGS__)
#define __nvvm_atom_cta_min_gen_ull(...) __TANDEM_ATOM("atom.cta.min.u64", "l", __VA_ARGS__)
#define __nvvm_atom_cta_max_gen_ull(...) __TANDEM_ATOM("atom.cta.max.u64", "l", __VA_ARGS__)
#define __nvvm_atom_sys_min_gen_ull(...) __TANDEM_ATOM("atom.sys.min.u64", "l", __VA_ARGS__)
#define __nvvm_atom_sys_max_gen_ull(...) __TANDEM_ATOM("atom.sys.max.u64", "l", __VA_ARGS__)

#if __CUDA_ARCH__ >= 700
#define __nvvm_atom_cas_gen_us(address, expected, value)                                           \
  ({                                                                                               \
    asm volatile("atom.cas.b16 %0, [%1], %2, %0;"                                                  \
                 : "+h"(value)                                                                     \
                 : "l"(address), "h"(expected)                                                     \
                 : "memory");                                                                      \
    value;                                                                                         \
  })
#endif

// Clang's clock returns int, and reads only the low half of the counter.
#define clock __clang_clock
#include_next <__clang_cuda_device_functions.h>
#undef clock
static __device__ __forceinline__ long clock() { return clock64(); }
