// Times a TMA and wgmma product of 1024 x 1024 matrices, and cuBLAS's SGEMM of the same size. On the
// CPU device that is OpenBLAS's. It also times cuBLAS's product of bfloat16s. Needs --arch sm_90a.
#include "../../tests/cases/hopper/hopper.h"

#include <algorithm>
#include <ctime>
#include <cublas_v2.h>

enum { N = 1024, TILE = 128, DEPTH = 64, STAGES = 3, SWIZZLE = 3 };

struct Stages {
  alignas(1024) uint16_t left[STAGES][TILE * DEPTH], right[STAGES][TILE * DEPTH];
  Barrier full[STAGES], empty[STAGES];
};

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define TEN(tens) "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
INLINE void multiply(float (&d)[64], uint64_t a, uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
               : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48) : "l"(a), "l"(b) : "memory");
}

// Two warpgroups multiply, and a ninth warp loads.
__global__ void __launch_bounds__(288) gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float *c) {
  extern __shared__ Stages dynamic[];
  Stages &stages = dynamic[0];
  if (threadIdx.x < STAGES) {
    stages.full[threadIdx.x].init(1);
    stages.empty[threadIdx.x].init(2);
  }
  fence_proxy();
  __syncthreads();
  if (threadIdx.x >= 256) {
    for (int i = 0; threadIdx.x == 256 && i < N / DEPTH; i++) {
      int stage = i % STAGES;
      stages.empty[stage].wait((i / STAGES + 1) % 2);
      stages.full[stage].expect(2 * sizeof stages.left[0]);
      load_box(stages.left[stage], a, i * DEPTH, blockIdx.y * TILE, stages.full[stage]);
      load_box(stages.right[stage], b, i * DEPTH, blockIdx.x * TILE, stages.full[stage]);
    }
    return;
  }
  int top = threadIdx.x / 128 * 64;
  float d[64] = {};
  for (int i = 0; i < N / DEPTH; i++) {
    int stage = i % STAGES;
    stages.full[stage].wait(i / STAGES % 2);
    begin_products();
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16)
      multiply(d, describe(stages.left[stage] + top * DEPTH + k, 16, 1024, SWIZZLE), describe(stages.right[stage] + k, 16, 1024, SWIZZLE));
    commit_products();
    wait_for_products<0>();
    if (threadIdx.x % 128 == 0)
      stages.empty[stage].arrive();
  }
#pragma unroll
  for (int i = 0; i < 64; i++)
    c[(blockIdx.y * TILE + top + row_of(i)) * N + blockIdx.x * TILE + column_of(i)] = d[i];
}

// The least CPU time of five runs, in milliseconds.
template <class Work> double measure(Work work) {
  double least = 1e9;
  for (int i = 0; i < 5; i++) {
    clock_t start = clock();
    work();
    if (cudaDeviceSynchronize())
      exit(1);
    least = std::min(least, (clock() - start) * 1e3 / CLOCKS_PER_SEC);
  }
  return least;
}

int main() {
  Matrix<uint16_t> narrow(N, N);
  Matrix<float> wide(N, N), product(N, N), expected(N, N);
  for (int i = 0; i < N * N; i++) {
    narrow.data[i] = bfloat(i * 37 % 101 / 50.f - 1);
    wide.data[i] = __builtin_bit_cast(float, narrow.data[i] << 16);
  }
  CUtensorMap map = narrow.map(CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, TILE, DEPTH, SWIZZLE);
  cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Stages));
  double own = measure([&] { gemm<<<dim3(N / TILE, N / TILE), 288, sizeof(Stages)>>>(map, map, product.data); });
  cublasHandle_t handle;
  cublasCreate(&handle);
  float one = 1, zero = 0;
  double library = measure([&] {
    cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, N, N, N, &one, narrow.data, CUDA_R_16BF, N, narrow.data, CUDA_R_16BF, N, &zero, expected.data, CUDA_R_32F, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });
  double base = measure([&] { cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, N, N, N, &one, wide.data, N, wide.data, N, &zero, expected.data, N); });
  cublasDestroy(handle);
  printf("wgmma %.0f ms, SGEMM %.1f ms: %.1fx. cuBLAS with bfloat16s %.0f ms\n", own, base, own / base, library);
  return !tandem::compare(product.data, expected.data, N * N, 1e-3);
}
