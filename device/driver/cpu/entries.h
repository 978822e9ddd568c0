// The CPU device's side of the driver table: cpu_cuMemAlloc_v2 implements cuMemAlloc_v2, and so on.
// The files of this folder check arguments and keep handles; the device's parts do the rest.
#pragma once
#include "device/cpu/context.h"

#define X(name, parameters) CUresult cpu_##name parameters;
DRIVER_ENTRIES(X)
#undef X

// Returns from an entry with the result, if that is an error.
#define CPU_TRY(result)                                                                            \
  do {                                                                                             \
    CUresult tried = (result);                                                                     \
    if (tried != CUDA_SUCCESS)                                                                     \
      return tried;                                                                                \
  } while (0)
#define CPU_REQUIRE(condition, code) CPU_TRY((condition) ? CUDA_SUCCESS : (code))

// Starts an entry by declaring `device`.
#define CPU_ENTER()                                                                                \
  CpuDevice *device = cpu_current_device();                                                        \
  CPU_REQUIRE(device, CUDA_ERROR_INVALID_CONTEXT)
// The same for one that acts on the current context, which it declares as `context`. Entries that
// are given a handle need none.
#define CPU_ENTER_CONTEXT()                                                                        \
  CPU_ENTER();                                                                                     \
  CpuContext *context = NULL;                                                                      \
  CPU_TRY(cpu_find_context(&context))

static inline CUresult cpu_check_ordinal(const CpuDevice *device, CUdevice ordinal) {
  return ordinal >= 0 && ordinal < device->count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

// Allocates for the program, which a failed device does not.
CUresult cpu_allocate(CpuDevice *device, CpuAllocation wanted, CUdeviceptr *address);
// Looks up a stream for new work, which a failed device does not take.
CUresult cpu_find_stream(CpuDevice *device, CUstream handle, CpuStream **stream);
CUresult cpu_stream_set_priority(CUstream stream, int priority);
// Whether it is an event that has never been recorded.
gboolean cpu_event_is_empty(CpuDevice *device, CUevent event);
// Frees device memory once all that has been queued is done, without making the host wait.
void cpu_free_later(CpuDevice *device, CUdeviceptr address);
// Waits for the stream, or with NULL for every stream of every context, and flushes what kernels
// have printed.
CUresult cpu_synchronize(CpuDevice *device, CpuStream *stream);
// Check the shape of a copy or a fill, and that it lies within memory.
CUresult cpu_check_copy(const CUDA_MEMCPY3D *copy);
CUresult cpu_check_fill(const CUDA_MEMSET_NODE_PARAMS *node);
// A graph's copy, which touches even pageable memory only when the stream gets to it.
CUresult cpu_copy_in_turn(const CUDA_MEMCPY3D *copy, CUstream stream);
// Checks a launch's kernel, shape and attributes.
CUresult cpu_check_launch(CpuDevice *device, const CUlaunchConfig *config, CUfunction function,
                          void **extra, gboolean *is_cooperative);

// The most shared memory that one block may ask for, and what a multiprocessor has for all blocks.
int cpu_block_shared_bytes(const CpuDevice *device);
int cpu_multiprocessor_shared_bytes(const CpuDevice *device);
