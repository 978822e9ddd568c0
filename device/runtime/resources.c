#include "device/runtime/resources.h"

#include "device/runtime/captures.h"
#include "device/runtime/entries.h"
#include "device/runtime/errors.h"
#include "device/runtime/queries.h"
#include "device/runtime/settings.h"

struct RuntimeResources {
  GMutex lock;
  // Handle → a GSList of the DeviceContexts that have it. A list has more than one item only where
  // several contexts have given their textures or surfaces the same number.
  GHashTable *owners[RESOURCE_KINDS];
  GHashTable *mapping_sizes, *reservation_sizes; // The start of a range → its size.
};

RuntimeResources *runtime_resources_new(void) {
  RuntimeResources *resources = g_new(RuntimeResources, 1);
  g_mutex_init(&resources->lock);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++)
    resources->owners[kind] = g_hash_table_new(NULL, NULL);
  resources->mapping_sizes = g_hash_table_new(NULL, NULL);
  resources->reservation_sizes = g_hash_table_new(NULL, NULL);
  return resources;
}

static void free_owners(G_GNUC_UNUSED void *handle, void *owners, G_GNUC_UNUSED void *data) {
  g_slist_free(owners);
}

void runtime_resources_free(RuntimeResources *resources) {
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
    g_hash_table_foreach(resources->owners[kind], free_owners, NULL);
    g_hash_table_unref(resources->owners[kind]);
  }
  g_hash_table_unref(resources->mapping_sizes);
  g_hash_table_unref(resources->reservation_sizes);
  g_mutex_clear(&resources->lock);
  g_free(resources);
}

static GHashTable *sizes_of(Runtime *runtime, ResourceKind kind) {
  return kind == RESOURCE_MAPPING ? runtime->resources->mapping_sizes
                                  : runtime->resources->reservation_sizes;
}

static CUresult destroy_range(Runtime *runtime, ResourceKind kind, CUdeviceptr start, size_t size) {
  CUresult (*release)(CUdeviceptr, size_t) = runtime_driver_function(
      runtime, kind == RESOURCE_MAPPING ? "cuMemUnmap" : "cuMemAddressFree");
  return release(start, size);
}

static size_t range_size(Runtime *runtime, ResourceKind kind, void *start) {
  RUNTIME_LOCK(runtime->resources);
  return GPOINTER_TO_SIZE(g_hash_table_lookup(sizes_of(runtime, kind), start));
}

// Releases a handle with a function that is not in the driver table.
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

static gboolean survives_reset(ResourceKind kind) {
  return kind == RESOURCE_ORDERED || kind == RESOURCE_POOL || kind >= RESOURCE_LIBRARY;
}

// CUDA puts these kinds in no context. They are recorded under their device's primary context.
static gboolean is_contextless(ResourceKind kind) {
  return kind == RESOURCE_GRAPH_EXEC || kind == RESOURCE_GRAPH || survives_reset(kind);
}

static void track(ResourceKind kind, void *handle, const DeviceContext *owner) {
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime->resources);
  GSList *owners = g_hash_table_lookup(runtime->resources->owners[kind], handle);
  // For other kinds, the driver reuses a handle only if it was released without the runtime's
  // knowledge, as when a library destroys its context. So the earlier record is out of date.
  if (kind != RESOURCE_TEXTURE && kind != RESOURCE_SURFACE)
    g_clear_slist(&owners, NULL);
  owners = g_slist_prepend(g_slist_remove(owners, owner), (void *)owner);
  g_hash_table_insert(runtime->resources->owners[kind], handle, owners);
}

// Every kind of handle is a pointer or a 64-bit integer.
static void *read_handle(const void *handle_address) {
  void *handle = NULL;
  memcpy(&handle, handle_address, sizeof handle);
  return handle;
}

cudaError_t runtime_acquire(ResourceKind kind, int result, const void *handle_address) {
  RUNTIME_TRY(runtime_result(result));
  track(kind, read_handle(handle_address),
        is_contextless(kind) ? runtime_primary(runtime_ordinal()) : runtime_context());

  return cudaSuccess;
}

