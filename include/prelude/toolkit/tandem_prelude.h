// What every cell sees before its first line when NVIDIA's toolkit is in use. Clang's wrapper makes
// the toolkit's headers readable; the rest closes the gap between that and what nvcc gives a file.
// It is precompiled, and so defines only inline functions and templates, which load on demand.
#pragma once
#include <__clang_cuda_runtime_wrapper.h>

// The wrapper keeps NVIDIA's DPX intrinsics for the device alone.
#define __TANDEM_DPX_SIDES __host__ inline
#include <tandem/dpx.h>

#include <tandem/implicit.h>
