// The capturing forms of the entries. Each records its work in a capture, refuses it, or calls the
// plain form.
#include "device/driver/cpu/graph/capture.h"

#include "device/driver/cpu/entries/copies.h"
#include "device/driver/cpu/entries/streams.h"
#include "device/driver/cpu/graph/memory_pool.h"

// Unless the stream is capturing, makes the plain call and returns its result from the enclosing
// function.
#define UNLESS_CAPTURING(stream, plain)                                                            \
  do {                                                                                             \
    gboolean is_capturing = FALSE;                                                                 \
    CPU_TRY(cpu_capture_check(stream, &is_capturing));                                             \
    if (!is_capturing)                                                                             \
      return plain;                                                                                \
  } while (0)

// A kernel may be launched, and an event recorded, only in a stream of its own context. The rule
// does not apply to the nodes of a graph, so it is checked here and not in the plain forms, which
// graphs call.
static CUresult check_same_context(const void *handle, CUstream stream) {
  CPU_ENTER();
  if (!device->has_several_contexts)
    return CUDA_SUCCESS;
  CUcontext context = NULL;
  CPU_TRY(cpu_cuStreamGetCtx(stream, &context));
  return cpu_registry_context(device, handle) == context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **arguments,
                       void **extra) {
  CPU_TRY(check_same_context(function, config->hStream));
  UNLESS_CAPTURING(config->hStream, cpu_cuLaunchKernelEx(config, function, arguments, extra));
  CpuAction action;
  CPU_TRY(
      cpu_action_from_launch(cpu_current_device(), config, function, arguments, extra, &action));
  return cpu_capture_add(config->hStream, action);
}

// CUDA allows the events in a launch's attributes to fire as late as the end of the launch, so they
// are recorded after it.
CUresult cpu_capturing_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                                        void **arguments, void **extra) {
  CPU_REQUIRE(config && (config->attrs || !config->numAttrs), CUDA_ERROR_INVALID_VALUE);
  const CUlaunchAttribute *attributes = config->attrs;
  const unsigned count = config->numAttrs;
  for (unsigned i = 0; i < count; i++)
    CPU_REQUIRE(attributes[i].id != CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE ||
                    !attributes[i].value.deviceUpdatableKernelNode.deviceUpdatable,
                CUDA_ERROR_NOT_SUPPORTED);
  CPU_TRY(launch(config, function, arguments, extra));
  for (unsigned i = 0; i < count; i++)
    if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
        attributes[i].id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
      CPU_TRY(cpu_capturing_cuEventRecord(attributes[i].value.programmaticEvent.event,
                                          config->hStream));
  return CUDA_SUCCESS;
}

CUresult cpu_capturing_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned block_x, unsigned block_y,
                                      unsigned block_z, unsigned shared_bytes, CUstream stream,
                                      void **arguments, void **extra) {
  CUlaunchConfig config =
      driver_launch_config(grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream);
  return cpu_capturing_cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cpu_capturing_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  UNLESS_CAPTURING(stream, cpu_cuLaunchHostFunc(stream, function, data));
  CPU_REQUIRE(function, CUDA_ERROR_INVALID_VALUE);
  return cpu_capture_add(stream, (CpuAction){.type = CU_GRAPH_NODE_TYPE_HOST,
                                             .host = {.fn = function, .userData = data}});
}

CUresult cpu_capturing_cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  CPU_TRY(cpu_capture_forbid_stream(stream));
  return cpu_cuGraphLaunch(executable, stream);
}

CUresult cpu_capturing_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
  UNLESS_CAPTURING(stream, cpu_cuMemcpy3DAsync_v2(copy, stream));
  CPU_TRY(cpu_check_copy(copy));
  return cpu_capture_add(stream, (CpuAction){.type = CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy});
}

CUresult cpu_capturing_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                     CUstream stream) {
  UNLESS_CAPTURING(stream, cpu_cuMemcpyAsync(to, from, bytes, stream));
  CUDA_MEMCPY3D copy = cpu_linear_copy(to, from, bytes);
  return cpu_capturing_cuMemcpy3DAsync_v2(&copy, stream);
}

CUresult cpu_capturing_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                    CUcontext from_context, size_t bytes) {
  CPU_TRY(cpu_capture_forbid_stream(NULL));
  return cpu_cuMemcpyPeer(to, to_context, from, from_context, bytes);
}

CUresult cpu_capturing_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy) {
  CPU_TRY(cpu_capture_forbid_stream(NULL));
  return cpu_cuMemcpy3DPeer(copy);
}

#define CAPTURING_FILL(bits, element)                                                              \
  CUresult cpu_capturing_cuMemsetD2D##bits##Async(CUdeviceptr to, size_t row_pitch,                \
                                                  element pattern, size_t columns, size_t rows,    \
                                                  CUstream stream) {                               \
    UNLESS_CAPTURING(stream,                                                                       \
                     cpu_cuMemsetD2D##bits##Async(to, row_pitch, pattern, columns, rows, stream)); \
    CUDA_MEMSET_NODE_PARAMS fill = {.dst = to,                                                     \
                                    .pitch = row_pitch,                                            \
                                    .value = pattern,                                              \
                                    .elementSize = sizeof pattern,                                 \
                                    .width = columns,                                              \
                                    .height = rows};                                               \
    CPU_TRY(cpu_check_fill(&fill));                                                                \
    return cpu_capture_add(stream, (CpuAction){.type = CU_GRAPH_NODE_TYPE_MEMSET, .fill = fill});  \
  }
CAPTURING_FILL(8, unsigned char)
CAPTURING_FILL(16, unsigned short)
CAPTURING_FILL(32, unsigned)

CUresult cpu_capturing_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count,
                                       CUstream stream) {
  return cpu_capturing_cuMemsetD2D8Async(to, count, value, count, 1, stream);
}

