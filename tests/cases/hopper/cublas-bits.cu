// needs: toolkit
// needs: cpu
// args: --arch sm_90
// A product of halves or bfloat16s has the bits of a chain of mma instructions, in every layout.
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#include <random>

using namespace nvcuda;
enum { M = 80, N = 16, K = 80, USED_M = M - 3, USED_N = N - 5, USED_K = K - 7 };

template <class T, class Order> __global__ void multiply(const T *a, const T *b, float *c) {
  constexpr bool is_transposed = std::is_same_v<Order, wmma::row_major>;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, T, Order> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, T, Order> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0);
  for (int row = 16 * blockIdx.x, k = 0; k < K; k += 16) {
    wmma::load_matrix_sync(left, a + (is_transposed ? row * K + k : row + k * K), K);
    wmma::load_matrix_sync(right, b + (is_transposed ? k * K : k), K);
    wmma::mma_sync(sums, left, right, sums);
  }
  wmma::store_matrix_sync(c + 16 * blockIdx.x, sums, M, wmma::mem_col_major);
}

template <class T, class Order> void compare(cublasHandle_t handle, cudaDataType type, cublasOperation_t operation) {
  T *a;
  float *c;
  cudaMallocManaged(&a, K * K * sizeof(T));
  cudaMallocManaged(&c, 2 * M * N * sizeof(float));
  std::minstd_rand random;
  for (int i = 0; i < K * K; i++)
    a[i] = i / K < USED_K && i % K < USED_K ? std::normal_distribution<float>()(random) : 0;
  multiply<T, Order><<<M / 16, 32>>>(a, a, c);
  for (auto compute : {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC}) {
    float one = 1, zero = 0;
    cublasGemmEx(handle, operation, operation, USED_M, USED_N, USED_K, &one, a, type, K, a, type, K, &zero, c + M * N, CUDA_R_32F, M, compute, CUBLAS_GEMM_DEFAULT);
    cudaDeviceSynchronize();
    bool is_same = true;
    for (int i = 0; i < M * USED_N; i++)
      is_same &= i % M >= USED_M || c[i] == c[M * N + i];
    puts(is_same ? "same" : "other bits");
  }
}

int main() {
  cublasHandle_t handle;
  cublasCreate(&handle);
  compare<half, wmma::col_major>(handle, CUDA_R_16F, CUBLAS_OP_N);
  compare<nv_bfloat16, wmma::row_major>(handle, CUDA_R_16BF, CUBLAS_OP_T);
}
