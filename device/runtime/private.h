// What the files of the runtime share. An entry point takes no Runtime: the trampoline through
// which it is called has put that in runtime_call, and given the thread a context if it needs one.
#pragma once
#include "cuda/driver_types.h"
#include "device/runtime/runtime.h"
#include "device/runtime/trampoline.h"

typedef enum {
  RESOURCE_GRAPH_EXEC, // In the order of release: each may refer to those after it.
  RESOURCE_GRAPH,
  RESOURCE_TEXTURE,
  RESOURCE_SURFACE,
  RESOURCE_ARRAY,
  RESOURCE_MIPMAP,
  RESOURCE_EVENT,
  RESOURCE_STREAM,
  RESOURCE_MEMORY,
  RESOURCE_ORDERED, // Stream-ordered memory. It and its pools outlast cudaDeviceReset.
  RESOURCE_PINNED,
  RESOURCE_REGISTERED,
  RESOURCE_POOL,
  RESOURCE_MODULE,
  RESOURCE_LINKER,
  RESOURCE_LIBRARY, // This and the rest outlast cudaDeviceReset too.
  RESOURCE_MAPPING, // A range of addresses that physical memory is mapped to.
  RESOURCE_PHYSICAL,
  RESOURCE_ADDRESSES, // A reserved range.
  RESOURCE_KINDS
} ResourceKind;

// What a limit was before the program set it.
typedef struct {
  const DeviceContext *context;
  CUlimit limit;
  size_t value;
  guint cell; // Which set it.
} RuntimeLimit;

struct Runtime {
  Device *device;
  DeviceProgram *program;
  const Driver *driver;
  char *toolkit;
  GMutex reset_lock; // Held while a primary context is ended, or found to have been.

  GMutex lock;     // For all that follows. It is never held while the device or user code works.
  int api_version; // The CUDART_VERSION of the cells' headers, or 0 until that matters.
  Trampolines *trampolines;
  GHashTable *entries;   // Name → its trampoline.
  GHashTable *libraries; // Name → the handle of one of NVIDIA's libraries.
  struct Blas *blas;     // NULL until a cell uses cuBLAS on the CPU device.
  GStringChunk *names;   // Of kernels and variables. They outlive their registrations.
  GHashTable *kernels;   // Host address → name.
  GHashTable *variables; // Likewise.
  // Each handle that user code has yet to release → a GSList of the DeviceContext that has it. The
  // list is longer only where contexts have given their textures the same number.
  GHashTable *resources[RESOURCE_KINDS];
  GHashTable *mapping_sizes, *reservation_sizes; // Of the resources that are ranges, by start.
  GHashTable *peer_copies;       // DeviceContext → the event behind its latest blocking peer copy.
  int retains[DEVICE_MAX_COUNT]; // By cells, of the CPU device's primary contexts.
  guint64 peers[DEVICE_MAX_COUNT]; // For each device, a bit for those that it was given access to.

  GPtrArray *captures;       // The streams that captures in progress began in.
  int capture_count;         // Their number. Atomic.
  GHashTable *pins;          // CUfunction → a kernel that a graph may hold.
  GHashTable *graph_kernels; // Executable graph → (node → DeviceKernel).

  GHashTable *errors; // Thread id → its uncleared error.
  int error_count;    // Its size. Atomic, so that asking for no error takes no lock.
  char *cell_failure; // What runtime_fail_cell was first told in this cell.
  const char *last_kernels[DEVICE_MAX_COUNT]; // The latest to be used in this cell. Atomic.
  cudaError_t (*library_error)(void); // libcudart's cudaGetLastError, once that is loaded. Atomic.
  GArray *limits;                     // Of RuntimeLimits, oldest first.
  guint cell;                         // How many have ended. Atomic.
  gboolean is_lost;
  gboolean has_set_flags[DEVICE_MAX_COUNT]; // Atomic.
};

// An exported name, and the function behind it. Each file has a list that ends with an empty one.
typedef struct {
  const char *name;
  void *function;
  int before_version; // If not 0, it is for older headers only, and comes before its successor.
} RuntimeEntry;
#define RUNTIME_ENTRY(function) {#function, function}
#define RUNTIME_CUDA_12_ENTRY(function) {#function, function##_12, 13000}

extern const RuntimeEntry runtime_error_entries[], runtime_device_entries[],
    runtime_property_entries[], runtime_launch_entries[], runtime_function_entries[],
    runtime_memory_entries[], runtime_copy_entries[], runtime_stream_entries[],
    runtime_symbol_entries[], runtime_pitched_entries[], runtime_texture_entries[],
    runtime_tuning_entries[], runtime_graph_entries[], runtime_executable_entries[],
    runtime_peer_entries[], runtime_driver_entries[], runtime_context_entries[],
    runtime_lifetime_entries[], runtime_reset_entries[], runtime_making_entries[],
    runtime_gpu_handle_entries[];

