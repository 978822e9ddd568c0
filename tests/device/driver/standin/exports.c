// The exported entry points, and the checks that all of them share: the order of starting and
// stopping, the current context, and that each handle is destroyed once, by the right call.
#include "tests/device/driver/standin/standin.h"

#include <stdio.h>
#include <stdlib.h>

Standin standin;

void standin_require(gboolean condition, const char *format, ...) {
  if (condition)
    return;
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "libcuda stand-in: violation: %s\n", g_strdup_vprintf(format, arguments));
  va_end(arguments);
  signal(SIGABRT, SIG_DFL);
  abort();
}

int standin_setting(const char *name, int otherwise) {
  const char *text = g_getenv(name);
  return text ? (int)g_ascii_strtoll(text, NULL, 10) : otherwise;
}

int standin_version(void) { return standin_setting("STANDIN_VERSION", 13000); }

static int count_gpus(void) { return standin_setting("STANDIN_COUNT", 1); }

int standin_ordinal(CUdevice device) {
  int ordinal = device - STANDIN_FIRST_DEVICE;
  standin_require(ordinal >= 0 && ordinal < count_gpus(),
                  "%d is not a device that cuDeviceGet gave", device);
  return CLAMP(ordinal, 0, CPU_MAX_DEVICES - 1);
}

int standin_capability(CUdevice device) {
  int first = standin_setting("STANDIN_CAPABILITY", 90);
  return standin_ordinal(device) == 0 ? first : standin_setting("STANDIN_OTHERS", first);
}

gboolean standin_is_live(const void *handle) {
  STANDIN_LOCK();
  return g_hash_table_contains(standin.live, handle);
}

void standin_trace(const char *name) {
  STANDIN_LOCK();
  FILE *trace = g_getenv("STANDIN_TRACE") ? fopen(g_getenv("STANDIN_TRACE"), "a") : NULL;
  if (trace) {
    fprintf(trace, "%s\n", name);
    fclose(trace);
  }
}

// Returns the failure that the test has asked for, if any.
static CUresult enter(const char *name) {
  STANDIN_LOCK();
  standin_trace(name);
  standin_require(standin.is_initialized || g_str_equal(name, "cuInit") ||
                      g_str_equal(name, "cuDriverGetVersion"),
                  "%s before cuInit has succeeded", name);
  cpu_enter(standin.backend);
  const char *failure = g_getenv("STANDIN_FAIL");
  gboolean fails = failure && g_str_has_prefix(failure, name) && failure[strlen(name)] == ':';
  return fails ? (CUresult)g_ascii_strtoll(failure + strlen(name) + 1, NULL, 10) : CUDA_SUCCESS;
}

#define ENTER()                                                                                    \
  STANDIN_LOCK();                                                                                  \
  CUresult failure = enter(__func__);                                                              \
  if (failure)                                                                                     \
  return failure

CUresult cuInit(unsigned flags) {
  ENTER();
  standin_require(flags == 0, "cuInit's flags are not 0");
  standin.is_initialized = TRUE;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  ENTER();
  *count = count_gpus();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER();
  standin_require(ordinal >= 0 && ordinal < count_gpus(), "cuDeviceGet of GPU %d", ordinal);
  *device = STANDIN_FIRST_DEVICE + ordinal;
  return CUDA_SUCCESS;
}

static gboolean is_retained(CUcontext context) {
  for (int ordinal = 0; standin.backend && ordinal < count_gpus(); ordinal++)
    if (context == standin.backend->primaries[ordinal])
      return standin.retains[ordinal] > 0;
  return context && standin.backend && !cpu_check_context(standin.backend, context);
}

static void hold_backend(CUdevice device) {
  if (standin.all_retains++ > 0)
    return;
  standin.backend = cpu_open(standin_capability(device), count_gpus(), NULL);
  standin.live = g_hash_table_new(NULL, NULL);
  standin.owners = g_hash_table_new(NULL, NULL);
  standin.modules = g_hash_table_new(NULL, NULL);
  standin.pending = g_hash_table_new(NULL, NULL);
  standin.reset = g_hash_table_new(NULL, NULL);
  cpu_enter(standin.backend);
}

