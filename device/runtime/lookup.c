// Decides what a CUDA name in a cell means: one of the runtime's entry points, one in NVIDIA's
// libraries (on a GPU), or an error. A library left to find that there is no GPU would only return
// a code that few programs check.
#include "device/runtime/private.h"

#include "base/util/error.h"
#include "device/libraries/blas.h"
#include "device/target/toolkit.h"
#include <dlfcn.h>

typedef enum { API_RUNTIME, API_DRIVER, API_LIBRARY } ApiKind;

typedef struct {
  const char *prefix;
  const char *library; // NULL where there are several, which the user has to link.
  const char *title;
  ApiKind kind;
  const RuntimeEntry *const *entries; // What Tandem has of it.
} Api;

static const RuntimeEntry *const runtime_entries[] = {runtime_launch_entries,
                                                      runtime_error_entries,
                                                      runtime_memory_entries,
                                                      runtime_copy_entries,
                                                      runtime_stream_entries,
                                                      runtime_symbol_entries,
                                                      runtime_device_entries,
                                                      runtime_property_entries,
                                                      runtime_function_entries,
                                                      runtime_pitched_entries,
                                                      runtime_texture_entries,
                                                      runtime_tuning_entries,
                                                      runtime_graph_entries,
                                                      runtime_executable_entries,
                                                      runtime_peer_entries,
                                                      runtime_reset_entries,
                                                      NULL};

static const RuntimeEntry *const driver_entries[] = {runtime_driver_entries, runtime_making_entries,
                                                     runtime_context_entries,
                                                     runtime_lifetime_entries, NULL};
static const RuntimeEntry *const gpu_entries[] = {
    runtime_making_entries, runtime_gpu_handle_entries, runtime_lifetime_entries, NULL};
static const RuntimeEntry *const cublas_entries[] = {blas_entries, blas_matrix_entries,
                                                     blas_vector_entries, NULL};

static const Api apis[] = {
    {"cuda", "cudart", "the CUDA runtime API", API_RUNTIME, runtime_entries},
    {"__cuda", "cudart", "the CUDA runtime API", API_RUNTIME, runtime_entries},
    {"cu", NULL, "the CUDA Driver API", API_DRIVER, driver_entries},
    {"cublasLt", "cublasLt", "cuBLASLt", API_LIBRARY, cublas_entries},
    {"cublas", "cublas", "cuBLAS", API_LIBRARY, cublas_entries},
    {"cudnn", "cudnn", "cuDNN", API_LIBRARY},
    {"cufft", "cufft", "cuFFT", API_LIBRARY},
    {"curand", "curand", "cuRAND's host API", API_LIBRARY},
    {"cusolver", "cusolver", "cuSOLVER", API_LIBRARY},
    {"cusparse", "cusparse", "cuSPARSE", API_LIBRARY},
    {"cutensor", "cutensor", "cuTENSOR", API_LIBRARY},
    {"nccl", "nccl", "NCCL", API_LIBRARY},
    {"nvjpeg", "nvjpeg", "nvJPEG", API_LIBRARY},
    {"npp", "nppc", "NPP", API_LIBRARY},
    {"nppi", NULL, "NPP", API_LIBRARY},
    {"npps", "npps", "NPP", API_LIBRARY},
};

static const Api *find_api(const char *name) {
  for (gsize i = 0; i < G_N_ELEMENTS(apis); i++)
    if (g_str_has_prefix(name, apis[i].prefix) && g_ascii_isupper(name[strlen(apis[i].prefix)]))
      return &apis[i];
  return NULL;
}

static void *find_entry(Runtime *runtime, const RuntimeEntry *const *lists, const char *name) {
  for (; lists && *lists; lists++)
    for (const RuntimeEntry *entry = *lists; entry->name; entry++)
      if (g_str_equal(entry->name, name) &&
          (!entry->before_version || runtime_api_version(runtime) < entry->before_version))
        return entry->function;
  return NULL;
}

// On a GPU, the real Driver API and the real libraries come before Tandem's.
static void *find_own(Runtime *runtime, const Api *api, const RuntimeCall *call) {
  gboolean is_gpu = device_is_gpu(runtime->device);
  const char *twin = api->kind == API_DRIVER ? runtime_driver_twin(call->name, is_gpu) : NULL;
  if (twin)
    return find_entry(runtime, runtime_entries, twin);
  void *function = is_gpu ? find_entry(runtime, gpu_entries, call->name) : NULL;
  if (function || (is_gpu && api->kind != API_RUNTIME))
    return function;
  function = find_entry(runtime, api->entries, call->name);
  // The table's entries know nothing of per-thread default streams.
  if (!function && api->kind == API_DRIVER && !call->has_per_thread_stream)
    return runtime_driver_table_entry(runtime->driver, call->name);
  return function;
}

