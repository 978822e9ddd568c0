#include "device/runtime/errors.h"

#include "base/util/error.h"
#include "device/driver/table/status.h"
#include "device/runtime/entries.h"
#include <unistd.h>

struct RuntimeErrors {
  GMutex lock;
  GHashTable *by_thread; // Thread id → its uncleared GError.
  guint count;           // The size of by_thread. Atomic, so that finding no error takes no lock.
  char *cell_failure;
  cudaError_t (*libcudart_error)(void); // NULL until libcudart is loaded. Atomic.
};

// Whether this thread has called libcudart since that library was last asked for its error.
static _Thread_local gboolean has_called_libcudart;

// Thread ids, unlike pthread_t values, are not handed to the next thread that starts.
static void *thread_key(void) { return GINT_TO_POINTER(gettid()); }

RuntimeErrors *runtime_errors_new(void) {
  RuntimeErrors *errors = g_new0(RuntimeErrors, 1);
  g_mutex_init(&errors->lock);
  errors->by_thread = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_error_free);
  return errors;
}

void runtime_errors_free(RuntimeErrors *errors) {
  g_hash_table_unref(errors->by_thread);
  g_free(errors->cell_failure);
  g_mutex_clear(&errors->lock);
  g_free(errors);
}

char *runtime_describe_code(int code) {
  return g_strdup_printf("%s (%s)", status_description(code), status_name(code));
}

// Takes the new error, which may be NULL, and returns the thread's previous error or NULL.
static GError *exchange(Runtime *runtime, GError *error) {
  RuntimeErrors *errors = runtime->errors;
  if (!error && !g_atomic_int_get(&errors->count))
    return NULL;
  RUNTIME_LOCK(errors);
  GError *earlier = NULL;
  g_hash_table_steal_extended(errors->by_thread, thread_key(), NULL, (void **)&earlier);
  if (error)
    g_hash_table_insert(errors->by_thread, thread_key(), error);
  g_atomic_int_set(&errors->count, g_hash_table_size(errors->by_thread));
  return earlier;
}

static cudaError_t record(int code, const char *cause) {
  if (!runtime_call->is_runtime_api)
    return code;
  if (!cause && code == cudaErrorContextIsDestroyed)
    cause = "cudaSetDevice goes back to a primary context";
  g_autofree char *description = runtime_describe_code(code);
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
  RuntimeErrors *errors = runtime_current()->errors;
  record(code, message);
  RUNTIME_LOCK(errors);
  if (!errors->cell_failure)
    errors->cell_failure = g_strdup(message);
  return code;
}

char *runtime_take_cell_failure(Runtime *runtime) {
  RUNTIME_LOCK(runtime->errors);
  return g_steal_pointer(&runtime->errors->cell_failure);
}

void runtime_use_libcudart_errors(Runtime *runtime, cudaError_t (*get_last_error)(void)) {
  g_atomic_pointer_set(&runtime->errors->libcudart_error, get_last_error);
}

void runtime_note_libcudart_call(void) { has_called_libcudart = TRUE; }

// If libcudart cannot start, as on a driver that is too old for it, it returns that error every
// time that it is asked. So an error that does not clear is reported only if the thread has called
// libcudart since it last asked.
static cudaError_t take_libcudart_error(Runtime *runtime) {
  cudaError_t (*get_last_error)(void) = g_atomic_pointer_get(&runtime->errors->libcudart_error);
  if (!get_last_error)
    return cudaSuccess;
  gboolean was_called = has_called_libcudart;
  has_called_libcudart = FALSE;
  cudaError_t code = get_last_error();
  return code == cudaSuccess || was_called || get_last_error() != code ? code : cudaSuccess;
}

GError *runtime_take_error(Runtime *runtime) {
  cudaError_t code = take_libcudart_error(runtime);
  GError *error = exchange(runtime, NULL);
  if (error || code == cudaSuccess)
    return error;
  g_autofree char *description = runtime_describe_code(code);
  return g_error_new(ERROR_DOMAIN, code, "a call to libcudart failed: %s", description);
}

static cudaError_t cudaGetLastError(void) {
  g_autoptr(GError) error = runtime_take_error(runtime_current());
  return error ? error->code : cudaSuccess;
}

static cudaError_t cudaPeekAtLastError(void) {
  GError *error = runtime_take_error(runtime_current());
  if (!error)
    return cudaSuccess;
  cudaError_t code = error->code;
  exchange(runtime_current(), error);
  return code;
}

static const char *cudaGetErrorName(cudaError_t code) { return status_name(code); }

static const char *cudaGetErrorString(cudaError_t code) { return status_description(code); }

const RuntimeEntry runtime_error_entries[] = {
    RUNTIME_ENTRY(cudaGetLastError),
    RUNTIME_ENTRY(cudaPeekAtLastError),
    RUNTIME_ENTRY(cudaGetErrorName),
    RUNTIME_ENTRY(cudaGetErrorString),
    {NULL},
};
