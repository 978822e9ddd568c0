// What user code has allocated. A GPU's context can outlive the interpreter, so what is left at
// the end, or at cudaDeviceReset, has to be released one handle at a time.
#include "device/runtime/graph.h"

static GHashTable *sizes_of(Runtime *runtime, ResourceKind kind) {
  return kind == RESOURCE_MAPPING ? runtime->mapping_sizes : runtime->reservation_sizes;
}

static CUresult destroy_range(Runtime *runtime, ResourceKind kind, CUdeviceptr start, size_t size) {
  CUresult (*release)(CUdeviceptr, size_t) = runtime_driver_function(
      runtime, kind == RESOURCE_MAPPING ? "cuMemUnmap" : "cuMemAddressFree");
  return release(start, size);
}

static size_t range_size(Runtime *runtime, ResourceKind kind, void *start) {
  RUNTIME_LOCK(runtime);
  return GPOINTER_TO_SIZE(g_hash_table_lookup(sizes_of(runtime, kind), start));
}

// For a call that the driver table does not have.
static CUresult destroy_by_name(Runtime *runtime, const char *name, void *handle) {
  CUresult (*release)(void *) = runtime_driver_function(runtime, name);
  return release(handle);
}

static CUresult destroy(Runtime *runtime, ResourceKind kind, void *handle) {
  const Driver *driver = runtime->driver;
  switch (kind) {
  case RESOURCE_GRAPH_EXEC:
    return driver->cuGraphExecDestroy(handle);
  case RESOURCE_GRAPH:
    return driver->cuGraphDestroy(handle);
  case RESOURCE_TEXTURE:
    return driver->cuTexObjectDestroy((CUtexObject)handle);
  case RESOURCE_SURFACE:
    return driver->cuSurfObjectDestroy((CUsurfObject)handle);
  case RESOURCE_ARRAY:
    return driver->cuArrayDestroy(handle);
  case RESOURCE_EVENT:
    return driver->cuEventDestroy_v2(handle);
  case RESOURCE_STREAM:
    return driver->cuStreamDestroy_v2(handle);
  case RESOURCE_MEMORY:
  case RESOURCE_ORDERED:
    return driver->cuMemFree_v2((CUdeviceptr)handle);
  case RESOURCE_PINNED:
    return driver->cuMemFreeHost(handle);
  case RESOURCE_REGISTERED:
    return driver->cuMemHostUnregister(handle);
  case RESOURCE_POOL:
    return driver->cuMemPoolDestroy(handle);
  case RESOURCE_MODULE:
    return driver->cuModuleUnload(handle);
  case RESOURCE_MIPMAP:
    return destroy_by_name(runtime, "cuMipmappedArrayDestroy", handle);
  case RESOURCE_LINKER:
    return destroy_by_name(runtime, "cuLinkDestroy", handle);
  case RESOURCE_LIBRARY:
    return destroy_by_name(runtime, "cuLibraryUnload", handle);
  case RESOURCE_PHYSICAL:
    return destroy_by_name(runtime, "cuMemRelease", handle);
  case RESOURCE_MAPPING:
  case RESOURCE_ADDRESSES:
    return destroy_range(runtime, kind, (CUdeviceptr)handle, range_size(runtime, kind, handle));
  case RESOURCE_KINDS:
    break;
  }
  g_assert_not_reached();
}

static gboolean outlasts_reset(ResourceKind kind) {
  return kind == RESOURCE_ORDERED || kind == RESOURCE_POOL || kind >= RESOURCE_LIBRARY;
}

// These are in no context, and count as in their device's primary one.
static gboolean is_contextless(ResourceKind kind) {
  return kind == RESOURCE_GRAPH_EXEC || kind == RESOURCE_GRAPH || outlasts_reset(kind);
}