static gboolean ended_with_context(const void *handle) {
  CUcontext owner = standin.owners ? g_hash_table_lookup(standin.owners, handle) : NULL;
  return owner ? owner->is_destroyed
               : standin.reset && g_hash_table_contains(standin.reset, handle);
}

static void report_leak(void *handle, void *maker, G_GNUC_UNUSED void *data) {
  standin_require(ended_with_context(handle), "what %s made is still there at the last release",
                  (char *)maker);
}

static void release_backend(void) {
  if (--standin.all_retains > 0)
    return;
  g_hash_table_foreach(standin.live, report_leak, NULL);
  g_clear_pointer(&standin.live, g_hash_table_unref);
  g_clear_pointer(&standin.owners, g_hash_table_unref);
  g_clear_pointer(&standin.reset, g_hash_table_unref);
  g_clear_pointer(&standin.modules, g_hash_table_unref);
  g_clear_pointer(&standin.pending, g_hash_table_unref);
  g_clear_pointer(&standin.backend, cpu_close);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER();
  standin.retains[standin_ordinal(device)]++;
  hold_backend(device);
  return cpu_cuDevicePrimaryCtxRetain(context, standin_ordinal(device));
}

static gboolean forget_if_owned(void *handle, void *owner, void *context) {
  if (owner == context)
    g_hash_table_add(standin.reset, handle);
  return owner == context && g_hash_table_remove(standin.live, handle);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  ENTER();
  if (!standin.backend)
    return CUDA_SUCCESS;
  CUcontext context = standin.backend->primaries[standin_ordinal(device)];
  g_hash_table_foreach_remove(standin.owners, forget_if_owned, context);
  standin_end_launches(context);
  return cpu_cuDevicePrimaryCtxReset_v2(standin_ordinal(device));
}

// The backend's context is not released, because that would free what the caller has leaked.
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  ENTER();
  standin_require(standin.retains[standin_ordinal(device)]-- > 0, "a release with no retain");
  standin_require(standin.retains[standin_ordinal(device)] ||
                      !standin.backend->primaries[standin_ordinal(device)]->peers,
                  "peer access is still enabled at the last release");
  release_backend();
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
  ENTER();
  hold_backend(device);
  CUresult result = cpu_cuCtxCreate_v2(context, flags, standin_ordinal(device));
  if (result)
    release_backend();
  return result;
}

CUresult cuCtxCreate_v4(CUcontext *context, const void *wanted, unsigned flags, CUdevice device) {
  return wanted ? CUDA_ERROR_NOT_SUPPORTED : cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  ENTER();
  standin_require(!cpu_cuCtxDestroy_v2(context), "cuCtxDestroy of what cuCtxCreate did not give");
  release_backend();
  return CUDA_SUCCESS;
}

__attribute__((destructor)) static void check_released(void) {
  standin_require(standin.all_retains == 0, "a context was never released");
}

// Every entry point takes at most this many arguments, each in one word.
typedef guintptr Word;
#define WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k
#define PASS_WORDS a, b, c, d, e, f, g, h, i, j, k
typedef CUresult (*Entry)(WORDS);

static const struct {
  const char *maker, *destroyer;
  gboolean is_contextless;
} lifetimes[] = {
    {"cuModuleLoadDataEx", "cuModuleUnload"},
    {"cuMemAlloc_v2", "cuMemFree_v2 cuMemFreeAsync"},
    {"cuMemAllocManaged", "cuMemFree_v2"},
    {"cuMemAllocAsync", "cuMemFree_v2 cuMemFreeAsync", TRUE},
    {"cuMemAllocFromPoolAsync", "cuMemFree_v2 cuMemFreeAsync", TRUE},
    {"cuMemHostAlloc", "cuMemFreeHost"},
    {"cuMemHostRegister_v2", "cuMemHostUnregister"},
    {"cuMemPoolCreate", "cuMemPoolDestroy", TRUE},
    {"cuStreamCreateWithPriority", "cuStreamDestroy_v2"},
    {"cuEventCreate", "cuEventDestroy_v2"},
    {"cuArray3DCreate_v2", "cuArrayDestroy"},
    {"cuTexObjectCreate", "cuTexObjectDestroy"},
    {"cuSurfObjectCreate", "cuSurfObjectDestroy"},
    {"cuGraphCreate", "cuGraphDestroy", TRUE},
    {"cuGraphClone", "cuGraphDestroy", TRUE},
    {"cuStreamEndCapture", "cuGraphDestroy", TRUE},
    {"cuGraphInstantiateWithFlags", "cuGraphExecDestroy", TRUE},
};

