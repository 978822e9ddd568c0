// CUDA arrays, as copies and textures see them. On the CPU device an array is packed rows in device
// memory.
#pragma once
#include "device/driver/cpu/entries/entries.h"

typedef struct CUarray_st {
  CUDA_ARRAY3D_DESCRIPTOR descriptor;
  guint64 address;
  gsize row_bytes, height, depth; // At least 1. Layers and faces count as depth.
} CpuArray;

gboolean cpu_is_array(CpuDevice *device, CUarray handle);
