// NVIDIA GPUs: the driver table filled from libcuda, and each GPU's primary context. That is the
// context that libcudart, cuBLAS and an embedding program use, so all of them share its pointers.
#pragma once
#include "device/driver/driver.h"

#include <glib.h>

// The entry points for finding GPUs and their contexts, in the form of the driver table's lists.
// clang-format off
#define GPU_OPENING_ENTRIES(X)                                                                     \
  X(cuInit, (unsigned flags))                                                                      \
  X(cuDeviceGetCount, (int *count))                                                                \
  X(cuDeviceGet, (CUdevice *device, int ordinal))                                                  \
  X(cuCtxDestroy_v2, (CUcontext context))                                                          \
  X(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device))                               \
  X(cuDevicePrimaryCtxReset_v2, (CUdevice device))                                                 \
  X(cuDevicePrimaryCtxRelease_v2, (CUdevice device))
// clang-format on

typedef struct {
  GPU_OPENING_ENTRIES(DRIVER_FIELD)
} GpuOpening;

typedef struct {
  CUdevice device;
  CUcontext context; // NULL until it is started, which takes time and the GPU's memory.
  int retains;       // One for each start, since a reset releases nothing.
  int capability;    // Such as 90.
  char name[256];
} Gpu;

typedef struct {
  GpuOpening opening;
  Driver driver;
  int driver_version; // Such as 12080.
  void *library;
  int count;
  Gpu *each;
} Gpus;

// Finds the GPU with this number, or with -1 every one, and starts none. The error says why there
// is none, and its code is CUDA_ERROR_NO_DEVICE if the machine has no driver or no GPU.
Gpus *gpus_open(int only, GError **error);
// Their modules and memory must have been freed: the contexts may live on for their other users.
void gpus_close(Gpus *gpus);
// Gives the GPU's primary context, which is retained the first time and after each reset. For one
// thread at a time.
CUresult gpus_start(Gpus *gpus, int ordinal, CUcontext *context);
// The GPU whose context is current on this thread, whoever made it so, or -1.
int gpus_current(Gpus *gpus);
