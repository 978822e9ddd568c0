// The general matrix product that cuBLAS and cuBLASLt share. A GPU multiplies halves and bfloat16s
// on its tensor cores, and programs compare their own kernels with those bits. So such products use
// the model of the tensor cores, and all others use OpenBLAS.
#pragma once
#include "device/libraries/routine.h"

// Begins a routine for inputs of this type and this cublasComputeType_t.
Routine gemm_begin(const LibraryHandle *handle, cudaDataType inputs, int compute);
// Takes the arguments of BLAS's gemm, in an array of ROUTINE_MOST_ARGUMENTS.
void gemm_compute(const Routine *routine, void *arguments);
