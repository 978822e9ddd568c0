// cuBLASLt's matrix product, with its descriptors and epilogues. There is only one algorithm.
#include "device/libraries/compute_type.h"
#include "device/libraries/entries.h"
#include "device/libraries/gemm.h"

#include <math.h>

// The bits of cublasLtEpilogue_t.
enum {
  PLAIN = 1,
  RELU = 2,
  BIAS = 4,
  SUMS_D = 16,
  GELU = 32,
  DGELU = 64,
  AUXILIARY = 128,
  SUMS_A = 256,
  SUMS_B = 512
};
enum { SCALE_A, SCALE_B, SCALE_C, SCALE_D, SCALE_AUXILIARY, SCALES };
enum { ORDER_ROW = 1, DEFAULT_TYPE = -1 };

// A descriptor may be in the program's memory, so it must fit in its opaque type.

typedef struct {
  LibraryObject object;
  gint32 type, order;
  gint64 rows, columns, step, batch_step;
  gint32 batches, batch_mode;
} Layout;

typedef struct {
  LibraryObject object;
  gint32 compute, scale_type, pointer_mode, operations[3], epilogue, bias_type, auxiliary_type;
  gint32 scale_modes[SCALES], multiprocessors;
  gint8 is_fast;
  void *bias, *auxiliary, *scales[SCALES], *largest;
  gint64 bias_batch_step, auxiliary_step, auxiliary_batch_step;
} Product;

// Every preference only narrows the choice of an algorithm.
typedef struct {
  LibraryObject object;
  guint64 workspace_size, implementations;
  guint32 search_mode, reductions, alignments[4];
  float waves;
} Preference;
G_STATIC_ASSERT(sizeof(Layout) <= 64 && sizeof(Product) <= 256 && sizeof(Preference) <= 64);

typedef struct {
  int number;
  gsize offset, size; // A size of 0 ends a table.
} Attribute;
#define ATTRIBUTE(id, Type, field)                                                                 \
  {.number = id, .offset = offsetof(Type, field), .size = sizeof(((Type *)NULL)->field)}

static const Attribute layout_attributes[] = {
    ATTRIBUTE(0, Layout, type),
    ATTRIBUTE(1, Layout, order),
    ATTRIBUTE(2, Layout, rows),
    ATTRIBUTE(3, Layout, columns),
    ATTRIBUTE(4, Layout, step),
    ATTRIBUTE(5, Layout, batches),
    ATTRIBUTE(6, Layout, batch_step),
    ATTRIBUTE(8, Layout, batch_mode),
    {0},
};

static const Attribute product_attributes[] = {
    ATTRIBUTE(0, Product, compute),
    ATTRIBUTE(1, Product, scale_type),
    ATTRIBUTE(2, Product, pointer_mode),
    ATTRIBUTE(3, Product, operations[0]),
    ATTRIBUTE(4, Product, operations[1]),
    ATTRIBUTE(5, Product, operations[2]),
    ATTRIBUTE(7, Product, epilogue),
    ATTRIBUTE(8, Product, bias),
    ATTRIBUTE(10, Product, bias_batch_step),
    ATTRIBUTE(11, Product, auxiliary),
    ATTRIBUTE(12, Product, auxiliary_step),
    ATTRIBUTE(13, Product, auxiliary_batch_step),
    ATTRIBUTE(15, Product, multiprocessors),
    ATTRIBUTE(17, Product, scales[SCALE_A]),
    ATTRIBUTE(18, Product, scales[SCALE_B]),
    ATTRIBUTE(19, Product, scales[SCALE_C]),
    ATTRIBUTE(20, Product, scales[SCALE_D]),
    ATTRIBUTE(21, Product, largest),
    ATTRIBUTE(22, Product, auxiliary_type),
    ATTRIBUTE(23, Product, scales[SCALE_AUXILIARY]),
    ATTRIBUTE(25, Product, is_fast),
    ATTRIBUTE(26, Product, bias_type),
    ATTRIBUTE(31, Product, scale_modes[SCALE_A]),
    ATTRIBUTE(32, Product, scale_modes[SCALE_B]),
    ATTRIBUTE(33, Product, scale_modes[SCALE_C]),
    ATTRIBUTE(34, Product, scale_modes[SCALE_D]),
    {0},
};

