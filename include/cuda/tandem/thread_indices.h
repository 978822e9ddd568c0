// threadIdx, blockIdx, blockDim and gridDim. Clang declares them, and leaves their conversions to
// be defined once the vector types are known.
#pragma once
#include <__clang_cuda_builtin_vars.h>

#define __TANDEM_CONVERSIONS(name)                                                                 \
  __TANDEM_DEVICE __cuda_builtin_##name##_t::operator dim3() const { return {x, y, z}; }           \
  __TANDEM_DEVICE __cuda_builtin_##name##_t::operator uint3() const { return {x, y, z}; }
__TANDEM_CONVERSIONS(threadIdx)
__TANDEM_CONVERSIONS(blockIdx)
__TANDEM_CONVERSIONS(blockDim)
__TANDEM_CONVERSIONS(gridDim)
#undef __TANDEM_CONVERSIONS
