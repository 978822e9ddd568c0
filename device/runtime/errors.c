// Each thread's last error, which keeps the call and the cause beside CUDA's code, and the report
// at the end of a cell.
#include "device/runtime/graph.h"

#include "base/ir/ir.h"
#include "base/util/error.h"
#include "device/driver/cpu/cpu.h"
#include "device/driver/status.h"
#include <unistd.h>

// Thread ids, unlike pthread_t values, are not handed to the next thread that starts.
static void *thread_key(void) { return GINT_TO_POINTER(gettid()); }

void runtime_errors_init(Runtime *runtime) {
  runtime->errors = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_error_free);
}

void runtime_errors_clear(Runtime *runtime) {
  g_hash_table_unref(runtime->errors);
  g_free(runtime->cell_failure);
}

static char *describe(int code) {
  return g_strdup_printf("%s (%s)", status_description(code), status_name(code));
}

// It takes the error, which may be NULL, and returns the one that it replaces.
static GError *exchange(Runtime *runtime, GError *error) {
  if (!error && !g_atomic_int_get(&runtime->error_count))
    return NULL;
  RUNTIME_LOCK(runtime);
  GError *earlier = NULL;
  g_hash_table_steal_extended(runtime->errors, thread_key(), NULL, (void **)&earlier);
  if (error)
    g_hash_table_insert(runtime->errors, thread_key(), error);
  g_atomic_int_set(&runtime->error_count, g_hash_table_size(runtime->errors));
  return earlier;
}

static cudaError_t record(int code, const char *cause) {
  if (!runtime_call->is_runtime_api)
    return code;
  if (!cause && code == cudaErrorContextIsDestroyed)
    cause = "cudaSetDevice goes back to a primary context";
  g_autofree char *description = describe(code);
  GError *error = g_error_new(ERROR_DOMAIN, code, "%s failed: %s%s%s", runtime_call->name,
                              description, cause ? ": " : "", cause ? cause : "");
  GError *earlier = exchange(runtime_current(), error);
  g_clear_error(&earlier);
  return code;
}

cudaError_t runtime_fail(int code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return record(code, cause);
}

cudaError_t runtime_result(int code) {
  return code == cudaSuccess || code == cudaErrorNotReady ? (cudaError_t)code : record(code, NULL);
}

cudaError_t runtime_result_needing(int code, const char *features) {
  return code == cudaErrorNotSupported && !device_is_gpu(runtime_current()->device)
             ? runtime_fail(code, "the CPU device has no %s", features)
             : runtime_result(code);
}

cudaError_t runtime_fail_cell(int code, const char *message) {
  Runtime *runtime = runtime_current();
  record(code, message);
  RUNTIME_LOCK(runtime);
  if (!runtime->cell_failure)
    runtime->cell_failure = g_strdup(message);
  return code;
}

// libcudart keeps a last error of its own for the calls that go to it. If it cannot start, as on a
// driver that is too old for it, it gives that error each time that it is asked. An error that does
// not clear therefore counts only after a call.
static cudaError_t take_library_error(Runtime *runtime) {
  cudaError_t (*library_error)(void) = g_atomic_pointer_get(&runtime->library_error);
  if (!library_error)
    return cudaSuccess;
  gboolean was_called = runtime_has_called_libcudart;
  runtime_has_called_libcudart = FALSE;
  cudaError_t code = library_error();
  return code == cudaSuccess || was_called || library_error() != code ? code : cudaSuccess;
}

static GError *take_error(Runtime *runtime) {
  cudaError_t code = take_library_error(runtime);
  GError *error = exchange(runtime, NULL);
  if (error || code == cudaSuccess)
    return error;
  g_autofree char *description = describe(code);
  return g_error_new(ERROR_DOMAIN, code, "a call to libcudart failed: %s", description);
}

static cudaError_t cudaGetLastError(void) {
  g_autoptr(GError) error = take_error(runtime_current());
  return error ? error->code : cudaSuccess;
}

