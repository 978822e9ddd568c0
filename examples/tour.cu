// A tour of Tandem. Each line that starts "// %%" begins a cell; the same text works at the prompt.
#include <numeric>
#include <vector>

// %% Declarations, statements and launches mix freely.
__global__ void hello() { printf("hello from thread %d\n", threadIdx.x); }
hello<<<1, 3>>>();

// %% A final expression with no semicolon prints its type and value.
std::vector<float> values(8);
std::iota(values.begin(), values.end(), 1.0f);
values

// %% Later cells use what earlier cells defined, in host and device code.
__device__ float shape(float x) { return x * x; }

// %%
__global__ void total(const float *in, int count, float *out) {
  float sum = threadIdx.x < count ? shape(in[threadIdx.x]) : 0;
  for (int step = 16; step > 0; step /= 2)
    sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x == 0)
    *out = sum;
}

float run_total() {
  float *in, *out, result;
  cudaMalloc(&in, values.size() * sizeof(float));
  cudaMalloc(&out, sizeof(float));
  cudaMemcpy(in, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  total<<<1, 32>>>(in, values.size(), out);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
  return result;
}
run_total()

// %% Redefine a function, and earlier code uses the new definition.
__device__ float shape(float x) { return x * x * x; }
run_total()

// %% Undo the last cell, which brings back the earlier definition.
%undo
run_total()

// %% Lambdas and managed memory work as they do with nvcc.
template <class Body> __global__ void each(Body body) { body(threadIdx.x); }
__managed__ int squares[6];
each<<<1, 6>>>([] __device__(int i) { squares[i] = i * i; });
cudaDeviceSynchronize();
squares

// %% Destructors run at the end, while the device still works.
struct AtExit {
  ~AtExit() { hello<<<1, 1>>>(); }
} at_exit;
