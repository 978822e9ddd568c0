// What graphs need of copies and fills.
#pragma once
#include "device/driver/cpu/entries/entries.h"

// These check the shape of a copy or a fill, and that it lies within its memory.
CUresult cpu_check_copy(const CUDA_MEMCPY3D *copy);
CUresult cpu_check_fill(const CUDA_MEMSET_NODE_PARAMS *node);
// Queues the copy of a graph node. Unlike cuMemcpy3DAsync, it accesses even pageable memory only
// when the stream reaches the copy.
CUresult cpu_copy_in_stream_order(const CUDA_MEMCPY3D *copy, CUstream stream);
// The 3-D form of a copy of consecutive bytes between any kinds of memory.
CUDA_MEMCPY3D cpu_linear_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes);