static const Attribute preference_attributes[] = {
    ATTRIBUTE(0, Preference, search_mode),      ATTRIBUTE(1, Preference, workspace_size),
    ATTRIBUTE(3, Preference, reductions),       ATTRIBUTE(5, Preference, alignments[0]),
    ATTRIBUTE(6, Preference, alignments[1]),    ATTRIBUTE(7, Preference, alignments[2]),
    ATTRIBUTE(8, Preference, alignments[3]),    ATTRIBUTE(9, Preference, waves),
    ATTRIBUTE(12, Preference, implementations), {0},
};

static gboolean is_a(const LibraryKind *kind, const void *descriptor) {
  return descriptor && ((const LibraryObject *)descriptor)->kind == kind;
}

static int find_attribute(const Attribute **table, int number) {
  while ((*table)->size && (*table)->number != number)
    (*table)++;
  return (*table)->size ? 0 : LIBRARY_REFUSE("the attribute %d", number);
}

static int set_attribute(const Attribute *table, void *descriptor, int number, const void *value,
                         size_t size) {
  LIBRARY_TRY(find_attribute(&table, number));
  LIBRARY_REQUIRE(value && size == table->size);
  memcpy((char *)descriptor + table->offset, value, size);
  return 0;
}

static int get_attribute(const Attribute *table, const void *descriptor, int number, void *value,
                         size_t size, size_t *written) {
  LIBRARY_TRY(find_attribute(&table, number));
  LIBRARY_REQUIRE(size ? value && size == table->size : written != NULL);
  if (size)
    memcpy(value, (const char *)descriptor + table->offset, size);
  if (written)
    *written = table->size;
  return 0;
}