void runtime_track(ResourceKind kind, void *handle, const DeviceContext *owner) {
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime);
  GSList *owners = g_hash_table_lookup(runtime->resources[kind], handle);
  // Any other handle that is given out again has gone unseen, as with a foreign context.
  if (kind != RESOURCE_TEXTURE && kind != RESOURCE_SURFACE)
    g_clear_slist(&owners, NULL);
  owners = g_slist_prepend(g_slist_remove(owners, owner), (void *)owner);
  g_hash_table_insert(runtime->resources[kind], handle, owners);
}

cudaError_t runtime_acquire(ResourceKind kind, int result, const void *handle_address) {
  RUNTIME_TRY(runtime_result(result));
  void *handle = NULL;
  memcpy(&handle, handle_address, sizeof handle);
  runtime_track(kind, handle,
                is_contextless(kind) ? runtime_primary(runtime_ordinal()) : runtime_context());
  if (kind == RESOURCE_STREAM)
    runtime_follow_peer_copies(handle);
  return cudaSuccess;
}

// Returns whether the context had the handle.
static gboolean disown(GHashTable *handles, void *handle, const DeviceContext *context) {
  GSList *owners = g_hash_table_lookup(handles, handle);
  if (!g_slist_find(owners, context))
    return FALSE;
  if ((owners = g_slist_remove(owners, context)))
    g_hash_table_insert(handles, handle, owners);
  else
    g_hash_table_remove(handles, handle);
  return TRUE;
}

static const DeviceContext *untrack(Runtime *runtime, ResourceKind kind, void *handle) {
  const DeviceContext *current = device_context(runtime->device);
  RUNTIME_LOCK(runtime);
  GSList *owners = g_hash_table_lookup(runtime->resources[kind], handle);
  const DeviceContext *owner = !owners || g_slist_find(owners, current) ? current : owners->data;
  return disown(runtime->resources[kind], handle, owner) ? owner : NULL;
}

cudaError_t runtime_forget(ResourceKind *kind, void *handle, const DeviceContext **owner) {
  Runtime *runtime = runtime_current();
  *owner = untrack(runtime, *kind, handle);
  if (*owner || *kind != RESOURCE_MEMORY)
    return cudaSuccess;
  *kind = RESOURCE_ORDERED;
  *owner = untrack(runtime, *kind, handle);
  RUNTIME_REQUIRE(*owner || !device_program_owns(runtime->program, (guint64)handle),
                  cudaErrorInvalidValue, "%p is the address of a variable", handle);
  return cudaSuccess;
}

static CUresult destroy_in(Runtime *runtime, const DeviceContext *owner, ResourceKind kind,
                           void *handle) {
  if (!owner || owner->kind == CONTEXT_FOREIGN || !device_is_live(runtime->device, owner))
    return destroy(runtime, kind, handle);
  DEVICE_USE(runtime->device, owner->handle);
  return destroy(runtime, kind, handle);
}

cudaError_t runtime_release(ResourceKind kind, void *handle) {
  const DeviceContext *owner = NULL;
  RUNTIME_TRY(runtime_forget(&kind, handle, &owner));
  CUresult result = destroy_in(runtime_current(), owner, kind, handle);
  if (result != CUDA_SUCCESS && owner)
    runtime_track(kind, handle, owner);
  return runtime_result(result);
}

void runtime_track_range(ResourceKind kind, CUdeviceptr start, size_t size) {
  runtime_acquire(kind, CUDA_SUCCESS, &start);
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime);
  g_hash_table_insert(sizes_of(runtime, kind), (void *)start, GSIZE_TO_POINTER(size));
}

typedef struct {
  CUdeviceptr start;
  size_t size;
} Range;

