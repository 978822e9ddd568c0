// needs: toolkit
// CUB's selection passes its iterators through many small functions. Their variables must stay
// static when those are inlined, or the wide engine refuses the kernel.
#include <cub/device/device_select.cuh>

#include <cstdio>

struct IsOdd {
  __device__ bool operator()(int value) const { return value & 1; }
};

int main() {
  const int count = 5000;
  int *values = nullptr;
  cudaMallocManaged(&values, (2 * count + 1) * sizeof *values);
  int *kept = values + count, *kept_count = kept + count;
  for (int i = 0; i < count; i++)
    values[i] = i;
  size_t size = 0;
  void *scratch = nullptr;
  cub::DeviceSelect::If(scratch, size, values, kept, kept_count, count, IsOdd{});
  cudaMalloc(&scratch, size);
  cub::DeviceSelect::If(scratch, size, values, kept, kept_count, count, IsOdd{});
  cudaDeviceSynchronize();
  printf("%d from %d to %d\n", *kept_count, kept[0], kept[count / 2 - 1]);
  cudaFree(scratch);
  cudaFree(values);
}
