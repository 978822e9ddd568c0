// cuBLAS's routines on two or three matrices.
#include "device/libraries/compute_type.h"
#include "device/libraries/entries.h"
#include "device/libraries/gemm.h"

// General products

// One of A, B and C. `step` is the leading dimension.
typedef struct {
  const void *elements;
  cudaDataType type;
  gint64 step, batch_step;
} Operand;

typedef struct {
  int a_operation, b_operation;
  gint64 m, n, k;
  const void *alpha, *beta;
  Operand a, b, c;
  int batches, compute;
  gboolean is_indirect;
} Product;

// The combinations of types that cuBLAS's manual lists for cublasGemmEx.
static gboolean is_supported(cudaDataType scalars, cudaDataType inputs, cudaDataType output) {
  if (scalars == CUDA_R_32I)
    return inputs == CUDA_R_8I && output == CUDA_R_32I;
  if (scalars != CUDA_R_32F)
    return inputs == scalars && output == scalars;
  if (inputs == CUDA_R_16F || inputs == CUDA_R_16BF)
    return output == inputs || output == CUDA_R_32F;
  return (inputs == CUDA_R_32F || inputs == CUDA_R_8I) && output == CUDA_R_32F;
}

static void add_operand(Routine *routine, const char *name, Operand operand, int operation,
                        gint64 rows, gint64 columns) {
  RoutineArgument *matrix =
      routine_operand(routine, name, operand.elements, operation, rows, columns, operand.step);
  routine_stored_as(matrix, operand.type, *name == 'C')->batch_step = operand.batch_step;
}

static int multiply(LibraryHandle *handle, Product product) {
  LIBRARY_TRY(library_check_handle(handle));
  gboolean is_empty = !product.m || !product.n || !product.batches;
  LIBRARY_REQUIRE(is_compute_type(product.compute) && (product.c.elements || is_empty));
  Operand a = product.a, b = product.b;
  cudaDataType scalars = compute_scalar_type(product.compute, a.type);
  if (a.type != b.type || !is_supported(scalars, a.type, product.c.type))
    return LIBRARY_REFUSE(
        "a product of the cudaDataTypes %d and %d into %d with the compute type %d", a.type, b.type,
        product.c.type, product.compute);
  if (scalars == CUDA_R_32I && ((guintptr)a.elements | (guintptr)b.elements | a.step | b.step) % 4)
    return library_fail(LIBRARY_STATUS(unsupported),
                        "an integer product needs A, B, lda and ldb to be multiples of 4");
  Routine routine = gemm_begin(handle, a.type, product.compute);
  routine.batches = product.batches;
  routine.is_indirect = product.is_indirect;
  routine_option(&routine, ROUTINE_OPERATIONS, product.a_operation);
  routine_option(&routine, ROUTINE_OPERATIONS, product.b_operation);
  routine_count(&routine, product.m);
  routine_count(&routine, product.n);
  routine_count(&routine, product.k);
  routine_scalar(&routine, "alpha", product.alpha, scalars);
  add_operand(&routine, "A", a, product.a_operation, product.m, product.k);
  add_operand(&routine, "B", b, product.b_operation, product.k, product.n);
  routine_scalar(&routine, "beta", product.beta, scalars);
  add_operand(&routine, "C", product.c, 0, product.m, product.n);
  return is_empty ? routine.status : routine_submit(&routine);
}

// The parameters that the forms of the product share, and the fields that they set.
#define SHAPE                                                                                      \
  LibraryHandle *handle, int a_operation, int b_operation, int m, int n, int k, const void *alpha
#define TYPED(x) const void *x, cudaDataType x##_type, int x##_step
#define PLAIN(x) const void *x, int x##_step
#define SHAPE_FIELDS                                                                               \
  .a_operation = a_operation, .b_operation = b_operation, .m = m, .n = n, .k = k, .alpha = alpha,  \
  .beta = beta
