// As in CUTLASS's convolutions, an iterator indexes both its own array and a parameter's, and a
// barrier depends on the parameter.
#include <cstdio>

struct Parameters {
  long steps[3];
  int rounds;
};

struct Iterator {
  const Parameters &parameters;
  int offsets[2], current;
  __device__ int next(int kind) {
    int offset = offsets[current] += parameters.steps[kind];
    current = !current;
    return offset;
  }
};

__global__ void walk(char first, Parameters parameters, int *out) {
  __shared__ int sums[64];
  sums[threadIdx.x] = first;
  Iterator iterator{parameters, {0, 100}};
  for (int round = 0; round < parameters.rounds; round++) {
    iterator.current = 0;
#pragma unroll
    for (int i = 0; i < 2; i++)
      sums[threadIdx.x] += iterator.next((threadIdx.x + round) % 3);
    __syncthreads();
  }
  __syncthreads();
  out[threadIdx.x] = sums[63 - threadIdx.x];
}

int main() {
  int *out;
  cudaMallocManaged(&out, 64 * sizeof(int));
  walk<<<1, 64>>>(1, {{1, 10, 1000}, 2}, out);
  cudaDeviceSynchronize();
  printf("%d %d %d\n", out[63], out[62], out[61]);
}
