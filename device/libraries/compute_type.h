// cublasComputeType_t, which cuBLAS and cuBLASLt share. The variants of a type differ only in how
// much precision they allow cuBLAS to give up, so they have the same scalars.
#pragma once
#include "device/libraries/elements.h"

enum {
  COMPUTE_16F = 64,
  COMPUTE_16F_PEDANTIC = 65,
  COMPUTE_32F = 68,
  COMPUTE_32F_PEDANTIC = 69,
  COMPUTE_64F = 70,
  COMPUTE_64F_PEDANTIC = 71,
  COMPUTE_32I = 72,
  COMPUTE_32I_PEDANTIC = 73,
  COMPUTE_UNUSED = 76,
  COMPUTE_64F_EMULATED = 79,
};

static inline gboolean is_compute_type(int compute) {
  return compute == COMPUTE_16F || compute == COMPUTE_16F_PEDANTIC ||
         (compute >= COMPUTE_32F && compute <= COMPUTE_64F_EMULATED && compute != COMPUTE_UNUSED);
}

// The type of alpha and beta, for a product of such inputs.
static inline cudaDataType compute_scalar_type(int compute, cudaDataType inputs) {
  if (compute == COMPUTE_16F || compute == COMPUTE_16F_PEDANTIC)
    return CUDA_R_16F;
  if (compute == COMPUTE_32I || compute == COMPUTE_32I_PEDANTIC)
    return CUDA_R_32I;
  if (compute == COMPUTE_64F || compute == COMPUTE_64F_PEDANTIC || compute == COMPUTE_64F_EMULATED)
    return element_is_complex(inputs) ? CUDA_C_64F : CUDA_R_64F;
  return element_is_complex(inputs) ? CUDA_C_32F : CUDA_R_32F;
}

// The type in which OpenBLAS computes the product. A double holds any sum of 32-bit integers.
static inline cudaDataType compute_working_type(cudaDataType scalars) {
  return scalars == CUDA_R_16F ? CUDA_R_32F : scalars == CUDA_R_32I ? CUDA_R_64F : scalars;
}
