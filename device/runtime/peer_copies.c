// Which context has a stream or an allocation, and the order of copies between contexts.
#include "device/runtime/private.h"

DeviceContext *runtime_stream_context(CUstream stream) {
  Runtime *runtime = runtime_current();
  CUcontext handle = NULL;
  runtime->driver->cuStreamGetCtx(runtime_stream(stream), &handle);
  return device_find_context(runtime->device, handle);
}

// The driver's number is the cells' wherever they see more than one device.
int runtime_pointer_device(const void *pointer) {
  Runtime *runtime = runtime_current();
  if (device_count(runtime->device) == 1)
    return 0;
  int ordinal = -1;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
  runtime->driver->cuPointerGetAttributes(1, &wanted, &(void *){&ordinal}, (CUdeviceptr)pointer);
  return ordinal < device_count(runtime->device) ? MAX(ordinal, -1) : -1;
}

DeviceContext *runtime_pointer_context(const void *pointer) {
  Runtime *runtime = runtime_current();
  if (!device_has_several_contexts(runtime->device))
    return runtime_primary(0);
  CUcontext handle = NULL;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_CONTEXT;
  runtime->driver->cuPointerGetAttributes(1, &wanted, &(void *){&handle}, (CUdeviceptr)pointer);
  if (handle)
    return device_find_context(runtime->device, handle);
  int ordinal = runtime_pointer_device(pointer);
  return ordinal < 0 ? NULL : runtime_primary(ordinal);
}

cudaError_t runtime_await_owner(const void *pointer) {
  Device *device = runtime_current()->device;
  if (!device_has_several_contexts(device) || runtime_memory_type(pointer) != cudaMemoryTypeDevice)
    return cudaSuccess;
  const DeviceContext *owner = runtime_pointer_context(pointer);
  if (!owner || owner == runtime_context() || !device_is_live(device, owner))
    return cudaSuccess;
  DEVICE_USE(device, owner->handle);
  return runtime_wait(cudaSuccess);
}

typedef struct {
  const DeviceContext *context;
  CUstream stream;
} Lane;

static CUresult await_event(Runtime *runtime, Lane lane, CUevent event) {
  DEVICE_USE(runtime->device, lane.context->handle);
  return runtime->driver->cuStreamWaitEvent(lane.stream, event, 0);
}

static CUresult follow(Runtime *runtime, Lane later, Lane earlier) {
  if (later.context == earlier.context && later.stream == earlier.stream)
    return CUDA_SUCCESS;
  DEVICE_USE(runtime->device, earlier.context->handle);
  CUevent event = NULL;
  CUresult result = runtime->driver->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  if (result)
    return result;
  result = runtime->driver->cuEventRecord(event, earlier.stream);
  result = result ? result : await_event(runtime, later, event);
  runtime->driver->cuEventDestroy_v2(event);
  return result;
}

// Whether it runs work that the legacy stream is not ordered with.
static gboolean is_independent(const Driver *driver, CUstream stream) {
  unsigned flags = 0;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver->cuStreamGetFlags(stream, &flags);
  driver->cuStreamGetCaptureInfo_v2(stream, &status, NULL, NULL, NULL, NULL);
  return flags & CU_STREAM_NON_BLOCKING && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static CUresult mark_copy(Runtime *runtime, const DeviceContext *context) {
  CUevent event = g_hash_table_lookup(runtime->peer_copies, context);
  CUresult result =
      event ? CUDA_SUCCESS : runtime->driver->cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  if (result)
    return result;
  g_hash_table_insert(runtime->peer_copies, (void *)context, event);
  return runtime->driver->cuEventRecord(event, NULL);
}

void runtime_follow_peer_copies(CUstream stream) {
  Runtime *runtime = runtime_current();
  const DeviceContext *context = runtime_context();
  RUNTIME_LOCK(runtime);
  CUevent event = g_hash_table_lookup(runtime->peer_copies, context);
  if (event)
    runtime->driver->cuStreamWaitEvent(stream, event, 0);
}

CUevent runtime_take_peer_copy(Runtime *runtime, const DeviceContext *context) {
  RUNTIME_LOCK(runtime);
  CUevent event = NULL;
  g_hash_table_steal_extended(runtime->peer_copies, context, NULL, (void **)&event);
  return event;
}

// The lock keeps other threads from destroying the streams.
static CUresult order_with(Runtime *runtime, Lane copy, const DeviceContext *context,
                           gboolean is_queued) {
  DEVICE_USE(runtime->device, context->handle);
  RUNTIME_LOCK(runtime);
  GHashTable *owners = runtime->resources[RESOURCE_STREAM];
  g_autoptr(GList) streams = g_list_prepend(g_hash_table_get_keys(owners), NULL);
  CUresult result = CUDA_SUCCESS;
  for (GList *item = streams; item && !result; item = item->next) {
    Lane lane = {context, item->data};
    gboolean is_here = g_slist_find(g_hash_table_lookup(owners, lane.stream), context) != NULL;
    if (!lane.stream || (is_here && is_independent(runtime->driver, lane.stream)))
      result = is_queued ? follow(runtime, lane, copy) : follow(runtime, copy, lane);
  }
  return result || !is_queued ? result : mark_copy(runtime, context);
}

static cudaError_t order_copy(const PeerCopy *copy, gboolean is_queued) {
  Lane lane = {runtime_context(), runtime_stream(NULL)};
  if (!lane.context) // The copy itself says what is wrong.
    return cudaSuccess;
  Runtime *runtime = runtime_current();
  CUresult result = order_with(runtime, lane, lane.context, is_queued);
  if (!result && copy->to_context != lane.context)
    result = order_with(runtime, lane, copy->to_context, is_queued);
  if (!result && copy->from_context != lane.context && copy->from_context != copy->to_context)
    result = order_with(runtime, lane, copy->from_context, is_queued);
  return runtime_result(result);
}

cudaError_t runtime_place_peer_copy(PeerCopy *copy, int to_device, int from_device) {
  RUNTIME_TRY(runtime_start_device(to_device));
  RUNTIME_TRY(runtime_start_device(from_device));
  copy->to_context = runtime_primary(to_device);
  copy->from_context = runtime_primary(from_device);
  return cudaSuccess;
}

cudaError_t runtime_begin_peer_copy(const PeerCopy *copy) { return order_copy(copy, FALSE); }

cudaError_t runtime_end_peer_copy(const PeerCopy *copy, cudaError_t queued) {
  RUNTIME_TRY(queued);
  if (runtime_syncs_copies() || runtime_memory_type(copy->to) == cudaMemoryTypeHost ||
      runtime_memory_type(copy->from) == cudaMemoryTypeHost)
    return runtime_wait(cudaSuccess);
  return order_copy(copy, TRUE);
}
