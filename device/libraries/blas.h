// The CPU device's version of the cuBLAS calls that people compare their kernels with. Each call
// becomes a job, which is a host callback in the handle's stream that passes the device's memory to
// OpenBLAS. OpenBLAS is loaded when a cell first names a cuBLAS function.
#pragma once
#include "cuda/library_types.h"
#include "device/runtime/library.h"

typedef enum {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16,
} cublasStatus_t;

typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;

typedef struct {
  CUstream stream;
  gboolean has_device_scalars; // The pointer mode.
  int math_mode;
  int ordinal; // The device on which the handle was created.
} BlasHandle;

// CBLAS's constants. A CBLAS transpose operation is the cuBLAS value plus CBLAS_OPERATIONS.
enum { CBLAS_COLUMN_MAJOR = 102, CBLAS_OPERATIONS = 111 };

// X(name, result, parameters) for each routine, where p is BLAS's prefix for the element type T.
#define BLAS_ROUTINES(X, p, T)                                                                     \
  X(p##gemm, void, (int, int, int, int, int, int, T, const T *, int, const T *, int, T, T *, int)) \
  X(p##gemv, void, (int, int, int, int, T, const T *, int, const T *, int, T, T *, int))           \
  X(p##axpy, void, (int, T, const T *, int, T *, int))                                             \
  X(p##dot, T, (int, const T *, int, const T *, int))                                              \
  X(p##nrm2, T, (int, const T *, int))                                                             \
  X(p##scal, void, (int, T, T *, int))                                                             \
  X(p##copy, void, (int, const T *, int, T *, int))
#define BLAS_FIELD(name, result, parameters) result(*name) parameters;

typedef struct Blas {
  BLAS_ROUTINES(BLAS_FIELD, s, float)
  BLAS_ROUTINES(BLAS_FIELD, d, double)
  void *library;
  GMutex lock;
  GHashTable *handles, *jobs; // Sets that own their members.
} Blas;

// The `open` and `close` of the RuntimeLibrary, whose state is a Blas.
void *blas_open(GError **error);
void blas_close(void *state);

// The alpha or beta of a call. In the device pointer mode, it is not read until the job runs.
typedef struct {
  double value;
  const void *place; // Where to read it in the device pointer mode, and otherwise NULL.
  cudaDataType type;
} BlasScalar;

// The first member of each kind of job.
typedef struct BlasJob {
  void (*run)(struct BlasJob *job);
  Blas *blas;
  gboolean is_in_graph; // The job may run any number of times, so it is not freed after a run.
} BlasJob;

#define BLAS_TRY(status)                                                                           \
  do {                                                                                             \
    cublasStatus_t tried = (status);                                                               \
    if (tried != CUBLAS_STATUS_SUCCESS)                                                            \
      return tried;                                                                                \
  } while (0)
#define BLAS_REQUIRE(condition)                                                                    \
  BLAS_TRY((condition) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE)

cublasStatus_t blas_check_handle(const BlasHandle *handle);
// Returns the status, and also fails the cell, because few programs check the status.
cublasStatus_t blas_fail(cublasStatus_t status, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Gives the address at which the host can access `count` elements of device memory. name is the
// argument's, for the error message.
cublasStatus_t blas_map(const char *name, const void *pointer, guint64 count, cudaDataType type,
                        void **place);
cublasStatus_t blas_map_vector(const char *name, const void *pointer, int count, int step,
                               cudaDataType type, void **place);
cublasStatus_t blas_scalar(const BlasHandle *handle, const char *name, const void *pointer,
                           cudaDataType type, BlasScalar *scalar);
double blas_scalar_value(const BlasScalar *scalar);
// Queues a copy of the job.
cublasStatus_t blas_submit(const BlasHandle *handle, const BlasJob *job, gsize size);

// The size of an element, or 0 for a type that is not supported.
gsize blas_type_size(cudaDataType type);
double blas_load(const void *elements, gsize index, cudaDataType type);
void blas_store(void *elements, gsize index, cudaDataType type, double value);

extern const RuntimeEntry blas_entries[], blas_matrix_entries[], blas_vector_entries[];