static void *made_handle(const char *maker, Word first, Word second) {
  if (g_str_equal(maker, "cuMemHostRegister_v2"))
    return (void *)first;
  return *(void **)(g_str_equal(maker, "cuStreamEndCapture") ? second : first);
}

// After a kernel's fault every call fails. A handle whose release fails in that way is not a leak,
// since only the end of the process can free it.
static void track_handles(const char *name, CUresult result, Word first, Word second) {
  STANDIN_LOCK();
  const char *maker = standin.live ? g_hash_table_lookup(standin.live, (void *)first) : NULL;
  gboolean is_gone = result == CUDA_SUCCESS || result == CUDA_ERROR_LAUNCH_FAILED;
  for (gsize i = 0; i < G_N_ELEMENTS(lifetimes); i++) {
    if (result == CUDA_SUCCESS && g_str_equal(lifetimes[i].maker, name)) {
      void *handle = made_handle(name, first, second);
      g_hash_table_remove(standin.reset, handle);
      g_hash_table_insert(standin.live, handle, (char *)lifetimes[i].maker);
      g_hash_table_insert(standin.owners, handle,
                          lifetimes[i].is_contextless ? NULL : cpu_current_context());
    }
    if (is_gone && maker == lifetimes[i].maker && strstr(lifetimes[i].destroyer, name)) {
      g_hash_table_remove(standin.live, (void *)first);
      g_hash_table_remove(standin.owners, (void *)first);
    }
  }
}

static void check_context(const char *name, Word first) {
  STANDIN_LOCK();
  static const char *const choose[] = {"cuCtxSetCurrent", "cuCtxPushCurrent_v2", NULL};
  static const char *const ask[] = {"cuCtxGetCurrent", "cuCtxPopCurrent_v2", "cuCtxGetDevice",
                                    "cuCtxGetId", NULL};
  if (g_strv_contains(choose, name)) {
    standin_require(!first || is_retained((CUcontext)first), "%s with no retained context", name);
    return;
  }
  CUcontext current = cpu_current_context();
  if (g_strv_contains(ask, name) || g_str_has_prefix(name, "cuDevice") ||
      g_str_has_prefix(name, "cuDriver") || (current && current->is_destroyed))
    return;
  standin_require(is_retained(current), "%s with no retained context current on the thread", name);
  // The backend rejects any other stale handle, whose address malloc may also have reused.
  standin_require(!g_str_has_prefix(name, "cuMem") || !ended_with_context((void *)first),
                  "%s after its context's end", name);
  static const char *const in_own_context[] = {"cuModuleUnload", "cuTexObjectDestroy",
                                               "cuSurfObjectDestroy", "cuLaunchKernel", NULL};
  standin_require(!g_strv_contains(in_own_context, name) ||
                      cpu_registry_context(standin.backend, (void *)first) == current,
                  "%s with another context's handle", name);
  standin_require(!g_str_has_suffix(name, "ablePeerAccess") || is_retained((CUcontext)first),
                  "%s with a peer that is not retained", name);
}

static CUresult dispatch(const char *name, gsize offset, WORDS) {
  CUresult result = enter(name);
  if (result)
    return result;
  check_context(name, a);
  Entry checked = G_STRUCT_MEMBER(Entry, &standin_checked, offset);
  result = (checked ? checked : G_STRUCT_MEMBER(Entry, cpu_driver(), offset))(PASS_WORDS);
  // A real driver follows the handle, and may crash.
  standin_require(result != CUDA_ERROR_INVALID_HANDLE, "%s with a handle that is not live", name);
  track_handles(name, result, a, b);
  return result;
}

#define EXPORT(name, parameters)                                                                   \
  CUresult name(WORDS) { return dispatch(#name, offsetof(Driver, name), PASS_WORDS); }
DRIVER_WORKING_ENTRIES(EXPORT)
