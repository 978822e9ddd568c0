// The launches return before their kernels are built, and the blocks of the first wait for each other.
#include "support.cuh"
const int BLOCKS = 400, N = BLOCKS * 256;
template <int STEP> __global__ void advance(int *values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = values[i] * 3 + STEP;
}
__global__ void in_turn(int *values, volatile int *turn) {
  if (threadIdx.x == 0) {
    while (*turn != blockIdx.x)
      ;
    *turn = blockIdx.x + 1;
  }
  __syncthreads();
  values[blockIdx.x * blockDim.x + threadIdx.x] += 10;
}
int main() {
  int *values = zeros<int>(N), *turn = zeros<int>();
  in_turn<<<BLOCKS, 256>>>(values, turn);
  advance<1><<<BLOCKS, 256>>>(values);
  advance<2><<<BLOCKS, 256>>>(values);
  advance<3><<<BLOCKS, 256>>>(values);
  compare("values", values, N, [](int) { return 288; });
}