static GArray *take_ranges(Runtime *runtime, ResourceKind kind, Range whole) {
  GArray *ranges = g_array_new(FALSE, FALSE, sizeof(Range));
  RUNTIME_LOCK(runtime);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, sizes_of(runtime, kind));
  for (void *start = NULL, *size = NULL; g_hash_table_iter_next(&iterator, &start, &size);)
    if ((CUdeviceptr)start - whole.start < whole.size) {
      g_array_append_vals(ranges, &(Range){(CUdeviceptr)start, GPOINTER_TO_SIZE(size)}, 1);
      g_hash_table_iter_remove(&iterator);
    }
  return ranges;
}

CUresult runtime_release_range(ResourceKind kind, CUdeviceptr start, size_t size) {
  Runtime *runtime = runtime_current();
  g_autoptr(GArray) taken = take_ranges(runtime, kind, (Range){start, size});
  const Range *ranges = (const Range *)taken->data;
  for (guint i = 0; i < taken->len; i++)
    untrack(runtime, kind, (void *)ranges[i].start);
  CUresult result = destroy_range(runtime, kind, start, size);
  for (guint i = 0; result != CUDA_SUCCESS && i < taken->len; i++)
    runtime_track_range(kind, ranges[i].start, ranges[i].size);
  return result;
}

static GList *take_all(Runtime *runtime, ResourceKind kind, const DeviceContext *context) {
  RUNTIME_LOCK(runtime);
  g_autoptr(GList) handles = g_hash_table_get_keys(runtime->resources[kind]);
  GList *taken = NULL;
  for (GList *handle = handles; handle; handle = handle->next)
    if (disown(runtime->resources[kind], handle->data, context))
      taken = g_list_prepend(taken, handle->data);
  return taken;
}

void runtime_release_all(Runtime *runtime, const DeviceContext *context, gboolean is_last) {
  DEVICE_USE(runtime->device, context->handle);
  DEVICE_RELAX_CAPTURE(runtime->device);
  runtime_abandon_captures(runtime, NULL);
  runtime->driver->cuCtxSynchronize();
  if (context->kind == CONTEXT_PRIMARY)
    runtime_disable_peers(runtime, context->ordinal);
  CUevent peer_copy = runtime_take_peer_copy(runtime, context);
  if (peer_copy)
    runtime->driver->cuEventDestroy_v2(peer_copy);
  runtime_restore_settings(runtime, context);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
    if (!is_last && outlasts_reset(kind))
      continue;
    g_autoptr(GList) handles = take_all(runtime, kind, context);
    for (GList *handle = handles; handle; handle = handle->next)
      destroy(runtime, kind, handle->data);
  }
}

void runtime_forget_all(Runtime *runtime, const DeviceContext *primary) {
  runtime_forget_peers(runtime, primary->ordinal);
  runtime_take_peer_copy(runtime, primary);
  runtime_forget_limits(runtime, primary);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
    g_autoptr(GList) handles = outlasts_reset(kind) ? NULL : take_all(runtime, kind, primary);
    for (GList *handle = handles; handle && kind == RESOURCE_STREAM; handle = handle->next)
      runtime_count_capture(runtime, handle->data, -1);
  }
}

static gboolean has_owner(G_GNUC_UNUSED void *handle, void *owners, void *context) {
  return g_slist_find(owners, context) != NULL;
}

gboolean runtime_holds_any(Runtime *runtime, const DeviceContext *primary) {
  RUNTIME_LOCK(runtime);
  for (int kind = 0; primary && kind < RESOURCE_KINDS; kind++)
    if (g_hash_table_find(runtime->resources[kind], has_owner, (void *)primary))
      return TRUE;
  return FALSE;
}

static void free_owners(G_GNUC_UNUSED void *handle, void *owners, G_GNUC_UNUSED void *data) {
  g_slist_free(owners);
}

void runtime_resources_clear(Runtime *runtime) {
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
    g_hash_table_foreach(runtime->resources[kind], free_owners, NULL);
    g_hash_table_unref(runtime->resources[kind]);
  }
  g_hash_table_unref(runtime->mapping_sizes);
  g_hash_table_unref(runtime->reservation_sizes);
}