CUresult cpu_capturing_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  CPU_TRY(cpu_capture_forbid_unsafe());
  return cpu_cuMemAlloc_v2(address, bytes);
}

CUresult cpu_capturing_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  CPU_TRY(cpu_capture_forbid_unsafe());
  return cpu_cuMemAllocManaged(address, bytes, flags);
}

CUresult cpu_capturing_cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  CPU_TRY(cpu_capture_forbid_unsafe());
  return cpu_cuMemHostAlloc(pointer, bytes, flags);
}

CUresult cpu_capturing_cuMemFree_v2(CUdeviceptr address) {
  CPU_ENTER();
  if (!address)
    return CUDA_SUCCESS;
  CPU_TRY(cpu_capture_forbid_unsafe());
  return cpu_pools_free_now(device, address);
}

CUresult cpu_capturing_cuMemFreeHost(void *pointer) {
  if (!pointer)
    return CUDA_SUCCESS;
  CPU_TRY(cpu_capture_forbid_unsafe());
  return cpu_cuMemFreeHost(pointer);
}

static CUresult capture_allocation(CUdeviceptr *address, size_t bytes, CUstream stream) {
  if (!bytes)
    return cpu_cuMemAllocAsync(address, 0, stream);
  CUcontext context = NULL;
  CPU_TRY(cpu_cuStreamGetCtx(stream, &context));
  CPU_TRY(cpu_graph_memory_new(context->device, bytes, context->ordinal, address));
  return cpu_capture_add(stream,
                         (CpuAction){.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .address = *address});
}

CUresult cpu_capturing_cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  UNLESS_CAPTURING(stream, cpu_cuMemAllocAsync(address, bytes, stream));
  return capture_allocation(address, bytes, stream);
}

CUresult cpu_capturing_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes,
                                               CUmemoryPool pool, CUstream stream) {
  UNLESS_CAPTURING(stream, cpu_cuMemAllocFromPoolAsync(address, bytes, pool, stream));
  return capture_allocation(address, bytes, stream);
}

CUresult cpu_capturing_cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  CPU_ENTER();
  if (!address)
    return CUDA_SUCCESS;
  UNLESS_CAPTURING(stream, cpu_pools_free_async(device, address, stream));
  return cpu_capture_add(stream,
                         (CpuAction){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .address = address});
}

CUresult cpu_capturing_cuCtxSynchronize(void) {
  CPU_TRY(cpu_capture_forbid_context());
  CPU_TRY(cpu_capture_forbid_unsafe());
  return cpu_cuCtxSynchronize();
}

CUresult cpu_capturing_cuStreamSynchronize(CUstream stream) {
  CPU_TRY(cpu_capture_forbid_stream(stream));
  return cpu_cuStreamSynchronize(stream);
}

CUresult cpu_capturing_cuStreamQuery(CUstream stream) {
  CPU_TRY(cpu_capture_forbid_stream(stream));
  return cpu_cuStreamQuery(stream);
}

CUresult cpu_capturing_cuStreamDestroy_v2(CUstream stream) {
  cpu_capture_forget(stream);
  return cpu_cuStreamDestroy_v2(stream);
}

CUresult cpu_capturing_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  if (flags == CU_EVENT_WAIT_EXTERNAL) {
    UNLESS_CAPTURING(stream, CUDA_ERROR_ILLEGAL_STATE);
    return cpu_capture_add(stream,
                           (CpuAction){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event});
  }
  gboolean is_done = FALSE;
  CPU_TRY(cpu_capture_wait(stream, event, &is_done));
  return is_done ? CUDA_SUCCESS : cpu_cuStreamWaitEvent(stream, event, flags);
}

CUresult cpu_capturing_cuEventRecord(CUevent event, CUstream stream) {
  CPU_TRY(check_same_context(event, stream));
  UNLESS_CAPTURING(stream, (cpu_capture_forget(event), cpu_cuEventRecord(event, stream)));
  return cpu_capture_record(event, stream);
}

CUresult cpu_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  if (!flags)
    return cpu_capturing_cuEventRecord(event, stream);
  CPU_REQUIRE(flags == CU_EVENT_RECORD_EXTERNAL, CUDA_ERROR_INVALID_VALUE);
  UNLESS_CAPTURING(stream, CUDA_ERROR_ILLEGAL_STATE);
  return cpu_capture_add(stream,
                         (CpuAction){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event});
}

CUresult cpu_capturing_cuEventQuery(CUevent event) {
  CPU_TRY(cpu_capture_forbid_event(event));
  return cpu_cuEventQuery(event);
}

CUresult cpu_capturing_cuEventSynchronize(CUevent event) {
  CPU_TRY(cpu_capture_forbid_event(event));
  return cpu_cuEventSynchronize(event);
}

CUresult cpu_capturing_cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  CPU_TRY(cpu_capture_forbid_event(start));
  CPU_TRY(cpu_capture_forbid_event(end));
  return cpu_cuEventElapsedTime(milliseconds, start, end);
}

CUresult cpu_capturing_cuEventDestroy_v2(CUevent event) {
  cpu_capture_forget(event);
  return cpu_cuEventDestroy_v2(event);
}

// This older form of cuLaunchHostFunc cannot be captured.
CUresult cpu_cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data,
                                 unsigned flags) {
  CPU_REQUIRE(callback && !flags, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(cpu_capture_forbid_stream(stream));
  return cpu_stream_add_callback(stream, callback, data);
}
