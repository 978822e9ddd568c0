// Implements the libraries' objects, handles and jobs.
#include "device/libraries/support.h"

#include "device/cpu/loans.h"
#include <dlfcn.h>

static _Thread_local gboolean is_in_job;

static void free_job(void *data) {
  LibraryJob *job = data;
  g_clear_pointer(&job->object, library_object_release);
  g_free(job);
}

Library *library_new(LibraryStatuses statuses) {
  Library *library = g_new(Library, 1);
  *library = (Library){.statuses = statuses,
                       .objects = g_hash_table_new_full(NULL, NULL, NULL, library_object_release),
                       .jobs = g_hash_table_new_full(NULL, NULL, free_job, NULL)};
  g_mutex_init(&library->lock);
  return library;
}

void library_free(void *state) {
  Library *library = state;
  g_hash_table_unref(library->jobs);
  g_hash_table_unref(library->objects);
  g_mutex_clear(&library->lock);
  if (library->backend)
    dlclose(library->backend);
  g_free(library);
}

int library_fail(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *message = g_strdup_printf("%s failed: %s", runtime_call->name, cause);
  if (is_in_job)
    device_raise_fault(runtime_current()->device, CUDA_ERROR_ILLEGAL_ADDRESS, message);
  else
    runtime_fail_cell(cudaErrorUnknown, message);
  return status;
}

LibraryStatusText library_describe(const LibraryStatusText *table, int status) {
  for (; table->name; table++)
    if (table->status == status)
      return *table;
  return (LibraryStatusText){.name = "unknown status", .description = "unknown status"};
}

const char *library_call_name(void) {
  const char *name = runtime_call->name;
  name += strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  gboolean has_family = g_str_has_prefix(runtime_call->name, "cusolverDn") ||
                        g_str_has_prefix(runtime_call->name, "cublasXt");
  return has_family ? name + strlen("Dn") : name;
}

void *library_object_new(const LibraryKind *kind) {
  LibraryObject *object = g_atomic_rc_box_alloc0(kind->size);
  object->kind = kind;
  return object;
}

void library_object_release(void *object) {
  g_atomic_rc_box_release_full(object, ((LibraryObject *)object)->kind->clear);
}

void *library_create(const LibraryKind *kind, void *key) {
  void *object = library_object_new(kind);
  RUNTIME_LOCK(library_current());
  g_hash_table_insert(library_current()->objects, key ? key : object, object);
  return object;
}

void *library_find(const LibraryKind *kind, const void *handle) {
  RUNTIME_LOCK(library_current());
  LibraryObject *object = g_hash_table_lookup(library_current()->objects, handle);
  return object && object->kind == kind ? object : NULL;
}

int library_destroy(const LibraryKind *kind, const void *handle) {
  if (!library_find(kind, handle))
    return LIBRARY_STATUS(no_handle);
  RUNTIME_LOCK(library_current());
  g_hash_table_remove(library_current()->objects, handle);
  return 0;
}

static const LibraryKind handle_kind = {.size = sizeof(LibraryHandle)};

int library_check_handle(const LibraryHandle *handle) {
  return library_find(&handle_kind, handle) ? 0 : LIBRARY_STATUS(no_handle);
}

int library_create_handle(LibraryHandle **handle) {
  LIBRARY_REQUIRE(handle);
  *handle = library_create(&handle_kind, NULL);
  (*handle)->ordinal = runtime_ordinal();
  return 0;
}

// As in NVIDIA's libraries, this waits for the device.
int library_destroy_handle(LibraryHandle *handle) {
  LIBRARY_TRY(library_check_handle(handle));
  Runtime *runtime = runtime_current();
  gboolean is_here = handle->ordinal == runtime_ordinal();
  DEVICE_USE(runtime->device,
             is_here ? runtime_context_handle() : runtime_primary(handle->ordinal)->handle);
  runtime->driver->cuCtxSynchronize();
  return library_destroy(&handle_kind, handle);
}

LIBRARY_SETTING(, library_get_stream, library_set_stream, CUstream, stream, TRUE)
LIBRARY_SETTING(, library_get_pointer_mode, library_set_pointer_mode, int, has_device_scalars,
                value == 0 || value == 1)

// Each integer or pointer argument takes one register or one stack slot.
void *library_argument_after(va_list arguments, int ignored) {
  for (int i = 0; i < ignored; i++)
    (void)va_arg(arguments, void *);
  return va_arg(arguments, void *);
}

