// cuBLAS's matrix products. Every form becomes cublasGemmStridedBatchedEx. Element types that
// OpenBLAS lacks are widened to float, or to double for integers, and the result is rounded once.
#include "device/libraries/blas.h"

// Values of cublasComputeType_t. The variants of a type differ only in how much precision they
// allow cuBLAS to give up, so they are treated alike.
enum {
  COMPUTE_16F = 64,
  COMPUTE_16F_PEDANTIC = 65,
  COMPUTE_32F = 68,
  COMPUTE_64F = 70,
  COMPUTE_64F_PEDANTIC = 71,
  COMPUTE_32I = 72,
  COMPUTE_32I_PEDANTIC = 73,
  COMPUTE_UNUSED = 76,
  COMPUTE_64F_EMULATED = 79,
};

// A matrix as it is stored, in column-major order. step is the leading dimension.
typedef struct {
  char *elements;
  cudaDataType type;
  int rows, columns, step;
  long long batch_step;
} Matrix;

typedef struct {
  BlasJob job;
  cublasOperation_t a_operation, b_operation;
  int depth, batches;
  Matrix a, b, c;
  BlasScalar alpha, beta;
  cudaDataType working_type;
} Product;

static Matrix batch_of(Matrix matrix, int batch) {
  if (matrix.elements)
    matrix.elements += batch * matrix.batch_step * (long long)blas_type_size(matrix.type);
  return matrix;
}

static void convert(const Matrix *to, const Matrix *from) {
  for (gsize column = 0; column < (gsize)from->columns; column++)
    for (gsize row = 0; row < (gsize)from->rows; row++)
      blas_store(to->elements, column * to->step + row, to->type,
                 blas_load(from->elements, column * from->step + row, from->type));
}

// Returns the matrix with elements of this type. If that takes a copy, the caller frees *copy.
static Matrix widen(Matrix matrix, cudaDataType type, void **copy) {
  if (matrix.type == type)
    return matrix;
  *copy = g_malloc_n((gsize)matrix.rows * matrix.columns, blas_type_size(type));
  Matrix wide = {.elements = *copy,
                 .type = type,
                 .rows = matrix.rows,
                 .columns = matrix.columns,
                 .step = MAX(matrix.rows, 1)};
  convert(&wide, &matrix);
  return wide;
}

static void multiply(const Product *product, int batch) {
  g_autofree void *a_copy = NULL, *b_copy = NULL, *c_copy = NULL;
  Matrix result = batch_of(product->c, batch);
  Matrix a = widen(batch_of(product->a, batch), product->working_type, &a_copy);
  Matrix b = widen(batch_of(product->b, batch), product->working_type, &b_copy);
  Matrix c = widen(result, product->working_type, &c_copy);
#define ARGUMENTS                                                                                  \
  CBLAS_COLUMN_MAJOR, CBLAS_OPERATIONS + product->a_operation,                                     \
      CBLAS_OPERATIONS + product->b_operation, c.rows, c.columns, product->depth,                  \
      blas_scalar_value(&product->alpha), (void *)a.elements, a.step, (void *)b.elements, b.step,  \
      blas_scalar_value(&product->beta), (void *)c.elements, c.step
  if (product->working_type == CUDA_R_32F)
    product->job.blas->sgemm(ARGUMENTS);
  else
    product->job.blas->dgemm(ARGUMENTS);
#undef ARGUMENTS
  if (c_copy)
    convert(&result, &c);
}

static void run_product(BlasJob *job) {
  for (int batch = 0; batch < ((Product *)job)->batches; batch++)
    multiply((Product *)job, batch);
}

