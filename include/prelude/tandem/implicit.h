// The definitions that nvcc gives every file and Clang does not. Both preludes include this last.
#pragma once
#include <assert.h>
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>

// Programs test these macros before using a feature. __NVCC__ stays undefined, because NVIDIA's
// headers would then use extensions that only nvcc has.
#undef __CUDACC__ // Clang defines it as nothing.
#define __CUDACC__ 1
#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1
#define __CUDACC_DEVICE_ATOMIC_BUILTINS__ 1

// Clang ignores the managed attribute in CUDA, so the interpreter looks for this mark in the IR.
#undef __managed__
#define __managed__ __attribute__((device, annotate("tandem.managed")))

// Clang also puts `__device__ const` variables in constant memory, so this marks the real ones.
#undef __constant__
#define __constant__ __attribute__((constant, annotate("tandem.constant")))

#undef __nv_pure__
#define __nv_pure__ __attribute__((pure))

// Clang has no such attribute. The annotation becomes LLVM's when the cell's IR is stored.
#undef __maxnreg__
#define __maxnreg__(count) __attribute__((annotate("nvvm.maxnreg", (int)(count))))

// Clang accepts this attribute and then drops it, so it is an annotation too. With no arguments it
// gives zeros, which mean that each launch must say the size.
#undef __cluster_dims__
#define __cluster_dims__(...) __TANDEM_CLUSTER(__VA_ARGS__ __VA_OPT__(, 1, 1, ) 0, 0, 0)
#define __TANDEM_CLUSTER(...) __TANDEM_CLUSTER_XYZ(__VA_ARGS__, )
#define __TANDEM_CLUSTER_XYZ(x, y, z, ...)                                                         \
  __attribute__((annotate("nvvm.cluster_dim", (int)(x), (int)(y), (int)(z))))

// Clang would ignore this attribute, and the launch's grid would then mean something else.
#undef __block_size__
#define __block_size__(...) __attribute__((unavailable("__block_size__ is not supported")))

// Clang has the intrinsics that the toolkit's cooperative groups need for clusters.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE 1

#include <tandem/additions.h>
#include <tandem/cache_hints.h>
#include <tandem/min_max.h>
#include <tandem/nv_atomic.h>
#include <tandem/older_calls.h>
#include <tandem/simd.h>
#include <tandem/wide_atomics.h>