#define DESCRIPTOR(name, Type)                                                                     \
  static const LibraryKind name##_kind = {.size = sizeof(Type)};                                   \
  static int set_##name(Type *descriptor, int number, const void *value, size_t size) {            \
    LIBRARY_REQUIRE(is_a(&name##_kind, descriptor));                                               \
    return set_attribute(name##_attributes, descriptor, number, value, size);                      \
  }                                                                                                \
  static int get_##name(Type *descriptor, int number, void *value, size_t size, size_t *written) { \
    LIBRARY_REQUIRE(is_a(&name##_kind, descriptor));                                               \
    return get_attribute(name##_attributes, descriptor, number, value, size, written);             \
  }                                                                                                \
  static int destroy_##name(Type *descriptor) {                                                    \
    return descriptor ? library_destroy(&name##_kind, descriptor) : 0;                             \
  }
DESCRIPTOR(layout, Layout)
DESCRIPTOR(product, Product)
DESCRIPTOR(preference, Preference)

static int init_layout(Layout *layout, size_t size, cudaDataType type, gint64 rows, gint64 columns,
                       gint64 step) {
  LIBRARY_REQUIRE(layout && size >= sizeof *layout);
  *layout = (Layout){.object.kind = &layout_kind,
                     .type = (gint32)type,
                     .rows = rows,
                     .columns = columns,
                     .step = step,
                     .batches = 1};
  return 0;
}

static int create_layout(Layout **layout, cudaDataType type, gint64 rows, gint64 columns,
                         gint64 step) {
  LIBRARY_REQUIRE(layout);
  *layout = library_create(&layout_kind, NULL);
  return init_layout(*layout, sizeof **layout, type, rows, columns, step);
}

static int init_product(Product *product, size_t size, int compute, cudaDataType scale_type) {
  LIBRARY_REQUIRE(product && size >= sizeof *product);
  *product = (Product){.object.kind = &product_kind,
                       .compute = compute,
                       .scale_type = (gint32)scale_type,
                       .epilogue = PLAIN,
                       .bias_type = DEFAULT_TYPE,
                       .auxiliary_type = DEFAULT_TYPE};
  return 0;
}

static int create_product(Product **product, int compute, cudaDataType scale_type) {
  LIBRARY_REQUIRE(product);
  *product = library_create(&product_kind, NULL);
  return init_product(*product, sizeof **product, compute, scale_type);
}

static int init_preference(Preference *preference, size_t size) {
  LIBRARY_REQUIRE(preference && size >= sizeof *preference);
  *preference = (Preference){.object.kind = &preference_kind};
  return 0;
}

static int create_preference(Preference **preference) {
  LIBRARY_REQUIRE(preference);
  *preference = library_create(&preference_kind, NULL);
  return 0;
}

// The product

// A matrix after its operation: 'N' if it is in column-major order, and otherwise 'T' or 'C'.
typedef struct {
  char *operation;
  void *elements;
  int *step;
} Operand;

typedef struct {
  int *m, *n, *k, *epilogue;
  void *alpha, *beta;
  Operand a, b, c, d;
  void *bias, *auxiliary;
  int *auxiliary_step;
  void *scales[SCALES], *largest;
} Arguments;

static gsize index_in(const Operand *operand, gsize row, gsize column) {
  return *operand->operation == 'N' ? row + column * *operand->step : column + row * *operand->step;
}

// cuBLASLt uses the approximation with tanh.
static double gelu(double x, gboolean is_derivative) {
  const double factor = sqrt(2 / G_PI), cubic = 0.044715;
  double t = tanh(factor * (x + cubic * x * x * x));
  return is_derivative ? (1 + t + x * (1 - t * t) * factor * (1 + 3 * cubic * x * x)) / 2
                       : x * (1 + t) / 2;
}

static Number activate(const Arguments *x, cudaDataType type, Number value, gsize row, gsize column,
                       double auxiliary_scale) {
  int epilogue = *x->epilogue;
  gsize at = row + column * *x->auxiliary_step;
  if (epilogue & BIAS)
    value += element_load(x->bias, row, type);
  if (epilogue & DGELU)
    return value * gelu(creal(element_load(x->auxiliary, at, type)) * auxiliary_scale, TRUE);
  if (epilogue & AUXILIARY)
    element_store(x->auxiliary, at, type, value * auxiliary_scale);
  return epilogue & RELU   ? fmax(creal(value), 0)
         : epilogue & GELU ? gelu(creal(value), FALSE)
                           : value;
}

// Stores the gradient of the bias: the sum of each row of a matrix, or of each column.
static void sum_lines(const Arguments *x, cudaDataType type, const Operand *matrix, int lines,
                      int length, gboolean is_by_row) {
  for (int line = 0; line < lines; line++) {
    Number sum = 0;
    for (int i = 0; i < length; i++)
      sum += element_load(matrix->elements,
                          is_by_row ? index_in(matrix, line, i) : index_in(matrix, i, line), type);
    element_store(x->bias, line, type, sum);
  }
}

static void compute_product(const Routine *routine, void *arguments) {
  const Arguments *x = arguments;
  cudaDataType type = routine->type;
  int step = MAX(*x->m, 1);
  Number one = 0, zero = 0;
  element_store(&one, 0, type, 1);
  g_autofree void *sums = g_malloc0_n((gsize)step * *x->n + 1, element_size(type));
  gemm_compute(routine, (void *[ROUTINE_MOST_ARGUMENTS]){
                            x->a.operation, x->b.operation, x->m, x->n, x->k, &one, x->a.elements,
                            x->a.step, x->b.elements, x->b.step, &zero, sums, &step});
  double scales[SCALES], largest = 0;
  for (int i = 0; i < SCALES; i++)
    scales[i] = x->scales[i] ? *(float *)x->scales[i] : 1;
  Number alpha = element_load(x->alpha, 0, type) * scales[SCALE_A] * scales[SCALE_B];
  Number beta = x->c.elements ? element_load(x->beta, 0, type) * scales[SCALE_C] : 0;
  for (gsize column = 0; column < (gsize)*x->n; column++)
    for (gsize row = 0; row < (gsize)*x->m; row++) {
      Number value = alpha * element_load(sums, row + column * step, type);
      if (beta != 0)
        value += beta * element_load(x->c.elements, index_in(&x->c, row, column), type);
      value = activate(x, type, value, row, column, scales[SCALE_AUXILIARY]);
      largest = MAX(largest, fabs(creal(value)));
      element_store(x->d.elements, index_in(&x->d, row, column), type, value * scales[SCALE_D]);
    }
  if (x->largest)
    *(float *)x->largest = (float)largest;
  if (*x->epilogue & SUMS_D)
    sum_lines(x, type, &x->d, *x->m, *x->n, TRUE);
  else if (*x->epilogue & SUMS_A)
    sum_lines(x, type, &x->a, *x->m, *x->k, TRUE);
  else if (*x->epilogue & SUMS_B)
    sum_lines(x, type, &x->b, *x->n, *x->k, FALSE);
}

static gboolean is_supported_epilogue(int epilogue) {
  static const int supported[] = {PLAIN,
                                  RELU,
                                  BIAS,
                                  RELU | BIAS,
                                  GELU,
                                  GELU | BIAS,
                                  GELU | AUXILIARY,
                                  GELU | AUXILIARY | BIAS,
                                  DGELU | AUXILIARY,
                                  DGELU | AUXILIARY | SUMS_D,
                                  SUMS_A,
                                  SUMS_B};
  for (gsize i = 0; i < G_N_ELEMENTS(supported); i++)
    if (epilogue == supported[i])
      return TRUE;
  return FALSE;
}

// `layouts` are those of A, B, C and D.
static int check_product(LibraryHandle *handle, const Product *product,
                         const Layout *const layouts[4]) {
  LIBRARY_TRY(library_check_handle(handle));
  LIBRARY_REQUIRE(is_a(&product_kind, product) && is_compute_type(product->compute));
  for (int i = 0; i < 4; i++) {
    const Layout *layout = layouts[i];
    LIBRARY_REQUIRE(is_a(&layout_kind, layout) && layout->batches == layouts[0]->batches);
    if (layout->order < 0 || layout->order > ORDER_ROW)
      return LIBRARY_REFUSE("the cublasLtOrder_t %d", layout->order);
    if (product->scale_modes[i])
      return LIBRARY_REFUSE("scales for blocks or rows of a matrix");
    if (i < 3 && product->operations[i] == 2 && layout->order == ORDER_ROW &&
        element_is_complex(layout->type))
      return LIBRARY_REFUSE("conjugating a matrix in row-major order");
  }
  if (product->pointer_mode < 0 || product->pointer_mode > 1)
    return LIBRARY_REFUSE("a vector for alpha");
  if (!is_supported_epilogue(product->epilogue))
    return LIBRARY_REFUSE("the cublasLtEpilogue_t %d", product->epilogue);
  LIBRARY_REQUIRE(!product->operations[2]);
  return 0;
}

static RoutineArgument *add_operand(Routine *routine, const char *name, const void *elements,
                                    const Layout *layout, int operation, gint64 rows,
                                    gint64 columns) {
  routine_require(routine, layout->rows == (operation ? columns : rows) &&
                               layout->columns == (operation ? rows : columns));
  routine_require(routine, operation >= 0 && operation <= 2);
  if (layout->order == ORDER_ROW)
    operation = !operation;
  routine_option(routine, ROUTINE_OPERATIONS, operation);
  RoutineArgument *matrix =
      routine_operand(routine, name, elements, operation, rows, columns, layout->step);
  matrix->batch_step = layout->batch_step;
  matrix->is_indirect = layout->batch_mode;
  return routine_stored_as(matrix, layout->type, *name == 'D');
}

static void add_float(Routine *routine, const char *name, const void *pointer) {
  RoutineArgument *argument = routine_array(routine, name, pointer, 1);
  argument->type = argument->routine_type = CUDA_R_32F;
  argument->batch_step = 0;
  argument->is_optional = TRUE;
}

// The bias and the auxiliary matrix have the type of D, unless that is an 8-bit type.
static void add_epilogue(Routine *routine, const Product *product, const Layout *c,
                         const Layout *d) {
  int epilogue = product->epilogue;
  gboolean sums = epilogue & (SUMS_A | SUMS_B | SUMS_D), has_auxiliary = epilogue & AUXILIARY;
  int usual_type = d->type == CUDA_R_8I || d->type == CUDA_R_32I ? product->scale_type
                   : element_size(d->type) > 1                   ? d->type
                   : c->type == CUDA_R_16F                       ? CUDA_R_16F
                                                                 : CUDA_R_16BF;
  gint64 length = epilogue & SUMS_B ? d->columns : sums || epilogue & BIAS ? d->rows : 0;
  RoutineArgument *bias = routine_array(routine, "the bias", product->bias, length);
  routine_stored_as(bias, product->bias_type == DEFAULT_TYPE ? usual_type : product->bias_type,
                    sums);
  bias->batch_step = product->bias_batch_step;
  RoutineArgument *auxiliary = routine_matrix(routine, "the auxiliary matrix", product->auxiliary,
                                              has_auxiliary ? d->rows : 0, d->columns,
                                              has_auxiliary ? product->auxiliary_step : 1);
  routine_stored_as(auxiliary,
                    product->auxiliary_type == DEFAULT_TYPE ? usual_type : product->auxiliary_type,
                    epilogue & GELU);
  auxiliary->batch_step = product->auxiliary_batch_step;
  for (int i = 0; i < SCALES; i++)
    add_float(routine, "a scale", product->scales[i]);
  add_float(routine, "the maximum of D", product->largest);
}

static int cublasLtMatmul(LibraryHandle *handle, const Product *product, const void *alpha,
                          const void *a, const Layout *a_layout, const void *b,
                          const Layout *b_layout, const void *beta, const void *c,
                          const Layout *c_layout, void *d, const Layout *d_layout,
                          G_GNUC_UNUSED const void *algorithm, G_GNUC_UNUSED void *workspace,
                          G_GNUC_UNUSED size_t workspace_size, CUstream stream) {
  LIBRARY_TRY(
      check_product(handle, product, (const Layout *[]){a_layout, b_layout, c_layout, d_layout}));
  Routine routine = gemm_begin(handle, a_layout->type, product->compute);
  routine.handle.stream = stream;
  routine.handle.has_device_scalars = product->pointer_mode;
  routine.compute = compute_product;
  routine.batches = d_layout->batches;
  gint64 m = d_layout->rows, n = d_layout->columns,
         k = product->operations[0] ? a_layout->rows : a_layout->columns;
  routine_count(&routine, m);
  routine_count(&routine, n);
  routine_count(&routine, k);
  routine_integer(&routine, product->epilogue);
  routine_scalar(&routine, "alpha", alpha, product->scale_type);
  LibraryScalar factor = routine_scalar(&routine, "beta", beta, product->scale_type)->scalar;
  gboolean is_zero = !factor.place && factor.value == 0;
  add_operand(&routine, "A", a, a_layout, product->operations[0], m, k);
  add_operand(&routine, "B", b, b_layout, product->operations[1], k, n);
  add_operand(&routine, "C", is_zero ? NULL : c, c_layout, 0, m, n)->is_optional =
      is_zero || factor.place;
  add_operand(&routine, "D", d, d_layout, 0, m, n);
  add_epilogue(&routine, product, c_layout, d_layout);
  return routine_submit(&routine);
}

// cublasLtMatmulHeuristicResult_t
typedef struct {
  guint64 algorithm[8];
  size_t workspace_size;
  int status;
  float waves;
  int reserved[4];
} Choice;

static int cublasLtMatmulAlgoGetHeuristic(LibraryHandle *handle, const Product *product,
                                          const Layout *a, const Layout *b, const Layout *c,
                                          const Layout *d, const Preference *preference, int wanted,
                                          Choice *choices, int *count) {
  LIBRARY_TRY(check_product(handle, product, (const Layout *[]){a, b, c, d}));
  LIBRARY_REQUIRE(is_a(&preference_kind, preference) && wanted > 0 && choices && count);
  choices[0] = (Choice){.waves = 1};
  *count = 1;
  return 0;
}

#define DESCRIPTOR_ENTRIES(Name, name)                                                             \
  {"cublasLt" Name "Create", create_##name}, {"cublasLt" Name "Init_internal", init_##name},       \
      {"cublasLt" Name "Destroy", destroy_##name}, {"cublasLt" Name "SetAttribute", set_##name}, { \
    "cublasLt" Name "GetAttribute", get_##name                                                     \
  }

const RuntimeEntry blas_lt_entries[] = {
    DESCRIPTOR_ENTRIES("MatrixLayout", layout),
    DESCRIPTOR_ENTRIES("MatmulDesc", product),
    DESCRIPTOR_ENTRIES("MatmulPreference", preference),
    RUNTIME_ENTRY(cublasLtMatmulAlgoGetHeuristic),
    RUNTIME_ENTRY(cublasLtMatmul),
    {NULL},
};
