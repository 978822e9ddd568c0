// Stream capture: while a stream captures, the work that it is given becomes nodes of a graph. The
// entries that this concerns have a second form, which stands in front of the plain one in the
// table and costs one load while nothing is being captured.
#pragma once
#include "device/driver/cpu/graph/graph.h"

// clang-format off
#define CPU_CAPTURING_ENTRIES(X)                                                                   \
  X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuLaunchHostFunc) X(cuGraphLaunch)                       \
  X(cuMemcpyAsync) X(cuMemcpy3DAsync_v2)                                                           \
  X(cuMemsetD8Async) X(cuMemsetD2D8Async) X(cuMemsetD2D16Async) X(cuMemsetD2D32Async)              \
  X(cuMemAlloc_v2) X(cuMemAllocManaged) X(cuMemHostAlloc) X(cuMemFree_v2) X(cuMemFreeHost)         \
  X(cuMemAllocAsync) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync)                                  \
  X(cuCtxSynchronize) X(cuStreamSynchronize) X(cuStreamQuery) X(cuStreamDestroy_v2)                \
  X(cuEventElapsedTime)                                                                            \
  X(cuStreamWaitEvent) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuEventDestroy_v2)
// clang-format on
#define X(name) __typeof__(cpu_##name) cpu_capturing_##name;
CPU_CAPTURING_ENTRIES(X)
#undef X

typedef struct CpuCaptures CpuCaptures;

CpuCaptures *cpu_captures_new(void);
// Also frees the graphs that the program has left.
void cpu_captures_free(CpuDevice *device);

// Whether work for this stream is to be captured. Fails if it can be neither captured nor run.
CUresult cpu_capture_check(CUstream stream, gboolean *is_capturing);
// Adds a node after the capturing stream's last ones. Takes the action.
CUresult cpu_capture_add(CUstream stream, CpuAction action);

// These fail, and spoil the capture, for a call that cannot be part of one.
CUresult cpu_capture_forbid_stream(CUstream stream);
CUresult cpu_capture_forbid_event(CUevent event);
// For a call that waits for every stream of the current context, which no mode allows.
CUresult cpu_capture_forbid_context(void);
// For a call that waits for the device or allocates, which this thread's mode may allow.
CUresult cpu_capture_forbid_unsafe(void);

// A capturing stream's place in its graph passes through an event to other streams.
CUresult cpu_capture_record(CUevent event, CUstream stream);
// *is_done is left FALSE if neither the stream nor the event is in a capture.
CUresult cpu_capture_wait(CUstream stream, CUevent event, gboolean *is_done);
// For a stream or event that is destroyed, or an event that is recorded outside a capture.
void cpu_capture_forget(void *handle);
