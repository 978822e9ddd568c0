// The arithmetic of NVIDIA's tensor cores, bit for bit. docs/tensor-cores.md describes the model,
// its sources, and the recordings that it is tested against.
#pragma once
#include "device/ptx/operations.h"
#include "device/simt/warp_call.h"

#include <stdbool.h>
#include <stddef.h>

// How products of floating-point types narrower than double are added.
typedef struct {
  int fraction_bits; // Each term is truncated to this many bits below the largest exponent.
  unsigned block;    // How many products are added to the running sum at once.
  // There is no instruction for the 8-bit type. Two f16 products, starting from 0, take alternate
  // pairs of elements. An ordinary addition then adds C.
  bool is_emulated;
} TensorCoreModel;

// One register of each lane.
typedef uint32_t TensorCoreRegister[32];

// The fragments of a product of any width, whose types are not doubles.
typedef struct {
  const TensorCoreRegister *a, *b, *c;
  TensorCoreRegister *d;    // It may be `c`, if the two have the same type.
  const uint32_t *metadata; // Read only for a sparse product.
  size_t across;            // Takes the place of PtxProduct.across.
} TensorCoreOperands;

// The model for mma and wmma on a GPU of this compute capability.
TensorCoreModel tensor_core_model(int capability, PtxProduct product);
TensorCoreModel tensor_core_warpgroup_model(PtxProduct product);
void tensor_core_multiply_operands(TensorCoreModel model, PtxProduct product,
                                   const TensorCoreOperands *operands);
// Replaces a warp's registers of A, B and C with those of D, as operations.h numbers them.
void tensor_core_multiply(TensorCoreModel model, PtxProduct product, SimtWarpRegisters *registers);

// Rows of A or columns of B, as floats. The steps are in elements.
enum { TENSOR_CORE_TILE = 64 };
typedef struct {
  const float *first;
  size_t line_step, element_step;
  size_t count; // At most TENSOR_CORE_TILE.
} TensorCoreLines;

// Sets each sum to what a chain of instructions with float accumulators gives for a row and a
// column. Their elements must be values of `type`, which is f16 or bf16.
void tensor_core_multiply_lines(TensorCoreModel model, PtxElement type, const TensorCoreLines *rows,
                                const TensorCoreLines *columns, size_t depth,
                                float sums[TENSOR_CORE_TILE][TENSOR_CORE_TILE]);