cudaError_t runtime_acquire_ordered(CUstream stream, int result, const void *handle_address) {
  const DeviceContext *owner = result || device_count(runtime_current()->device) == 1
                                   ? NULL
                                   : runtime_stream_context(stream);
  if (!owner)
    return runtime_acquire(RESOURCE_ORDERED, result, handle_address);
  track(RESOURCE_ORDERED, read_handle(handle_address), runtime_primary(owner->ordinal));
  return cudaSuccess;
}

cudaError_t runtime_acquire_captured(CUstream stream, CUresult result, const CUgraph *graph) {
  gboolean has_ended = result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                       result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  Runtime *runtime = runtime_current();
  // A capture that a library began may have added to a graph that already has an owner.
  cudaError_t status =
      graph && runtime_has_capture(runtime, stream) && !runtime_capture_is_borrowed(runtime, stream)
          ? runtime_acquire(RESOURCE_GRAPH, result, graph)
          : runtime_result(result);
  if (has_ended)
    runtime_remove_capture(runtime, stream);
  return status;
}

// Returns whether the context was an owner of the handle.
static gboolean remove_owner(GHashTable *handles, void *handle, const DeviceContext *context) {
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
  RUNTIME_LOCK(runtime->resources);
  GSList *owners = g_hash_table_lookup(runtime->resources->owners[kind], handle);
  const DeviceContext *owner = !owners || g_slist_find(owners, current) ? current : owners->data;
  return remove_owner(runtime->resources->owners[kind], handle, owner) ? owner : NULL;
}

void runtime_disown(ResourceKind kind, void *handle) { untrack(runtime_current(), kind, handle); }

// Stops tracking a handle, and gives its owner or NULL. This must come before the driver releases
// the handle, since another thread may be given the same handle at once. RESOURCE_MEMORY becomes
// RESOURCE_ORDERED if the handle is not tracked as ordinary memory.
static cudaError_t begin_release(ResourceKind *kind, void *handle, const DeviceContext **owner) {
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
  if (kind == RESOURCE_STREAM)
    runtime_abandon_capture(runtime_current(), handle);
  const DeviceContext *owner = NULL;
  RUNTIME_TRY(begin_release(&kind, handle, &owner));
  CUresult result = destroy_in(runtime_current(), owner, kind, handle);
  if (result != CUDA_SUCCESS && owner)
    track(kind, handle, owner);
  return runtime_result(result);
}

cudaError_t runtime_release_async(void *pointer, CUstream stream) {
  const DeviceContext *owner = NULL;
  ResourceKind kind = RESOURCE_MEMORY;
  RUNTIME_TRY(begin_release(&kind, pointer, &owner));
  CUresult result =
      runtime_current()->driver->cuMemFreeAsync((CUdeviceptr)pointer, runtime_stream(stream));
  if (result != CUDA_SUCCESS && owner)
    track(kind, pointer, owner);
  return runtime_result(result);
}

void runtime_track_range(ResourceKind kind, CUdeviceptr start, size_t size) {
  runtime_acquire(kind, CUDA_SUCCESS, &start);
  Runtime *runtime = runtime_current();
  RUNTIME_LOCK(runtime->resources);
  g_hash_table_insert(sizes_of(runtime, kind), (void *)start, GSIZE_TO_POINTER(size));
}

typedef struct {
  CUdeviceptr start;
  size_t size;
} Range;

static GArray *take_ranges(Runtime *runtime, ResourceKind kind, Range whole) {
  GArray *ranges = g_array_new(FALSE, FALSE, sizeof(Range));
  RUNTIME_LOCK(runtime->resources);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, sizes_of(runtime, kind));
  for (void *start = NULL, *size = NULL; g_hash_table_iter_next(&iterator, &start, &size);)
    if ((CUdeviceptr)start - whole.start < whole.size) {
      g_array_append_vals(ranges,
                          &(Range){.start = (CUdeviceptr)start, .size = GPOINTER_TO_SIZE(size)}, 1);
      g_hash_table_iter_remove(&iterator);
    }
  return ranges;
}

