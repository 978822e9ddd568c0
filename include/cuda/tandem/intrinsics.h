// The intrinsics that Clang's headers lack: address spaces, dot products and sleeping.
#pragma once

typedef unsigned cuuint32_t;
typedef unsigned long cuuint64_t;

#define __TANDEM_SPACE(Name, name, test, number)                                                   \
  __TANDEM_DEVICE __attribute__((const)) unsigned __is##Name(const void *__p) {                    \
    return test(__p);                                                                              \
  }                                                                                                \
  __TANDEM_DEVICE size_t __cvta_generic_to_##name(const void *__p) {                               \
    return (size_t)(const __attribute__((address_space(number))) void *)__p;                       \
  }                                                                                                \
  __TANDEM_DEVICE void *__cvta_##name##_to_generic(size_t __address) {                             \
    return (void *)(__attribute__((address_space(number))) void *)__address;                       \
  }
__TANDEM_SPACE(Global, global, __nvvm_isspacep_global, 1)
__TANDEM_SPACE(Shared, shared, __nvvm_isspacep_shared, 3)
__TANDEM_SPACE(Constant, constant, __nvvm_isspacep_const, 4)
__TANDEM_SPACE(Local, local, __nvvm_isspacep_local, 5)
#undef __TANDEM_SPACE

// tandem/additions.h defines this, for NVIDIA's headers too.
extern "C" __TANDEM_DEVICE unsigned __nv_isGridConstant_impl(const void *);
__TANDEM_DEVICE unsigned __isGridConstant(const void *__p) { return __nv_isGridConstant_impl(__p); }
__TANDEM_DEVICE size_t __cvta_generic_to_grid_constant(const void *__p) {
  asm("cvta.to.param.u64 %0, %0;" : "+l"(__p));
  return (size_t)__p;
}
__TANDEM_DEVICE void *__cvta_grid_constant_to_generic(size_t __address) {
  asm("cvta.param.u64 %0, %0;" : "+l"(__address));
  return (void *)__address;
}

#define __TANDEM_DOT(name, instruction, T, A, B)                                                   \
  __TANDEM_DEVICE T name(T __a, T __b, T __c) {                                                    \
    asm(instruction " %0, %1, %2, %0;" : "+r"(__c) : "r"(__a), "r"(__b));                          \
    return __c;                                                                                    \
  }                                                                                                \
  __TANDEM_DEVICE T name(A __a, B __b, T __c) {                                                    \
    return name(__builtin_bit_cast(T, __a), __builtin_bit_cast(T, __b), __c);                      \
  }
__TANDEM_DOT(__dp4a, "dp4a.s32.s32", int, char4, char4)
__TANDEM_DOT(__dp4a, "dp4a.u32.u32", unsigned, uchar4, uchar4)
__TANDEM_DOT(__dp2a_lo, "dp2a.lo.s32.s32", int, short2, char4)
__TANDEM_DOT(__dp2a_lo, "dp2a.lo.u32.u32", unsigned, ushort2, uchar4)
__TANDEM_DOT(__dp2a_hi, "dp2a.hi.s32.s32", int, short2, char4)
__TANDEM_DOT(__dp2a_hi, "dp2a.hi.u32.u32", unsigned, ushort2, uchar4)
#undef __TANDEM_DOT

__TANDEM_DEVICE void __nanosleep(unsigned __nanoseconds) {
  asm volatile("nanosleep.u32 %0;" ::"r"(__nanoseconds));
}
