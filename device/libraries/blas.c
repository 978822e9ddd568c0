// Loads OpenBLAS, and implements cuBLAS's handles, jobs and element types, and the calls that
// compute nothing.
#include "device/libraries/blas.h"

#include "base/util/error.h"
#include <dlfcn.h>

enum {
  MATH_BITS = 0x1f,
  MATH_PRECISION_BITS = 0x7,
  LAST_MATH_PRECISION = 4,
  WORKSPACE_ALIGNMENT = 256
};

void *blas_open(GError **error) {
  Blas *blas = g_new0(Blas, 1);
  // OpenBLAS keeps a pool of threads, so its code must never be unmapped.
  blas->library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NODELETE);
  gboolean is_complete = blas->library != NULL;
#define X(name, result, parameters)                                                                \
  is_complete = is_complete && (blas->name = dlsym(blas->library, "cblas_" #name));
  BLAS_ROUTINES(X, s, float)
  BLAS_ROUTINES(X, d, double)
#undef X
  if (!is_complete) {
    error_set(error, "cuBLAS on the CPU device needs OpenBLAS (Debian's libopenblas0): %s",
              dlerror());
    g_free(blas);
    return NULL;
  }
  g_mutex_init(&blas->lock);
  blas->handles = g_hash_table_new_full(NULL, NULL, g_free, NULL);
  blas->jobs = g_hash_table_new_full(NULL, NULL, g_free, NULL);
  return blas;
}

void blas_close(void *state) {
  Blas *blas = state;
  g_hash_table_unref(blas->jobs);
  g_hash_table_unref(blas->handles);
  g_mutex_clear(&blas->lock);
  dlclose(blas->library);
  g_free(blas);
}

gsize blas_type_size(cudaDataType type) {
  static const guint8 sizes[] = {[CUDA_R_8I] = 1,  [CUDA_R_16F] = 2, [CUDA_R_16BF] = 2,
                                 [CUDA_R_32I] = 4, [CUDA_R_32F] = 4, [CUDA_R_64F] = 8};
  return type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

// A bfloat16 is the upper half of a float.
typedef union {
  float number;
  guint32 bits;
} FloatBits;

double blas_load(const void *elements, gsize index, cudaDataType type) {
  switch (type) {
  case CUDA_R_8I:
    return ((const gint8 *)elements)[index];
  case CUDA_R_32I:
    return ((const gint32 *)elements)[index];
  case CUDA_R_16F:
    return (float)((const _Float16 *)elements)[index];
  case CUDA_R_16BF:
    return (FloatBits){.bits = (guint32)((const guint16 *)elements)[index] << 16}.number;
  case CUDA_R_32F:
    return ((const float *)elements)[index];
  default:
    return ((const double *)elements)[index];
  }
}

static guint16 round_to_bfloat16(float number) {
  guint32 bits = (FloatBits){.number = number}.bits;
  return __builtin_isnan(number) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void blas_store(void *elements, gsize index, cudaDataType type, double value) {
  if (type == CUDA_R_32I)
    ((gint32 *)elements)[index] = (gint32)CLAMP(value, G_MININT32, G_MAXINT32);
  else if (type == CUDA_R_16F)
    ((_Float16 *)elements)[index] = (_Float16)(float)value;
  else if (type == CUDA_R_16BF)
    ((guint16 *)elements)[index] = round_to_bfloat16((float)value);
  else if (type == CUDA_R_32F)
    ((float *)elements)[index] = (float)value;
  else
    ((double *)elements)[index] = value;
}

cublasStatus_t blas_check_handle(const BlasHandle *handle) {
  Blas *blas = runtime_call->library_state;
  RUNTIME_LOCK(blas);
  return g_hash_table_contains(blas->handles, handle) ? CUBLAS_STATUS_SUCCESS
                                                      : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t blas_fail(cublasStatus_t status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *message = g_strdup_printf("%s failed: %s", runtime_call->name, cause);
  runtime_fail_cell(cudaErrorUnknown, message);
  return status;
}

cublasStatus_t blas_map(const char *name, const void *pointer, guint64 count, cudaDataType type,
                        void **place) {
  gsize size = 0;
  *place = g_size_checked_mul(&size, count, blas_type_size(type))
               ? device_host_pointer(runtime_current()->device, (CUdeviceptr)pointer, size)
               : NULL;
  if (*place || !count)
    return CUBLAS_STATUS_SUCCESS;
  return blas_fail(CUBLAS_STATUS_EXECUTION_FAILED,
                   "%s (%" G_GUINT64_FORMAT " elements at %p) is not within one allocation of "
                   "device memory",
                   name, count, pointer);
}

cublasStatus_t blas_map_vector(const char *name, const void *pointer, int count, int step,
                               cudaDataType type, void **place) {
  guint64 span = count > 0 ? 1 + (guint64)(count - 1) * ABS((gint64)step) : 0;
  return blas_map(name, pointer, span, type, place);
}

cublasStatus_t blas_scalar(const BlasHandle *handle, const char *name, const void *pointer,
                           cudaDataType type, BlasScalar *scalar) {
  BLAS_REQUIRE(pointer);
  *scalar = (BlasScalar){.type = type};
  if (handle->has_device_scalars)
    return blas_map(name, pointer, 1, type, (void **)&scalar->place);
  scalar->value = blas_load(pointer, 0, type);
  return CUBLAS_STATUS_SUCCESS;
}

double blas_scalar_value(const BlasScalar *scalar) {
  return scalar->place ? blas_load(scalar->place, 0, scalar->type) : scalar->value;
}

// Adds an object to a set, or removes it. Removing it frees it.
static void set_member(Blas *blas, GHashTable *set, void *object, gboolean is_member) {
  RUNTIME_LOCK(blas);
  if (is_member)
    g_hash_table_add(set, object);
  else
    g_hash_table_remove(set, object);
}

static void run_job(void *data) {
  BlasJob *job = data;
  job->run(job);
  if (!job->is_in_graph)
    set_member(job->blas, job->blas->jobs, job, FALSE);
}

cublasStatus_t blas_submit(const BlasHandle *handle, const BlasJob *job, gsize size) {
  Runtime *runtime = runtime_current();
  if (handle->ordinal != runtime_ordinal())
    return blas_fail(CUBLAS_STATUS_EXECUTION_FAILED,
                     "the handle was made on device %d, and the current device is %d",
                     handle->ordinal, runtime_ordinal());
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  runtime->driver->cuStreamGetCaptureInfo_v2(handle->stream, &capture, NULL, NULL, NULL, NULL);
  BlasJob *copy = g_memdup2(job, size);
  Blas *blas = copy->blas = runtime_call->library_state;
  copy->is_in_graph = capture != CU_STREAM_CAPTURE_STATUS_NONE;
  set_member(blas, blas->jobs, copy, TRUE);
  if (runtime->driver->cuLaunchHostFunc(handle->stream, run_job, copy) == CUDA_SUCCESS)
    return CUBLAS_STATUS_SUCCESS;
  set_member(blas, blas->jobs, copy, FALSE);
  return CUBLAS_STATUS_EXECUTION_FAILED;
}

static cublasStatus_t cublasCreate_v2(BlasHandle **handle) {
  BLAS_REQUIRE(handle);
  Blas *blas = runtime_call->library_state;
  *handle = g_new0(BlasHandle, 1);
  (*handle)->ordinal = runtime_ordinal();
  set_member(blas, blas->handles, *handle, TRUE);
  return CUBLAS_STATUS_SUCCESS;
}

// As in cuBLAS, this waits for the device.
static cublasStatus_t cublasDestroy_v2(BlasHandle *handle) {
  BLAS_TRY(blas_check_handle(handle));
  Runtime *runtime = runtime_current();
  gboolean is_here = handle->ordinal == runtime_ordinal();
  DEVICE_USE(runtime->device,
             is_here ? runtime_context_handle() : runtime_primary(handle->ordinal)->handle);
  runtime->driver->cuCtxSynchronize();
  Blas *blas = runtime_call->library_state;
  set_member(blas, blas->handles, handle, FALSE);
  return CUBLAS_STATUS_SUCCESS;
}

#define SETTING(get, set, type, field, is_valid)                                                   \
  static cublasStatus_t get(BlasHandle *handle, type *value) {                                     \
    BLAS_TRY(blas_check_handle(handle));                                                           \
    BLAS_REQUIRE(value);                                                                           \
    *value = handle->field;                                                                        \
    return CUBLAS_STATUS_SUCCESS;                                                                  \
  }                                                                                                \
  static cublasStatus_t set(BlasHandle *handle, type value) {                                      \
    BLAS_TRY(blas_check_handle(handle));                                                           \
    BLAS_REQUIRE(is_valid);                                                                        \
    handle->field = value;                                                                         \
    return CUBLAS_STATUS_SUCCESS;                                                                  \
  }
SETTING(cublasGetStream_v2, cublasSetStream_v2, CUstream, stream, TRUE)
SETTING(cublasGetPointerMode_v2, cublasSetPointerMode_v2, int, has_device_scalars,
        value == 0 || value == 1)
// A math mode only permits less precision, so it is stored and otherwise ignored.
SETTING(cublasGetMathMode, cublasSetMathMode, int, math_mode,
        value >= 0 && value <= MATH_BITS && (value & MATH_PRECISION_BITS) <= LAST_MATH_PRECISION)

// The workspace is checked and not used, since OpenBLAS allocates its own.
static cublasStatus_t cublasSetWorkspace_v2(BlasHandle *handle, void *workspace,
                                            G_GNUC_UNUSED size_t size) {
  BLAS_TRY(blas_check_handle(handle));
  BLAS_REQUIRE((guintptr)workspace % WORKSPACE_ALIGNMENT == 0);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t copy_matrix(int rows, int columns, int element_size, const void *from,
                                  int from_step, void *to, int to_step, CUstream stream) {
  BLAS_REQUIRE(rows >= 0 && columns >= 0 && element_size > 0 && from_step > 0 && to_step > 0);
  size_t size = element_size;
  CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .srcDevice = (CUdeviceptr)from,
                        .srcPitch = from_step * size,
                        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .dstDevice = (CUdeviceptr)to,
                        .dstPitch = to_step * size,
                        .WidthInBytes = rows * size,
                        .Height = columns,
                        .Depth = 1};
  return runtime_current()->driver->cuMemcpy3DAsync_v2(&copy, stream) ? CUBLAS_STATUS_MAPPING_ERROR
                                                                      : CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t copy_vector(int count, int element_size, const void *from, int from_step,
                                  void *to, int to_step, CUstream stream) {
  gboolean is_packed = from_step == 1 && to_step == 1;
  return copy_matrix(is_packed ? count : 1, is_packed ? 1 : count, element_size, from, from_step,
                     to, to_step, stream);
}

static cublasStatus_t wait_for_copy(void) {
  return runtime_current()->driver->cuStreamSynchronize(NULL) ? CUBLAS_STATUS_MAPPING_ERROR
                                                              : CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t copy_matrix_now(int rows, int columns, int element_size, const void *from,
                                      int from_step, void *to, int to_step) {
  BLAS_TRY(copy_matrix(rows, columns, element_size, from, from_step, to, to_step, NULL));
  return wait_for_copy();
}

static cublasStatus_t copy_vector_now(int count, int element_size, const void *from, int from_step,
                                      void *to, int to_step) {
  BLAS_TRY(copy_vector(count, element_size, from, from_step, to, to_step, NULL));
  return wait_for_copy();
}

#define STATUS(name, description) [CUBLAS_STATUS_##name] = {"CUBLAS_STATUS_" #name, description}
static const struct {
  const char *name, *description;
} statuses[] = {
    STATUS(SUCCESS, "no error"),
    STATUS(NOT_INITIALIZED, "the handle has not been created"),
    STATUS(ALLOC_FAILED, "out of memory"),
    STATUS(INVALID_VALUE, "an argument is invalid"),
    STATUS(ARCH_MISMATCH, "the device lacks a feature"),
    STATUS(MAPPING_ERROR, "device memory could not be reached"),
    STATUS(EXECUTION_FAILED, "the work could not be run"),
    STATUS(INTERNAL_ERROR, "an internal error"),
    STATUS(NOT_SUPPORTED, "the operation is not supported"),
    STATUS(LICENSE_ERROR, "a licence is missing"),
};

static gboolean is_status(cublasStatus_t status) {
  return status < G_N_ELEMENTS(statuses) && statuses[status].name;
}

static const char *cublasGetStatusName(cublasStatus_t status) {
  return is_status(status) ? statuses[status].name : "unknown status";
}

static const char *cublasGetStatusString(cublasStatus_t status) {
  return is_status(status) ? statuses[status].description : "unknown status";
}

const RuntimeEntry blas_entries[] = {
    RUNTIME_ENTRY(cublasCreate_v2),
    RUNTIME_ENTRY(cublasDestroy_v2),
    // Many programs create a cuBLASLt handle in their common set-up, even if they never use it.
    {"cublasLtCreate", cublasCreate_v2},
    {"cublasLtDestroy", cublasDestroy_v2},
    RUNTIME_ENTRY(cublasGetStream_v2),
    RUNTIME_ENTRY(cublasSetStream_v2),
    RUNTIME_ENTRY(cublasGetPointerMode_v2),
    RUNTIME_ENTRY(cublasSetPointerMode_v2),
    RUNTIME_ENTRY(cublasGetMathMode),
    RUNTIME_ENTRY(cublasSetMathMode),
    RUNTIME_ENTRY(cublasSetWorkspace_v2),
    RUNTIME_ENTRY(cublasGetStatusName),
    RUNTIME_ENTRY(cublasGetStatusString),
    {"cublasSetMatrix", copy_matrix_now},
    {"cublasGetMatrix", copy_matrix_now},
    {"cublasSetMatrixAsync", copy_matrix},
    {"cublasGetMatrixAsync", copy_matrix},
    {"cublasSetVector", copy_vector_now},
    {"cublasGetVector", copy_vector_now},
    {"cublasSetVectorAsync", copy_vector},
    {"cublasGetVectorAsync", copy_vector},
    {NULL},
};