#define RUNTIME_LOCK(runtime)                                                                      \
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(runtime) -> lock)

static inline Runtime *runtime_current(void) { return runtime_call->runtime; }
int runtime_api_version(Runtime *runtime);

// The stream that a handle means in this call.
static inline CUstream runtime_stream(CUstream stream) {
  return !stream && runtime_call->has_per_thread_stream ? CU_STREAM_PER_THREAD : stream;
}

// Makes a failure this thread's last error, and returns it.
cudaError_t runtime_fail(int code, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The same where there is no more to say than the code, which may be success.
cudaError_t runtime_result(int code);
// The same for a result that may mean that the device lacks a feature, which the error then names.
cudaError_t runtime_result_needing(int code, const char *features);
// For what a code cannot explain, such as a kernel that could not be built. The cell fails with
// the message even if the program clears the code.
cudaError_t runtime_fail_cell(int code, const char *message);
void runtime_errors_init(Runtime *runtime);
void runtime_errors_clear(Runtime *runtime);

// Calls the table, and gives its result as the runtime's.
#define RUNTIME_DRIVER(entry, ...) runtime_result(runtime_current()->driver->entry(__VA_ARGS__))
// The GPU driver's own function of this name. For one that it lacks, as an older driver may, it
// gives a function that returns CUDA_ERROR_NOT_SUPPORTED.
void *runtime_driver_function(Runtime *runtime, const char *name);
// The same for the present call.
static inline void *runtime_in_driver(void) {
  return runtime_driver_function(runtime_current(), runtime_call->symbol);
}
#define RUNTIME_FORWARD(function, ...) ((__typeof__(&(function)))runtime_in_driver())(__VA_ARGS__)
// Returns from an entry point with the result, if that is an error.
#define RUNTIME_TRY(result)                                                                        \
  do {                                                                                             \
    cudaError_t tried = (result);                                                                  \
    if (tried != cudaSuccess)                                                                      \
      return tried;                                                                                \
  } while (0)
#define RUNTIME_REQUIRE(condition, code, ...)                                                      \
  RUNTIME_TRY((condition) ? cudaSuccess : runtime_fail(code, __VA_ARGS__))
#define RUNTIME_NOT_NULL(pointer)                                                                  \
  do {                                                                                             \
    if (!(pointer)) {                                                                              \
      runtime_fail(cudaErrorInvalidValue, "the argument '%s' is null", #pointer);                  \
      return cudaErrorInvalidValue;                                                                \
    }                                                                                              \
  } while (0)

static inline int runtime_ordinal(void) { return device_current(runtime_current()->device); }
static inline CUdevice runtime_handle(int ordinal) {
  return device_handle(runtime_current()->device, ordinal);
}
// NULL if the thread's has been destroyed, or it has none in a Driver API call.
static inline DeviceContext *runtime_context(void) {
  return device_context(runtime_current()->device);
}
static inline CUcontext runtime_context_handle(void) {
  return device_context_handle(runtime_current()->device);
}
// Whether the context's flags ask the host to wait for every blocking copy.
gboolean runtime_syncs_copies(void);
cudaError_t runtime_check_device(int ordinal);
// Checks the number, and gives the device its primary context if it has none yet.
cudaError_t runtime_start_device(int ordinal);
static inline DeviceContext *runtime_primary(int ordinal) {
  return device_primary(runtime_current()->device, ordinal);
}
cudaError_t runtime_convert_location(CUmemLocation *location);
// The same for a list of them. The caller frees the copy.
cudaError_t runtime_convert_access(const CUmemAccessDesc *access, size_t count,
                                   CUmemAccessDesc **converted);
// One of a device's attributes, or 0 if its driver is too old to know it.
int runtime_attribute(int attribute, int ordinal);
// The context that a stream or an allocation is in, or NULL if it is none of the runtime's. A
// pool's memory counts as in its device's primary one.
DeviceContext *runtime_stream_context(CUstream stream);
DeviceContext *runtime_pointer_context(const void *pointer);
// The device that an allocation is on, or -1.
int runtime_pointer_device(const void *pointer);
// Before a blocking copy: waits for the default stream of the context that has this memory, if that
// is not the current one.
cudaError_t runtime_await_owner(const void *pointer);

// A blocking copy between contexts, in the null stream.
typedef struct {
  const void *to, *from;
  const DeviceContext *to_context, *from_context;
} PeerCopy;
// Starts the two devices, and gives the copy their primary contexts.
cudaError_t runtime_place_peer_copy(PeerCopy *copy, int to_device, int from_device);
// The first puts the copy behind what the current context and its two have queued. The second,
// given the copy's result, puts their later work behind it.
cudaError_t runtime_begin_peer_copy(const PeerCopy *copy);
cudaError_t runtime_end_peer_copy(const PeerCopy *copy, cudaError_t queued);
// Puts a new stream of the current context behind such copies too.
void runtime_follow_peer_copies(CUstream stream);
// The event behind the context's latest such copy, or NULL. The caller destroys it.
CUevent runtime_take_peer_copy(Runtime *runtime, const DeviceContext *context);
// Takes back the access that the runtime API gave to or from the device.
void runtime_disable_peers(Runtime *runtime, int ordinal);
// The same where a reset has done it.
void runtime_forget_peers(Runtime *runtime, int ordinal);

CUlaunchConfig runtime_convert_launch(const cudaLaunchConfig_t *config);
cudaError_t runtime_find_kernel_name(const void *host_address, const char **name);
// The kernel that host code names by this address, built if need be. The caller releases it.
cudaError_t runtime_find_kernel(const void *host_address, DeviceKernel **kernel);
// The device address of `size` bytes at `offset` in the variable that host code names so.
cudaError_t runtime_find_symbol(const void *host_address, size_t offset, size_t size,
                                void **address);
cudaError_t runtime_allocate_rows(void **pointer, size_t *pitch, struct cudaExtent extent);
// As cudaPointerGetAttributes says it, with no failure.
enum cudaMemoryType runtime_memory_type(const void *pointer);
// Checks that the sides which a copy's kind calls the device's are memory that the device knows.
cudaError_t runtime_check_direction(const void *to, const void *from, enum cudaMemcpyKind kind);
// Makes a call blocking, given the result of its asynchronous form on the null stream.
cudaError_t runtime_wait(cudaError_t queued);
// The same, but the host cannot tell whether device memory has been written yet, so that needs no
// wait.
cudaError_t runtime_wait_unless_on_device(cudaError_t queued, const void *to, const void *from);
cudaError_t runtime_check_symbol_copy(enum cudaMemcpyKind kind, gboolean is_to_symbol);
// Checks a copy of rows or of arrays, and puts it in the Driver API's terms.
cudaError_t runtime_convert_copy(const struct cudaMemcpy3DParms *parameters, CUDA_MEMCPY3D *copy);
gsize runtime_element_size(const CUDA_ARRAY3D_DESCRIPTOR *array);

// The runtime function that serves for a Driver API one on this kind of device, or NULL.
const char *runtime_driver_twin(const char *name, gboolean is_gpu);
// The table's entry, if host code may call it as it is, or NULL.
void *runtime_driver_table_entry(const Driver *driver, const char *name);

// Releases all that the interpreter has in a context. is_last is as for runtime_release_all.
void runtime_vacate(Runtime *runtime, const DeviceContext *context, gboolean is_last);
// The same for one that is not primary, which it then destroys.
CUresult runtime_destroy_context(Runtime *runtime, DeviceContext *context);
// As cudaDeviceReset.
cudaError_t runtime_reset_context(DeviceContext *context);
// As runtime_notice_resets, for one context, which may be NULL.
void runtime_notice_reset(Runtime *runtime, DeviceContext *primary);

// Notes a handle that user code now holds, if the call that made it succeeded. Returns its result.
cudaError_t runtime_acquire(ResourceKind kind, int result, const void *handle_address);
// The same for any context's.
void runtime_track(ResourceKind kind, void *handle, const DeviceContext *owner);
// Comes before releasing a handle, since another thread may be given it the moment that it is free.
// One that was not tracked may still be good: it can come from the Driver API or a library. Its
// owner is then NULL. RESOURCE_MEMORY becomes RESOURCE_ORDERED if that is what the handle was.
cudaError_t runtime_forget(ResourceKind *kind, void *handle, const DeviceContext **owner);
// Releases a handle for user code.
cudaError_t runtime_release(ResourceKind kind, void *handle);
// For RESOURCE_MAPPING and RESOURCE_ADDRESSES. One release may cover several ranges.
void runtime_track_range(ResourceKind kind, CUdeviceptr start, size_t size);
CUresult runtime_release_range(ResourceKind kind, CUdeviceptr start, size_t size);
// Waits for a context, then releases all that user code holds there.
void runtime_release_all(Runtime *runtime, const DeviceContext *context, gboolean is_last);
// Drops all that user code held in a primary context that has been reset, and touches none of it.
void runtime_forget_all(Runtime *runtime, const DeviceContext *primary);
// Whether user code holds what outlasts the context's reset.
gboolean runtime_holds_any(Runtime *runtime, const DeviceContext *primary);
void runtime_forget_limits(Runtime *runtime, const DeviceContext *context);
void runtime_restore_flags(Runtime *runtime, const DeviceContext *context);
// Gives the context, which is current, back the flags and limits that it had.
void runtime_restore_settings(Runtime *runtime, const DeviceContext *context);
void runtime_resources_clear(Runtime *runtime);
