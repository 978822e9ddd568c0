// Chooses the arithmetic of a product, and shares one on tensor cores among threads.
#include "device/libraries/gemm.h"

#include "device/cpu/context.h"
#include "device/cpu/helpers/tensor_core.h"
#include "device/cpu/pool.h"
#include "device/libraries/compute_type.h"
#include "device/target/arch.h"

#include <math.h>
#include <stdatomic.h>

enum { FIRST_WITH_HALVES = 70, FIRST_WITH_BFLOAT16S = 80 };
// A thread computes a square tile of C at a time, and is worth starting for this many products.
enum { TILE = TENSOR_CORE_TILE, PRODUCTS_FOR_THREAD = 1 << 22 };

typedef struct {
  char *a_operation, *b_operation;
  int *m, *n, *k;
  float *alpha, *a;
  int *a_step;
  float *b;
  int *b_step;
  float *beta, *c;
  int *c_step;
} Arguments;

typedef struct {
  const Routine *routine;
  const Arguments *x;
  gsize down, tiles;
  atomic_size_t next;
} Work;

Routine gemm_begin(const LibraryHandle *handle, cudaDataType inputs, int compute) {
  Routine routine =
      routine_begin_as(handle, compute_working_type(compute_scalar_type(compute, inputs)), "gemm");
  routine.compute = gemm_compute;
  const Device *device = runtime_current()->device;
  int capability = arch_find(device_arch(device), NULL)->number;
  gboolean has_type = inputs == CUDA_R_16F
                          ? capability >= FIRST_WITH_HALVES
                          : inputs == CUDA_R_16BF && capability >= FIRST_WITH_BFLOAT16S;
  if (has_type && routine.type == CUDA_R_32F && compute != COMPUTE_16F_PEDANTIC &&
      compute != COMPUTE_32F_PEDANTIC)
    routine.tensor_cores = (RoutineTensorCores){.capability = capability,
                                                .has_halves = inputs == CUDA_R_16F,
                                                .threads = device_cpu(device)->threads};
  return routine;
}

static TensorCoreLines lines_from(const float *matrix, gsize step, gboolean are_rows, gsize first,
                                  gsize end) {
  return (TensorCoreLines){.first = matrix + first * (are_rows ? 1 : step),
                           .line_step = are_rows ? 1 : step,
                           .element_step = are_rows ? step : 1,
                           .count = MIN(end - first, TILE)};
}

// As in BLAS, a term whose scalar is 0 is left out, even if its matrices hold NaNs.
static void compute_tile(const Work *work, gsize top, gsize left) {
  const Arguments *x = work->x;
  const RoutineTensorCores *cores = &work->routine->tensor_cores;
  PtxElement type = cores->has_halves ? PTX_ELEMENT_F16 : PTX_ELEMENT_BF16;
  TensorCoreLines rows = lines_from(x->a, *x->a_step, *x->a_operation == 'N', top, *x->m);
  TensorCoreLines columns = lines_from(x->b, *x->b_step, *x->b_operation != 'N', left, *x->n);
  float sums[TILE][TILE];
  tensor_core_multiply_lines(tensor_core_model(cores->capability, (PtxProduct){.a = type}), type,
                             &rows, &columns, *x->alpha != 0 ? *x->k : 0, sums);
  for (gsize column = 0; column < columns.count; column++) {
    float *c = x->c + top + (left + column) * *x->c_step;
    for (gsize row = 0; row < rows.count; row++)
      c[row] = *x->beta != 0 ? fmaf(*x->alpha, sums[row][column], *x->beta * c[row])
                             : *x->alpha * sums[row][column];
  }
}

static void *compute_tiles(void *data) {
  Work *work = data;
  for (gsize tile = 0; (tile = work->next++) < work->tiles;)
    compute_tile(work, tile % work->down * TILE, tile / work->down * TILE);
  return NULL;
}

void gemm_compute(const Routine *routine, void *arguments) {
  if (!routine->tensor_cores.capability) {
    routine_invoke(routine, arguments);
    return;
  }
  const Arguments *x = arguments;
  Work work = {.routine = routine, .x = x, .down = ((gsize)*x->m + TILE - 1) / TILE};
  work.tiles = work.down * (((gsize)*x->n + TILE - 1) / TILE);
  double worth = (double)*x->m * *x->n * *x->k / PRODUCTS_FOR_THREAD;
  gsize count = MIN(routine->tensor_cores.threads, work.tiles);
  g_autoptr(GPtrArray) threads = g_ptr_array_new();
  for (GThread *thread = NULL; threads->len + 1 < count && threads->len + 1 < worth &&
                               (thread = cpu_start_thread(compute_tiles, &work));)
    g_ptr_array_add(threads, thread);
  compute_tiles(&work);
  for (guint i = 0; i < threads->len; i++)
    g_thread_join(threads->pdata[i]);
}