static void *open_library(Runtime *runtime, const Api *api, GError **error) {
  void *library = g_hash_table_lookup(runtime->libraries, api->library);
  if (library || !(library = toolkit_open_library(runtime->toolkit, api->library, error)))
    return library;
  g_hash_table_insert(runtime->libraries, (char *)api->library, library);
  if (api->kind == API_RUNTIME)
    g_atomic_pointer_set(&runtime->library_error, dlsym(library, "cudaGetLastError"));
  return library;
}

// With no error, the name is left to the libraries that the user has linked.
static void *find_for_gpu(Runtime *runtime, const Api *api, const char *name, GError **error) {
  if (api->kind == API_DRIVER)
    return device_driver_symbol(runtime->device, name);
  void *library = NULL;
  if (api->library &&
      (library = open_library(runtime, api, api->kind == API_RUNTIME ? error : NULL)))
    return dlsym(library, name);
  g_prefix_error(error, "'%s' needs libcudart from NVIDIA's CUDA toolkit: ", name);
  return NULL;
}

static CUresult unsupported(void) { return CUDA_ERROR_NOT_SUPPORTED; }

void *runtime_driver_function(Runtime *runtime, const char *name) {
  void *function = device_driver_symbol(runtime->device, name);
  return function ? function : (void *)unsupported;
}

// libcudart has not been told of cells' kernels and variables, and takes an unknown kernel's
// address for a handle of its own.
static gboolean needs_registration(const char *name) {
  static const char *const take_kernels[] = {"cudaGetKernel", "cudaFuncGetParamInfo",
                                             "cudaLaunchCooperativeKernelMultiDevice", NULL};
  return g_str_has_suffix(name, "Symbol") || g_strv_contains(take_kernels, name);
}

static gboolean needs_context(const Api *api, const char *name) {
  static const char *const exempt[] = {"cudaChooseDevice",
                                       "cudaDeviceCanAccessPeer",
                                       "cudaDeviceGetAttribute",
                                       "cudaDeviceGetByPCIBusId",
                                       "cudaDeviceGetP2PAttribute",
                                       "cudaDeviceGetPCIBusId",
                                       "cudaDeviceReset",
                                       "cudaDriverGetVersion",
                                       "cudaGetDevice",
                                       "cudaGetDeviceCount",
                                       "cudaGetDeviceProperties",
                                       "cudaGetDeviceProperties_v2",
                                       "cudaGetErrorName",
                                       "cudaGetErrorString",
                                       "cudaGetLastError",
                                       "cudaInitDevice",
                                       "cudaPeekAtLastError",
                                       "cudaRuntimeGetVersion",
                                       "cudaSetDevice",
                                       "cudaThreadExit",
                                       NULL};
  return api->kind != API_DRIVER && !g_strv_contains(exempt, name);
}

static void *bind_name(Runtime *runtime, const Api *api, const char *name, GError **error) {
  RuntimeCall call = {.runtime = runtime, .device = runtime->device};
  call.is_runtime_api = api->kind == API_RUNTIME;
  // These endings are what --default-stream per-thread makes of a name.
  call.has_per_thread_stream = g_str_has_suffix(name, "_ptsz") || g_str_has_suffix(name, "_ptds");
  g_autofree char *base =
      g_strndup(name, strlen(name) - (call.has_per_thread_stream ? strlen("_ptsz") : 0));
  call.name = g_string_chunk_insert_const(runtime->names, base);
  call.symbol = g_string_chunk_insert_const(runtime->names, name);
  call.needs_context = needs_context(api, base);
  call.function = find_own(runtime, api, &call);
  if (call.function && api->entries == cublas_entries && !runtime->blas &&
      !(runtime->blas = blas_new(error)))
    return NULL;
  if (call.function)
    return trampolines_add(runtime->trampolines, &call, error);
  if (!device_is_gpu(runtime->device)) {
    error_set(error, "'%s', of %s, is not available on the CPU device", base, api->title);
    return NULL;
  }
  if (call.is_runtime_api && needs_registration(base)) {
    error_set(error, "'%s' is not available for the kernels and variables of cells", base);
    return NULL;
  }
  // libcudart would put a new thread on GPU 0, unless it finds a context there already.
  call.function = find_for_gpu(runtime, api, name, error);
  call.is_in_libcudart = call.is_runtime_api;
  return call.function && call.is_runtime_api ? trampolines_add(runtime->trampolines, &call, error)
                                              : call.function;
}

void *runtime_lookup(Runtime *runtime, const char *name, GError **error) {
  const Api *api = find_api(name);
  if (!api)
    return NULL;
  RUNTIME_LOCK(runtime);
  void *address = g_hash_table_lookup(runtime->entries, name);
  if (!address && (address = bind_name(runtime, api, name, error)))
    g_hash_table_insert(runtime->entries, g_string_chunk_insert_const(runtime->names, name),
                        address);
  return address;
}
