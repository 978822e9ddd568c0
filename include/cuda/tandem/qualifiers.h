// CUDA's keywords, as Clang's attributes.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __inline_hint__
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

// The qualifiers of the functions in these headers. They have no debug information, so a fault or a
// checker report inside one is attributed to the line that called it.
#define __TANDEM_DEVICE __device__ __forceinline__ __attribute__((nodebug))
#define __TANDEM_BOTH __host__ __TANDEM_DEVICE