// rows and columns are the dimensions of the matrix after the operation, which may transpose it.
static cublasStatus_t map_matrix(const char *name, Matrix *matrix, cublasOperation_t operation,
                                 int rows, int columns, int batches) {
  matrix->rows = operation == CUBLAS_OP_N ? rows : columns;
  matrix->columns = operation == CUBLAS_OP_N ? columns : rows;
  BLAS_REQUIRE(operation <= CUBLAS_OP_C && rows >= 0 && columns >= 0 && batches >= 0 &&
               matrix->step >= MAX(matrix->rows, 1));
  guint64 span = 0;
  if (batches > 1 &&
      (matrix->batch_step < 0 || !g_uint64_checked_mul(&span, batches - 1, matrix->batch_step) ||
       span > G_MAXINT64))
    return blas_fail(CUBLAS_STATUS_NOT_SUPPORTED, "the stride of %s is out of range", name);
  span += (guint64)(matrix->columns - 1) * matrix->step + matrix->rows;
  return blas_map(name, matrix->elements, rows && columns && batches ? span : 0, matrix->type,
                  (void **)&matrix->elements);
}

static gboolean is_compute_type(int compute) {
  return compute == COMPUTE_16F || compute == COMPUTE_16F_PEDANTIC ||
         (compute >= COMPUTE_32F && compute <= COMPUTE_64F_EMULATED && compute != COMPUTE_UNUSED);
}

static cudaDataType scalar_type(int compute) {
  if (compute == COMPUTE_16F || compute == COMPUTE_16F_PEDANTIC)
    return CUDA_R_16F;
  if (compute == COMPUTE_32I || compute == COMPUTE_32I_PEDANTIC)
    return CUDA_R_32I;
  gboolean is_double =
      compute == COMPUTE_64F || compute == COMPUTE_64F_PEDANTIC || compute == COMPUTE_64F_EMULATED;
  return is_double ? CUDA_R_64F : CUDA_R_32F;
}

// The combinations of real types that cuBLAS's manual lists for cublasGemmEx.
static gboolean is_supported(cudaDataType scalars, cudaDataType inputs, cudaDataType output) {
  if (scalars == CUDA_R_32I)
    return inputs == CUDA_R_8I && output == CUDA_R_32I;
  if (scalars != CUDA_R_32F)
    return inputs == scalars && output == scalars;
  if (inputs == CUDA_R_16F || inputs == CUDA_R_16BF)
    return output == inputs || output == CUDA_R_32F;
  return (inputs == CUDA_R_32F || inputs == CUDA_R_8I) && output == CUDA_R_32F;
}

// The first parameters of every form of the product.
#define SHAPE                                                                                      \
  BlasHandle *handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m, int n,  \
      int k, const void *alpha
#define SHAPE_ARGUMENTS handle, a_operation, b_operation, m, n, k, alpha