static cudaError_t cudaPeekAtLastError(void) {
  GError *error = take_error(runtime_current());
  if (!error)
    return cudaSuccess;
  cudaError_t code = error->code;
  exchange(runtime_current(), error);
  return code;
}

static const char *cudaGetErrorName(cudaError_t code) { return status_name(code); }

static const char *cudaGetErrorString(cudaError_t code) { return status_description(code); }

static void report_fault(Runtime *runtime, CUresult code, int ordinal, const char *last_kernel,
                         GError **error) {
  g_autofree char *kernel = NULL;
  g_autofree char *cause = device_fault(runtime->device, &kernel);
  g_autofree char *description = describe(code);
  const char *known = cause ? kernel : last_kernel;
  g_autofree char *name = known ? ir_demangle(known) : NULL;
  if (cause && name)
    error_set(error, "the kernel '%s' failed: %s (%s)", name, cause, status_name(code));
  else if (cause)
    error_set(error, "the device stopped: %s (%s)", cause, status_name(code));
  else if (name)
    error_set(error, "the kernel '%s', or work queued before it, failed: %s", name, description);
  else
    error_set(error, "the device failed: %s", description);
  if (!cause && device_count(runtime->device) > 1)
    g_prefix_error(error, "on device %d, ", ordinal);
}

static char *take_cell_failure(Runtime *runtime) {
  RUNTIME_LOCK(runtime);
  return g_steal_pointer(&runtime->cell_failure);
}

// A capture can span cells, and waiting for a GPU would spoil it.
static CUresult synchronize(Runtime *runtime) {
  if (!device_is_gpu(runtime->device))
    return cpu_drain();
  return runtime_is_capturing(runtime) ? CUDA_SUCCESS : runtime->driver->cuCtxSynchronize();
}

// Returns whether no device had a fault, and reports the first.
static gboolean finish_devices(Runtime *runtime, GError **error) {
  gboolean is_sound = TRUE, is_idle = TRUE;
  runtime_notice_resets(runtime);
  DEVICE_EACH_CONTEXT (each, runtime->device) {
    is_idle = FALSE;
    CUresult fault = synchronize(runtime);
    if (!fault)
      continue;
    int ordinal = each.context->ordinal;
    const char *last_kernel = g_atomic_pointer_get(&runtime->last_kernels[ordinal]);
    report_fault(runtime, fault, ordinal, last_kernel, is_sound ? error : NULL);
    is_sound = FALSE;
    device_clear_fault(runtime->device);
    if (device_is_gpu(runtime->device) && synchronize(runtime) != CUDA_SUCCESS)
      g_atomic_int_set(&runtime->is_lost, TRUE);
  }
  if (is_idle) // An interrupt stops even a device that has no context.
    device_clear_fault(runtime->device);
  for (int ordinal = 0; ordinal < device_count(runtime->device); ordinal++)
    g_atomic_pointer_set(&runtime->last_kernels[ordinal], NULL);
  return is_sound;
}

// A fault comes first, then a failed build: each makes the calls after it fail too.
gboolean runtime_finish_cell(Runtime *runtime, GError **error) {
  g_autoptr(GError) uncleared = take_error(runtime);
  g_autofree char *cell_failure = take_cell_failure(runtime);
  gboolean is_sound = finish_devices(runtime, error);
  if (is_sound && (cell_failure || uncleared))
    error_set(error, "%s", cell_failure ? cell_failure : uncleared->message);
  g_atomic_int_inc(&runtime->cell);
  runtime_unpin_kernels(runtime);
  if (!runtime_is_capturing(runtime))
    device_program_sweep(runtime->program);
  return is_sound && !cell_failure && !uncleared;
}

gboolean runtime_is_lost(Runtime *runtime) { return g_atomic_int_get(&runtime->is_lost); }

const RuntimeEntry runtime_error_entries[] = {
    RUNTIME_ENTRY(cudaGetLastError),
    RUNTIME_ENTRY(cudaPeekAtLastError),
    RUNTIME_ENTRY(cudaGetErrorName),
    RUNTIME_ENTRY(cudaGetErrorString),
    {NULL},
};
