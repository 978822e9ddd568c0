#include "planted.h"
// %%
__global__ void stale(int *old) {
  old[threadIdx.x] = 1; // error: use after free: write of 4 bytes in global memory
}
int *first, *second;
cudaMalloc(&first, 128); // note: allocated here
cudaFree(first); // note: freed here
cudaMalloc(&second, 128);
stale<<<1, 32>>>(CHOOSE(first, second));
cudaFree(second);
// %%
__global__ void stale_and_large(const int *old, int *out) {
  *out = old[1000]; // error: use after free: read
}
int *large;
cudaMalloc(&large, 8 << 20);
cudaMemset(large, 0, 8 << 20);
CHOOSE(cudaFree(large), ); // note: freed here
stale_and_large<<<1, 1>>>(large, Ints(1));
UNLESS_PLANTED(cudaFree(large));
// %%
__global__ void stale_in_stream(int *old) {
  *old = 1; // error: use after free: write
}
int *pooled;
cudaMallocAsync(&pooled, 4, 0); // note: allocated here
CHOOSE(cudaFreeAsync(pooled, 0), );
stale_in_stream<<<1, 1>>>(pooled);
UNLESS_PLANTED(cudaFreeAsync(pooled, 0));
// %%
__global__ void stale_on_heap(int *out) {
  int *node = new int(7); // note: allocated here
  CHOOSE(delete node, ); // note: freed here
  *out = *node; // error: use after free: read
  UNLESS_PLANTED(delete node);
}
stale_on_heap<<<1, 1>>>(Ints(1));
// %%
__global__ void freed_by_all() {
  __shared__ void *block;
  if (threadIdx.x == 0)
    block = malloc(64); // note: allocated here
  __syncthreads();
  if (CHOOSE(true, threadIdx.x == 0))
    free(block); // error: double free, by block \(0,0,0\), thread \(1,0,0\)
}
freed_by_all<<<1, 32>>>();
// %%
__global__ void frees_the_middle() {
  char *block = (char *)malloc(64);
  free(block + CHOOSE(16, 0)); // error: invalid free of an address inside an allocation
  CHOOSE(free(block), );
}
frees_the_middle<<<1, 1>>>();
// %%
float *twice;
cudaMalloc(&twice, 64); // note: allocated here
cudaFree(twice); // note: freed here
UNLESS_PLANTED(twice = nullptr);
cudaFree(twice); // error: double free
cudaGetLastError();
// %%
__global__ void never_copied(const float *in, float *out) {
  out[threadIdx.x] = 2 * in[threadIdx.x]; // error: uninitialised read of 4 bytes in global memory.*thread \(0,0,0\)
}
never_copied<<<1, 32>>>(Floats(32, CHOOSE(false, true)), Floats(32, false));
// %%
__global__ void copied_in_part(const int *in, int *out) {
  out[threadIdx.x] = in[threadIdx.x]; // error: uninitialised read.*thread \(8,0,0\)
}
int source[32], *staged;
cudaMalloc(&staged, sizeof source); // note: offset 32 of the 128 bytes allocated here
cudaMemcpy(staged, source, CHOOSE(32, sizeof source), cudaMemcpyHostToDevice);
copied_in_part<<<1, 32>>>(staged, Ints(32));
cudaFree(staged);
// %%
__global__ void copy_of_nothing(const int *in, int *out) {
  *out = *in + 1; // error: uninitialised read
}
{
  Ints original(4, CHOOSE(false, true)), copy(4);
  cudaMemcpy(copy, original, 16, cudaMemcpyDeviceToDevice);
  copy_of_nothing<<<1, 1>>>(copy, Ints(1));
}
// %%
__global__ void uncleared_total(int *total) {
  atomicAdd(total, 1); // error: uninitialised read of 4 bytes in global
}
uncleared_total<<<2, 32>>>(Ints(1, CHOOSE(false, true)));
// %%
__global__ void writes_some(int *out) {
  if (CHOOSE(threadIdx.x % 2 == 0, true))
    out[threadIdx.x] = 1;
}
__global__ void reads_all(int *values) {
  values[threadIdx.x] *= 2; // error: uninitialised read.*thread \(1,0,0\) of the kernel 'reads_all
}
{
  Ints values(32, false);
  writes_some<<<1, 32>>>(values);
  reads_all<<<1, 32>>>(values);
}
// %%
__global__ void uncleared_bins(int *out) {
  __shared__ int bins[32]; // note: 'bins'
  UNLESS_PLANTED(bins[threadIdx.x] = 0);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x / 2], 1); // error: uninitialised read of 4 bytes in shared memory
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x / 2];
}
uncleared_bins<<<1, 32>>>(Ints(32));
// %%
__global__ void ragged_tile(const float *in, float *out, int count) {
  __shared__ float tile[64];
  int i = blockIdx.x * 64 + threadIdx.x;
  if (CHOOSE(i < count, true))
    tile[threadIdx.x] = i < count ? in[i] : 0;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int k = 0; k < 64; k++)
      out[blockIdx.x] += tile[k]; // error: uninitialised read of 4 bytes in shared memory, by block \(3,0,0\)
}
ragged_tile<<<4, 64>>>(Floats(200), Floats(4), 200);
// %%
__global__ void uncleared_array(const float *in, float *out) {
  float sums[4] UNLESS_PLANTED(= {}); // note: of this local variable
  for (int k = 0; k < 16; k++)
    sums[k % 4] += in[k]; // error: uninitialised read of 4 bytes in local memory
  *out = sums[0] + sums[3];
}
uncleared_array<<<1, 1>>>(Floats(16), Floats(1));
// %%
__global__ void uncleared_sum(const float *in, float *out, int count) {
  float sum UNLESS_PLANTED(= 0); // note: declared here
  for (int k = 0; k < count; k++)
    sum += in[k]; // error: uninitialised read of a local variable
  *out = sum;
}
uncleared_sum<<<1, 1>>>(Floats(16), Floats(1), 16);