static cublasStatus_t cublasGemmStridedBatchedEx(SHAPE, const void *a, cudaDataType a_type,
                                                 int a_step, long long a_batch_step, const void *b,
                                                 cudaDataType b_type, int b_step,
                                                 long long b_batch_step, const void *beta, void *c,
                                                 cudaDataType c_type, int c_step,
                                                 long long c_batch_step, int batches, int compute,
                                                 G_GNUC_UNUSED int algorithm) {
  BLAS_TRY(blas_check_handle(handle));
  BLAS_REQUIRE(is_compute_type(compute) && (c || !m || !n || !batches));
  cudaDataType scalars = scalar_type(compute);
  if (a_type != b_type || !is_supported(scalars, a_type, c_type))
    return blas_fail(
        CUBLAS_STATUS_NOT_SUPPORTED,
        "the CPU device has no product of the cudaDataTypes %d and %d into %d with the "
        "compute type %d",
        a_type, b_type, c_type, compute);
  if (scalars == CUDA_R_32I && ((guintptr)a | (guintptr)b | (guint)a_step | (guint)b_step) % 4)
    return blas_fail(CUBLAS_STATUS_NOT_SUPPORTED,
                     "an integer product needs A, B, lda and ldb to be multiples of 4");
  Product product = {
      .job.run = run_product,
      .a_operation = a_operation,
      .b_operation = b_operation,
      .depth = k,
      .batches = batches,
      .a = {.elements = (char *)a, .type = a_type, .step = a_step, .batch_step = a_batch_step},
      .b = {.elements = (char *)b, .type = b_type, .step = b_step, .batch_step = b_batch_step},
      .c = {.elements = c, .type = c_type, .step = c_step, .batch_step = c_batch_step},
  };
  product.working_type = scalars == CUDA_R_64F || scalars == CUDA_R_32I ? CUDA_R_64F : CUDA_R_32F;
  BLAS_TRY(map_matrix("A", &product.a, a_operation, m, k, batches));
  BLAS_TRY(map_matrix("B", &product.b, b_operation, k, n, batches));
  BLAS_TRY(map_matrix("C", &product.c, CUBLAS_OP_N, m, n, batches));
  BLAS_TRY(blas_scalar(handle, "alpha", alpha, scalars, &product.alpha));
  BLAS_TRY(blas_scalar(handle, "beta", beta, scalars, &product.beta));
  return m && n ? blas_submit(handle, &product.job, sizeof product) : CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t cublasGemmEx(SHAPE, const void *a, cudaDataType a_type, int a_step,
                                   const void *b, cudaDataType b_type, int b_step, const void *beta,
                                   void *c, cudaDataType c_type, int c_step, int compute,
                                   int algorithm) {
  return cublasGemmStridedBatchedEx(SHAPE_ARGUMENTS, a, a_type, a_step, 0, b, b_type, b_step, 0,
                                    beta, c, c_type, c_step, 0, 1, compute, algorithm);
}

static cublasStatus_t cublasSgemmEx(SHAPE, const void *a, cudaDataType a_type, int a_step,
                                    const void *b, cudaDataType b_type, int b_step,
                                    const void *beta, void *c, cudaDataType c_type, int c_step) {
  return cublasGemmEx(SHAPE_ARGUMENTS, a, a_type, a_step, b, b_type, b_step, beta, c, c_type,
                      c_step, COMPUTE_32F, 0);
}

#define PRODUCTS(single, batched, type, compute)                                                   \
  static cublasStatus_t batched(SHAPE, const void *a, int a_step, long long a_batch_step,          \
                                const void *b, int b_step, long long b_batch_step,                 \
                                const void *beta, void *c, int c_step, long long c_batch_step,     \
                                int batches) {                                                     \
    return cublasGemmStridedBatchedEx(SHAPE_ARGUMENTS, a, type, a_step, a_batch_step, b, type,     \
                                      b_step, b_batch_step, beta, c, type, c_step, c_batch_step,   \
                                      batches, compute, 0);                                        \
  }                                                                                                \
  static cublasStatus_t single(SHAPE, const void *a, int a_step, const void *b, int b_step,        \
                               const void *beta, void *c, int c_step) {                            \
    return batched(SHAPE_ARGUMENTS, a, a_step, 0, b, b_step, 0, beta, c, c_step, 0, 1);            \
  }
PRODUCTS(cublasHgemm, cublasHgemmStridedBatched, CUDA_R_16F, COMPUTE_16F)
PRODUCTS(cublasSgemm_v2, cublasSgemmStridedBatched, CUDA_R_32F, COMPUTE_32F)
PRODUCTS(cublasDgemm_v2, cublasDgemmStridedBatched, CUDA_R_64F, COMPUTE_64F)

const RuntimeEntry blas_matrix_entries[] = {
    RUNTIME_ENTRY(cublasGemmEx),
    RUNTIME_ENTRY(cublasGemmStridedBatchedEx),
    RUNTIME_ENTRY(cublasSgemmEx),
    RUNTIME_ENTRY(cublasHgemm),
    RUNTIME_ENTRY(cublasHgemmStridedBatched),
    RUNTIME_ENTRY(cublasSgemm_v2),
    RUNTIME_ENTRY(cublasSgemmStridedBatched),
    RUNTIME_ENTRY(cublasDgemm_v2),
    RUNTIME_ENTRY(cublasDgemmStridedBatched),
    {NULL},
};