void *library_allocate(gsize count, gsize size) { return g_malloc0_n(count, size); }

guint64 library_span(gint64 count, gint64 step, guint64 length) {
  guint64 span = 0;
  if (!count || !length)
    return 0;
  return g_uint64_checked_mul(&span, count - 1, step) && g_uint64_checked_add(&span, span, length)
             ? span
             : G_MAXUINT64;
}

int library_map(const char *name, void **pointer, guint64 count, cudaDataType type) {
  if (!element_size(type))
    return LIBRARY_REFUSE("the cudaDataType %d of %s", type, name);
  const void *address = *pointer;
  gsize size = 0;
  *pointer = g_size_checked_mul(&size, count, element_size(type))
                 ? device_host_pointer(runtime_current()->device, (CUdeviceptr)address, size)
                 : NULL;
  if (!count)
    return 0;
  if (!*pointer)
    return library_fail(LIBRARY_STATUS(failed),
                        "%s (%" G_GUINT64_FORMAT " elements at %p) is not within one allocation of "
                        "device memory",
                        name, count, address);
  if ((guintptr)address % element_size(type))
    return library_fail(LIBRARY_STATUS(failed), "%s (%p) is not aligned to its %zu-byte elements",
                        name, address, element_size(type));
  return 0;
}

int library_scalar(const LibraryHandle *handle, const char *name, const void *pointer,
                   cudaDataType type, LibraryScalar *scalar) {
  LIBRARY_REQUIRE(pointer && element_size(type));
  *scalar = (LibraryScalar){.type = type};
  if (handle->has_device_scalars) {
    scalar->place = (void *)pointer;
    return library_map(name, &scalar->place, 1, type);
  }
  scalar->value = element_load(cpu_loans_find_bytes(pointer), 0, type);
  return 0;
}

Number library_scalar_value(const LibraryScalar *scalar) {
  return scalar->place ? element_load(scalar->place, 0, scalar->type) : scalar->value;
}

int library_map_result(const LibraryHandle *handle, void **pointer, cudaDataType type) {
  LIBRARY_REQUIRE(*pointer && element_size(type));
  if (handle->has_device_scalars)
    return library_map("the result", pointer, 1, type);
  *pointer = cpu_loans_find_bytes(*pointer);
  // Writing now makes a bad pointer fault in the cell, and not on a thread of the device.
  element_store(*pointer, 0, type, 0);
  return 0;
}

static void forget_job(LibraryJob *job) {
  Library *library = job->call->library_state;
  RUNTIME_LOCK(library);
  g_hash_table_remove(library->jobs, job);
}

static void run_job(void *data) {
  LibraryJob *job = data;
  const RuntimeCall *interrupted = runtime_call;
  runtime_call = job->call;
  is_in_job = TRUE;
  int status = job->run(job);
  is_in_job = FALSE;
  runtime_call = interrupted;
  if (job->is_awaited)
    job->status = status;
  else if (!job->is_in_graph)
    forget_job(job);
}

gboolean library_is_capturing(const LibraryHandle *handle) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  runtime_current()->driver->cuStreamGetCaptureInfo_v2(handle->stream, &capture, NULL, NULL, NULL,
                                                       NULL);
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void keep_job(LibraryJob *job) {
  if (job->object)
    g_atomic_rc_box_acquire(job->object);
  RUNTIME_LOCK(library_current());
  g_hash_table_add(library_current()->jobs, job);
}

// A job that fails to run stays in the library's set until the library is closed.
int library_submit(const LibraryHandle *handle, const LibraryJob *job, gsize size) {
  const Driver *driver = runtime_current()->driver;
  if (handle->ordinal != runtime_ordinal())
    return library_fail(LIBRARY_STATUS(failed),
                        "the handle was made on device %d, and the current device is %d",
                        handle->ordinal, runtime_ordinal());
  LibraryJob *copy = g_memdup2(job, size);
  copy->call = runtime_call;
  copy->is_in_graph = library_is_capturing(handle);
  keep_job(copy);
  if (driver->cuLaunchHostFunc(handle->stream, run_job, copy))
    return LIBRARY_STATUS(failed);
  if (!job->is_awaited)
    return 0;
  if (driver->cuStreamSynchronize(handle->stream))
    return LIBRARY_STATUS(failed);
  int status = copy->status;
  forget_job(copy);
  return status;
}
