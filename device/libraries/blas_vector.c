// cuBLAS's vector and matrix-vector routines, in single and double precision.
#include "device/libraries/blas.h"

typedef enum { GEMV, AXPY, SCAL, COPY, DOT, NRM2 } Routine;

// The arguments of any routine, under BLAS's names. The pointers are device addresses until
// blas_map replaces them.
typedef struct {
  BlasJob job;
  Routine routine;
  cudaDataType type;
  int n;
  const void *x, *y;
  int x_step, y_step;
  void *result;
  cublasOperation_t operation;
  int m, a_step;
  const void *a;
  BlasScalar alpha, beta;
} Call;

#define CBLAS(routine, ...)                                                                        \
  (call->type == CUDA_R_32F ? job->blas->s##routine(__VA_ARGS__)                                   \
                            : job->blas->d##routine(__VA_ARGS__))

static void run_call(BlasJob *job) {
  const Call *call = (Call *)job;
  void *x = (void *)call->x, *y = (void *)call->y;
  double alpha = blas_scalar_value(&call->alpha);
  switch (call->routine) {
  case GEMV:
    CBLAS(gemv, CBLAS_COLUMN_MAJOR, CBLAS_OPERATIONS + call->operation, call->m, call->n, alpha,
          call->a, call->a_step, x, call->x_step, blas_scalar_value(&call->beta), y, call->y_step);
    break;
  case AXPY:
    CBLAS(axpy, call->n, alpha, x, call->x_step, y, call->y_step);
    break;
  case SCAL:
    CBLAS(scal, call->n, alpha, x, call->x_step);
    break;
  case COPY:
    CBLAS(copy, call->n, x, call->x_step, y, call->y_step);
    break;
  case DOT:
    blas_store(call->result, 0, call->type, CBLAS(dot, call->n, x, call->x_step, y, call->y_step));
    break;
  case NRM2:
    blas_store(call->result, 0, call->type, CBLAS(nrm2, call->n, x, call->x_step));
    break;
  }
}

static cublasStatus_t submit(const BlasHandle *handle, Call *call) {
  gboolean is_gemv = call->routine == GEMV, is_transposed = call->operation != CUBLAS_OP_N;
  int x_count = is_gemv && is_transposed ? call->m : call->n;
  int y_count = is_gemv && !is_transposed ? call->m : call->n;
  BLAS_TRY(blas_map_vector("x", call->x, x_count, call->x_step, call->type, (void **)&call->x));
  if (call->routine != SCAL && call->routine != NRM2)
    BLAS_TRY(blas_map_vector("y", call->y, y_count, call->y_step, call->type, (void **)&call->y));
  call->job.run = run_call;
  return blas_submit(handle, &call->job, sizeof *call);
}

static cublasStatus_t update(const BlasHandle *handle, Call call, const void *alpha) {
  BLAS_TRY(blas_check_handle(handle));
  if (call.routine != COPY)
    BLAS_TRY(blas_scalar(handle, "alpha", alpha, call.type, &call.alpha));
  return submit(handle, &call);
}

// In the host pointer mode, this waits so that the result is ready when the call returns.
static cublasStatus_t reduce(const BlasHandle *handle, Call call, void *result) {
  BLAS_TRY(blas_check_handle(handle));
  BLAS_REQUIRE(result);
  // cuBLAS then gives a norm of 0, but OpenBLAS would compute one.
  if (call.routine == NRM2 && call.x_step <= 0)
    call.n = 0;
  if (handle->has_device_scalars) {
    BLAS_TRY(blas_map("the result", result, 1, call.type, &call.result));
    return submit(handle, &call);
  }
  // Writing the result now makes a bad pointer fault in the cell, and not on a thread of the
  // device.
  blas_store(result, 0, call.type, 0);
  call.result = result;
  BLAS_TRY(submit(handle, &call));
  return runtime_current()->driver->cuStreamSynchronize(handle->stream)
             ? CUBLAS_STATUS_EXECUTION_FAILED
             : CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t multiply(const BlasHandle *handle, Call call, const void *alpha,
                               const void *beta) {
  BLAS_TRY(blas_check_handle(handle));
  BLAS_REQUIRE(call.operation <= CUBLAS_OP_C && call.m >= 0 && call.n >= 0 &&
               call.a_step >= MAX(call.m, 1) && call.x_step && call.y_step);
  if (!call.m || !call.n)
    return CUBLAS_STATUS_SUCCESS;
  guint64 span = (guint64)(call.n - 1) * call.a_step + call.m;
  BLAS_TRY(blas_map("A", call.a, span, call.type, (void **)&call.a));
  BLAS_TRY(blas_scalar(handle, "beta", beta, call.type, &call.beta));
  return update(handle, call, alpha);
}

#define X_AND_Y const void *x, int x_step, const void *y, int y_step
#define X_FIELDS .n = n, .x = x, .x_step = x_step
#define X_AND_Y_FIELDS X_FIELDS, .y = y, .y_step = y_step
#define ROUTINES(P, element)                                                                       \
  static cublasStatus_t cublas##P##gemv_v2(BlasHandle *handle, cublasOperation_t operation, int m, \
                                           int n, const void *alpha, const void *a, int a_step,    \
                                           const void *x, int x_step, const void *beta, void *y,   \
                                           int y_step) {                                           \
    Call call = {.routine = GEMV,                                                                  \
                 .type = element,                                                                  \
                 X_AND_Y_FIELDS,                                                                   \
                 .operation = operation,                                                           \
                 .m = m,                                                                           \
                 .a_step = a_step,                                                                 \
                 .a = a};                                                                          \
    return multiply(handle, call, alpha, beta);                                                    \
  }                                                                                                \
  static cublasStatus_t cublas##P##axpy_v2(BlasHandle *handle, int n, const void *alpha,           \
                                           X_AND_Y) {                                              \
    return update(handle, (Call){.routine = AXPY, .type = element, X_AND_Y_FIELDS}, alpha);        \
  }                                                                                                \
  static cublasStatus_t cublas##P##scal_v2(BlasHandle *handle, int n, const void *alpha, void *x,  \
                                           int x_step) {                                           \
    return update(handle, (Call){.routine = SCAL, .type = element, X_FIELDS}, alpha);              \
  }                                                                                                \
  static cublasStatus_t cublas##P##copy_v2(BlasHandle *handle, int n, X_AND_Y) {                   \
    return update(handle, (Call){.routine = COPY, .type = element, X_AND_Y_FIELDS}, NULL);         \
  }                                                                                                \
  static cublasStatus_t cublas##P##dot_v2(BlasHandle *handle, int n, X_AND_Y, void *result) {      \
    return reduce(handle, (Call){.routine = DOT, .type = element, X_AND_Y_FIELDS}, result);        \
  }                                                                                                \
  static cublasStatus_t cublas##P##nrm2_v2(BlasHandle *handle, int n, const void *x, int x_step,   \
                                           void *result) {                                         \
    return reduce(handle, (Call){.routine = NRM2, .type = element, X_FIELDS}, result);             \
  }
ROUTINES(S, CUDA_R_32F)
ROUTINES(D, CUDA_R_64F)

const RuntimeEntry blas_vector_entries[] = {
    RUNTIME_ENTRY(cublasSgemv_v2),
    RUNTIME_ENTRY(cublasDgemv_v2),
    RUNTIME_ENTRY(cublasSaxpy_v2),
    RUNTIME_ENTRY(cublasDaxpy_v2),
    RUNTIME_ENTRY(cublasSscal_v2),
    RUNTIME_ENTRY(cublasDscal_v2),
    RUNTIME_ENTRY(cublasScopy_v2),
    RUNTIME_ENTRY(cublasDcopy_v2),
    RUNTIME_ENTRY(cublasSdot_v2),
    RUNTIME_ENTRY(cublasDdot_v2),
    RUNTIME_ENTRY(cublasSnrm2_v2),
    RUNTIME_ENTRY(cublasDnrm2_v2),
    {NULL},
};