#define OPERAND(x, x_type, x_batch_step)                                                           \
  .x = {.elements = x, .type = x_type, .step = (gint64)x##_step, .batch_step = x_batch_step}
#define TYPED_FIELDS                                                                               \
  SHAPE_FIELDS, OPERAND(a, a_type, 0), OPERAND(b, b_type, 0), OPERAND(c, c_type, 0)
#define NAMED_FIELDS(a_batch_step, b_batch_step, c_batch_step)                                     \
  SHAPE_FIELDS, OPERAND(a, routine_named_type(), a_batch_step),                                    \
      OPERAND(b, routine_named_type(), b_batch_step),                                              \
      OPERAND(c, routine_named_type(), c_batch_step), .compute = named_compute_type()

static int named_compute_type(void) {
  cudaDataType real = element_real_type(routine_named_type());
  return real == CUDA_R_16F ? COMPUTE_16F : real == CUDA_R_32F ? COMPUTE_32F : COMPUTE_64F;
}

static int gemm(SHAPE, PLAIN(a), PLAIN(b), const void *beta, PLAIN(c)) {
  return multiply(handle, (Product){NAMED_FIELDS(0, 0, 0), .batches = 1});
}

static int batched_gemm(SHAPE, PLAIN(a), PLAIN(b), const void *beta, PLAIN(c), int batches) {
  return multiply(handle,
                  (Product){NAMED_FIELDS(0, 0, 0), .batches = batches, .is_indirect = TRUE});
}

static int strided_gemm(SHAPE, PLAIN(a), long long a_batch_step, PLAIN(b), long long b_batch_step,
                        const void *beta, PLAIN(c), long long c_batch_step, int batches) {
  return multiply(handle, (Product){NAMED_FIELDS(a_batch_step, b_batch_step, c_batch_step),
                                    .batches = batches});
}

static int cublasGemmEx(SHAPE, TYPED(a), TYPED(b), const void *beta, TYPED(c), int compute,
                        G_GNUC_UNUSED int algorithm) {
  return multiply(handle, (Product){TYPED_FIELDS, .batches = 1, .compute = compute});
}

static int single_gemm_ex(SHAPE, TYPED(a), TYPED(b), const void *beta, TYPED(c)) {
  return multiply(handle, (Product){TYPED_FIELDS, .batches = 1, .compute = COMPUTE_32F});
}

static int cublasGemmBatchedEx(SHAPE, TYPED(a), TYPED(b), const void *beta, TYPED(c), int batches,
                               int compute, G_GNUC_UNUSED int algorithm) {
  return multiply(
      handle, (Product){TYPED_FIELDS, .batches = batches, .compute = compute, .is_indirect = TRUE});
}

static int cublasGemmStridedBatchedEx(SHAPE, TYPED(a), long long a_batch_step, TYPED(b),
                                      long long b_batch_step, const void *beta, TYPED(c),
                                      long long c_batch_step, int batches, int compute,
                                      G_GNUC_UNUSED int algorithm) {
  return multiply(handle,
                  (Product){SHAPE_FIELDS, OPERAND(a, a_type, a_batch_step),
                            OPERAND(b, b_type, b_batch_step), OPERAND(c, c_type, c_batch_step),
                            .batches = batches, .compute = compute});
}

// Symmetric and Hermitian matrices

static int symm(LibraryHandle *handle, int side, int fill, int m, int n, const void *alpha,
                PLAIN(a), PLAIN(b), const void *beta, PLAIN(c)) {
  Routine routine = routine_begin(handle);
  routine_option(&routine, ROUTINE_SIDES, side);
  routine_option(&routine, ROUTINE_FILL_MODES, fill);
  routine_count(&routine, m);
  routine_count(&routine, n);
  routine_scalar(&routine, "alpha", alpha, routine.type);
  routine_matrix(&routine, "A", a, side ? n : m, side ? n : m, a_step);
  routine_matrix(&routine, "B", b, m, n, b_step);
  routine_scalar(&routine, "beta", beta, routine.type);
  routine_matrix(&routine, "C", c, m, n, c_step);
  return routine_submit(&routine);
}

static void add_scalar(Routine *routine, const char *name, const void *pointer, gboolean is_real) {
  if (is_real)
    routine_as_real(routine_scalar(routine, name, pointer, element_real_type(routine->type)));
  else
    routine_scalar(routine, name, pointer, routine->type);
}

// syrk and herk have no B. Some of the scalars of herk and her2k are real.
static int update_rank(LibraryHandle *handle, int fill, int operation, int n, int k,
                       const void *alpha, PLAIN(a), PLAIN(b), const void *beta, PLAIN(c)) {
  Routine routine = routine_begin(handle);
  gboolean is_hermitian = library_call_name()[1] == 'h',
           has_b = strstr(library_call_name(), "2k") != NULL;
  routine_option(&routine, ROUTINE_FILL_MODES, fill);
  routine_option(&routine,
                 is_hermitian                       ? "N C"
                 : element_is_complex(routine.type) ? "NT"
                                                    : "NTT",
                 operation);
  routine_count(&routine, n);
  routine_count(&routine, k);
  add_scalar(&routine, "alpha", alpha, is_hermitian && !has_b);
  routine_operand(&routine, "A", a, operation, n, k, a_step);
  if (has_b)
    routine_operand(&routine, "B", b, operation, n, k, b_step);
  add_scalar(&routine, "beta", beta, is_hermitian);
  routine_matrix(&routine, "C", c, n, n, c_step);
  return routine_submit(&routine);
}

static int syrk(LibraryHandle *handle, int fill, int operation, int n, int k, const void *alpha,
                PLAIN(a), const void *beta, PLAIN(c)) {
  return update_rank(handle, fill, operation, n, k, alpha, a, a_step, NULL, 0, beta, c, c_step);
}

// Triangular matrices

#define TRIANGULAR                                                                                 \
  LibraryHandle *handle, int side, int fill, int operation, int diagonal, int m, int n,            \
      const void *alpha, PLAIN(a), PLAIN(b)
#define TRIANGULAR_ARGUMENTS side, fill, operation, diagonal, m, n, alpha, a, a_step

static void add_triangular(Routine *routine, int side, int fill, int operation, int diagonal, int m,
                           int n, const void *alpha, PLAIN(a)) {
  routine_option(routine, ROUTINE_SIDES, side);
  routine_option(routine, ROUTINE_FILL_MODES, fill);
  routine_option(routine, ROUTINE_OPERATIONS, operation);
  routine_option(routine, ROUTINE_DIAGONALS, diagonal);
  routine_count(routine, m);
  routine_count(routine, n);
  routine_scalar(routine, "alpha", alpha, routine->type);
  routine_matrix(routine, "A", a, side ? n : m, side ? n : m, a_step);
}

static int trsm(TRIANGULAR) {
  Routine routine = routine_begin(handle);
  add_triangular(&routine, TRIANGULAR_ARGUMENTS);
  routine_matrix(&routine, "B", b, m, n, b_step);
  return routine_submit(&routine);
}

static int batched_trsm(TRIANGULAR, int batches) {
  Routine routine = routine_begin(handle);
  routine_use_pointers(&routine, batches);
  add_triangular(&routine, TRIANGULAR_ARGUMENTS);
  routine_matrix(&routine, "B", b, m, n, b_step);
  return routine_submit(&routine);
}

// BLAS's trmm works in place, so it is given a copy of B in C.
static void compute_trmm(const Routine *routine, void *arguments) {
  const struct {
    int *options[4], *m, *n;
    void *alpha, *a, *a_step, *c;
    int *c_step;
    void *b;
    int *b_step;
  } *x = arguments;
  routine_copy(routine, *x->m, *x->n, x->b, *x->b_step, x->c, *x->c_step);
  routine_invoke(routine, arguments);
}

static int trmm(TRIANGULAR, PLAIN(c)) {
  Routine routine = routine_begin(handle);
  routine.compute = compute_trmm;
  add_triangular(&routine, TRIANGULAR_ARGUMENTS);
  routine_matrix(&routine, "C", c, m, n, c_step);
  routine_matrix(&routine, "B", b, m, n, b_step);
  return routine_submit(&routine);
}

// Routines that BLAS lacks

typedef struct {
  const char *operation;
  const void *scalar, *elements;
  const int *step;
} Term;

static inline Number term_at(const Term *term, Number scalar, cudaDataType type, gsize row,
                             gsize column) {
  if (scalar == 0 || !term->elements)
    return 0;
  gsize at = *term->operation == 'N' ? row + column * *term->step : column + row * *term->step;
  Number element = element_load(term->elements, at, type);
  return scalar * (*term->operation == 'C' ? conj(element) : element);
}

// It goes tile by tile, since an operand may be transposed.
static void compute_geam(const Routine *routine, void *arguments) {
  enum { TILE = 32 };
  const struct {
    int *m, *n;
    Term terms[2];
    void *c;
    int *c_step;
  } *x = arguments;
  cudaDataType type = routine->type;
  Number alpha = element_load(x->terms[0].scalar, 0, type),
         beta = element_load(x->terms[1].scalar, 0, type);
  for (gsize top = 0; top < (gsize)*x->m; top += TILE)
    for (gsize column = 0; column < (gsize)*x->n; column++)
      for (gsize row = top; row < MIN(top + TILE, (gsize)*x->m); row++)
        element_store(x->c, row + column * *x->c_step, type,
                      term_at(&x->terms[0], alpha, type, row, column) +
                          term_at(&x->terms[1], beta, type, row, column));
}

// An operand whose scalar is 0 is not read, so it need not be valid.
static void add_term(Routine *routine, const char *name, int operation, const void *scalar, int m,
                     int n, PLAIN(a)) {
  routine_option(routine, ROUTINE_OPERATIONS, operation);
  LibraryScalar factor =
      routine_scalar(routine, *name == 'A' ? "alpha" : "beta", scalar, routine->type)->scalar;
  gboolean is_zero = !factor.place && factor.value == 0;
  routine_operand(routine, name, is_zero ? NULL : a, operation, m, n, a_step)->is_optional =
      is_zero || factor.place;
}

static int geam(LibraryHandle *handle, int a_operation, int b_operation, int m, int n,
                const void *alpha, PLAIN(a), const void *beta, PLAIN(b), PLAIN(c)) {
  Routine routine = routine_begin_as(handle, routine_named_type(), NULL);
  routine.compute = compute_geam;
  routine_require(&routine, (a != c || (!a_operation && a_step == c_step)) &&
                                (b != c || (!b_operation && b_step == c_step)));
  routine_count(&routine, m);
  routine_count(&routine, n);
  add_term(&routine, "A", a_operation, alpha, m, n, a, a_step);
  add_term(&routine, "B", b_operation, beta, m, n, b, b_step);
  routine_matrix(&routine, "C", c, m, n, c_step);
  return routine_submit(&routine);
}

static void compute_dgmm(const Routine *routine, void *arguments) {
  const struct {
    char *side;
    int *m, *n;
    void *a;
    int *a_step;
    void *x;
    int *x_step;
    void *c;
    int *c_step;
  } *x = arguments;
  gboolean is_left = *x->side == 'L';
  gint64 first = *x->x_step < 0 ? (gint64)(1 - (is_left ? *x->m : *x->n)) * *x->x_step : 0;
  for (gint64 column = 0; column < *x->n; column++)
    for (gint64 row = 0; row < *x->m; row++)
      element_store(
          x->c, row + column * *x->c_step, routine->type,
          element_load(x->a, row + column * *x->a_step, routine->type) *
              element_load(x->x, first + (is_left ? row : column) * *x->x_step, routine->type));
}

static int dgmm(LibraryHandle *handle, int side, int m, int n, PLAIN(a), PLAIN(x), PLAIN(c)) {
  Routine routine = routine_begin_as(handle, routine_named_type(), NULL);
  routine.compute = compute_dgmm;
  routine_option(&routine, ROUTINE_SIDES, side);
  routine_count(&routine, m);
  routine_count(&routine, n);
  routine_matrix(&routine, "A", a, m, n, a_step);
  routine_vector(&routine, "x", x, side ? n : m, x_step);
  routine_matrix(&routine, "C", c, m, n, c_step);
  return routine_submit(&routine);
}

#define ALL(name, function) LIBRARY_ALL_TYPES("cublas", name, function)
#define COMPLEXES(name, function) LIBRARY_COMPLEXES("cublas", name, function)
// cuBLASXt's sizes are size_t. Each takes a whole register or stack slot, so it can be read as int.
#define WITH_XT(TYPES, name, function)                                                             \
  TYPES("cublas", name "_v2", function), TYPES("cublasXt", name, function)

const RuntimeEntry blas_matrix_entries[] = {
    WITH_XT(LIBRARY_ALL_TYPES, "gemm", gemm),
    COMPLEXES("gemm3m", gemm),
    ALL("gemmBatched", batched_gemm),
    ALL("gemmStridedBatched", strided_gemm),
    {"cublasHgemm", gemm},
    {"cublasHgemmBatched", batched_gemm},
    {"cublasHgemmStridedBatched", strided_gemm},
    {"cublasSgemmEx", single_gemm_ex},
    {"cublasCgemmEx", single_gemm_ex},
    RUNTIME_ENTRY(cublasGemmEx),
    RUNTIME_ENTRY(cublasGemmBatchedEx),
    RUNTIME_ENTRY(cublasGemmStridedBatchedEx),
    WITH_XT(LIBRARY_ALL_TYPES, "symm", symm),
    WITH_XT(LIBRARY_COMPLEXES, "hemm", symm),
    WITH_XT(LIBRARY_ALL_TYPES, "syrk", syrk),
    WITH_XT(LIBRARY_COMPLEXES, "herk", syrk),
    WITH_XT(LIBRARY_ALL_TYPES, "syr2k", update_rank),
    WITH_XT(LIBRARY_COMPLEXES, "her2k", update_rank),
    WITH_XT(LIBRARY_ALL_TYPES, "trsm", trsm),
    ALL("trsmBatched", batched_trsm),
    WITH_XT(LIBRARY_ALL_TYPES, "trmm", trmm),
    ALL("geam", geam),
    ALL("dgmm", dgmm),
    {NULL},
};