CUresult runtime_release_range(ResourceKind kind, CUdeviceptr start, size_t size) {
  Runtime *runtime = runtime_current();
  g_autoptr(GArray) taken = take_ranges(runtime, kind, (Range){.start = start, .size = size});
  const Range *ranges = (const Range *)taken->data;
  for (guint i = 0; i < taken->len; i++)
    untrack(runtime, kind, (void *)ranges[i].start);
  CUresult result = destroy_range(runtime, kind, start, size);
  for (guint i = 0; result != CUDA_SUCCESS && i < taken->len; i++)
    runtime_track_range(kind, ranges[i].start, ranges[i].size);
  return result;
}

static GList *take_all(Runtime *runtime, ResourceKind kind, const DeviceContext *context) {
  RUNTIME_LOCK(runtime->resources);
  g_autoptr(GList) handles = g_hash_table_get_keys(runtime->resources->owners[kind]);
  GList *taken = NULL;
  for (GList *handle = handles; handle; handle = handle->next)
    if (remove_owner(runtime->resources->owners[kind], handle->data, context))
      taken = g_list_prepend(taken, handle->data);
  return taken;
}

void runtime_release_all(Runtime *runtime, const DeviceContext *context, gboolean is_final) {
  DEVICE_USE(runtime->device, context->handle);
  DEVICE_RELAX_CAPTURE(runtime->device);
  runtime_abandon_captures(runtime);
  runtime->driver->cuCtxSynchronize();
  runtime_restore_settings(runtime, context);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
    if (!is_final && survives_reset(kind))
      continue;
    g_autoptr(GList) handles = take_all(runtime, kind, context);
    for (GList *handle = handles; handle; handle = handle->next)
      destroy(runtime, kind, handle->data);
  }
}

void runtime_forget_all(Runtime *runtime, const DeviceContext *primary) {
  runtime_forget_settings(runtime, primary);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
    g_autoptr(GList) handles = survives_reset(kind) ? NULL : take_all(runtime, kind, primary);
    for (GList *handle = handles; handle && kind == RESOURCE_STREAM; handle = handle->next)
      runtime_remove_capture(runtime, handle->data);
  }
}

static gboolean has_owner(G_GNUC_UNUSED void *handle, void *owners, void *context) {
  return g_slist_find(owners, context) != NULL;
}

gboolean runtime_holds_any(Runtime *runtime, const DeviceContext *primary) {
  RUNTIME_LOCK(runtime->resources);
  for (int kind = 0; primary && kind < RESOURCE_KINDS; kind++)
    if (g_hash_table_find(runtime->resources->owners[kind], has_owner, (void *)primary))
      return TRUE;
  return FALSE;
}

const DeviceContext *runtime_resource_owner(ResourceKind kind, void *handle) {
  RuntimeResources *resources = runtime_current()->resources;
  RUNTIME_LOCK(resources);
  GSList *owners = g_hash_table_lookup(resources->owners[kind], handle);
  return owners ? owners->data : NULL;
}

void runtime_each_resource(ResourceKind kind, const DeviceContext *context, GFunc visit,
                           void *data) {
  RuntimeResources *resources = runtime_current()->resources;
  RUNTIME_LOCK(resources);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, resources->owners[kind]);
  for (void *handle = NULL, *owners = NULL; g_hash_table_iter_next(&iterator, &handle, &owners);)
    if (g_slist_find(owners, context))
      visit(handle, data);
}

void runtime_list_memory(Runtime *runtime, GArray *addresses) {
  static const ResourceKind kinds[] = {RESOURCE_MEMORY, RESOURCE_ORDERED, RESOURCE_PINNED,
                                       RESOURCE_REGISTERED, RESOURCE_MAPPING};
  RUNTIME_LOCK(runtime->resources);
  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
    guint count = 0;
    g_autofree void **handles =
        g_hash_table_get_keys_as_array(runtime->resources->owners[kinds[i]], &count);
    g_array_append_vals(addresses, handles, count);
  }
}

gboolean runtime_holds_graphs(Runtime *runtime) {
  RUNTIME_LOCK(runtime->resources);
  return g_hash_table_size(runtime->resources->owners[RESOURCE_GRAPH]) ||
         g_hash_table_size(runtime->resources->owners[RESOURCE_GRAPH_EXEC]);
}
