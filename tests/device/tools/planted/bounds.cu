#include "planted.h"
// %%
__global__ void off_by_one(int *out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (CHOOSE(i <= count, i < count))
    out[i] = i; // error: out-of-bounds write of 4 bytes in global memory, by block \(3,0,0\), thread \(4,0,0\) of the kernel 'off_by_one
}
int *hundred;
cudaMalloc(&hundred, 100 * sizeof(int)); // note: offset 400 of the 400 bytes allocated here
off_by_one<<<4, 32>>>(hundred, 100);
cudaFree(hundred);
// %%
__global__ void before_start(const float *in, float *out) {
  int i = threadIdx.x;
  if (CHOOSE(true, i > 0))
    out[i] = in[i] - in[i - 1]; // error: out-of-bounds read of 4 bytes in global.*thread \(0,0,0\)
}
before_start<<<1, 64>>>(Floats(64), Floats(64));
// %%
__global__ void one_byte(char *text, int length) {
  text[CHOOSE(length, length - 1)] = 0; // error: out-of-bounds write of 1 byte in global
}
one_byte<<<1, 1>>>(Buffer<char>(13), 13);
// %%
__global__ void straddles_end(const char *bytes, int *out, int size) {
  int i = threadIdx.x * 4;
  if (CHOOSE(i < size, i + 4 <= size))
    out[threadIdx.x] = *(const int *)(bytes + i); // error: out-of-bounds read.*thread \(7,0,0\)
}
straddles_end<<<1, 32>>>(Buffer<char>(30), Ints(32), 30);
// %%
__global__ void swapped_axes(float *image, int width, int height) {
  int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  image[y * CHOOSE(height, width) + x] = 1; // error: out-of-bounds write.*block \(0,2,0\), thread \(0,0,0\)
}
swapped_axes<<<dim3(2, 4), dim3(8, 8)>>>(Floats(16 * 32), 16, 32);
// %%
__global__ void into_neighbour(int *first, int *second) {
  first[CHOOSE(second - first, 0)] = 1; // error: out-of-bounds write of 4 bytes in global
}
into_neighbour<<<1, 1>>>(Ints(128), Ints(128));
// %%
__global__ void past_the_end_of_a_view(int *tail) {
  tail[threadIdx.x + CHOOSE(1, 0)] = 1; // error: out-of-bounds write.*thread \(63,0,0\)
}
{
  Ints whole(128), next(128);
  past_the_end_of_a_view<<<1, 64>>>(whole + 64);
}
// %%
__global__ void bad_bin(const int *values, int *bins) {
  atomicAdd(&bins[(values[threadIdx.x] + threadIdx.x) % CHOOSE(17, 16)], 1); // error: out-of-bounds atomic operation
}
bad_bin<<<1, 64>>>(Ints(64), Ints(16));
// %%
__global__ void long_copy(char *to, const char *from, int size) {
  memcpy(to, from, size + CHOOSE(1, 0)); // error: out-of-bounds write of 101 bytes
}
long_copy<<<1, 1>>>(Buffer<char>(100), Buffer<char>(200), 100);
// %%
__device__ int table[10]; // note: offset 40 of the 40 bytes of the variable 'table'
__global__ void past_variable() {
  table[threadIdx.x] = 1; // error: out-of-bounds write of 4 bytes in global
}
past_variable<<<1, CHOOSE(11, 10)>>>();
// %%
__constant__ float weights[5]; // note: of the variable 'weights'
__global__ void past_constant(float *out, int taps) {
  for (int i = 0; i < taps; i++)
    *out += weights[i]; // error: out-of-bounds read
}
past_constant<<<1, 1>>>(Floats(1), CHOOSE(6, 5));
// %%
__global__ void past_managed(double *values) {
  values[threadIdx.x] = 1; // error: out-of-bounds write of 8 bytes
}
double *managed;
cudaMallocManaged(&managed, 32 * CHOOSE(sizeof(float), sizeof(double))); // note: of the 128 bytes allocated here
past_managed<<<1, 32>>>(managed);
cudaFree(managed);
// %%
__global__ void missing_halo(int *out) {
  __shared__ int row[CHOOSE(64, 65)]; // note: offset 256 of the 256 bytes of the __shared__ variable 'row'
  __shared__ int other[64];
  other[threadIdx.x] = 2;
  row[threadIdx.x + 1] = 1; // error: out-of-bounds write of 4 bytes in shared memory.*thread \(63,0,0\)
  __syncthreads();
  out[threadIdx.x] = other[63 - threadIdx.x];
}
missing_halo<<<1, 64>>>(Ints(64));
// %%
__global__ void too_little_dynamic(float *out) {
  extern __shared__ float scratch[]; // note: of the 64 bytes of the __shared__ variable 'scratch'
  scratch[threadIdx.x] = 1; // error: out-of-bounds write of 4 bytes in shared memory.*thread \(16,0,0\)
  out[threadIdx.x] = 1;
}
too_little_dynamic<<<1, 64, CHOOSE(64, 64 * sizeof(float))>>>(Floats(64));
// %%
__global__ void past_local(int *out, int count) {
  int window[4] = {}; // note: offset 16 of the 16 bytes of this local variable
  for (int i = 0; i < count; i++)
    window[i] = i; // error: out-of-bounds write of 4 bytes in local memory
  out[threadIdx.x] = window[threadIdx.x % 4];
}
past_local<<<1, 8>>>(Ints(8), CHOOSE(5, 4));
// %%
__device__ int third(const int *items) {
  return items[CHOOSE(3, 2)]; // error: out-of-bounds read of 4 bytes in local memory
}
__global__ void constant_index(int *out) {
  int items[3] = {1, 2, 3};
  *out = third(items);
}
constant_index<<<1, 1>>>(Ints(1));
// %%
__device__ int descend(int depth) {
  int frame[2] = {depth, depth};
  int below = depth ? descend(depth - 1) : 0;
  return below + frame[depth == 3 ? CHOOSE(2, 1) : 0]; // error: out-of-bounds read of 4 bytes in local memory
}
__global__ void recursive(int *out, int depth) { *out = descend(depth); }
recursive<<<1, 1>>>(Ints(1), 5);
// %%
__global__ void past_heap() {
  int *block = (int *)malloc(3 * sizeof(int)); // note: offset 12 of the 12 bytes allocated here
  block[CHOOSE(3, 2)] = 1; // error: out-of-bounds write of 4 bytes in global
  free(block);
}
past_heap<<<2, 4>>>();
// %%
__global__ void misaligned_vector(const float *in, float4 *out) {
  out[threadIdx.x] = ((const float4 *)(in + CHOOSE(1, 4)))[threadIdx.x]; // error: misaligned read of 16 bytes in global
}
misaligned_vector<<<1, 8>>>(Floats(64), Buffer<float4>(8));
// %%
__global__ void misaligned_shared(int count) {
  extern __shared__ char pool[];
  double *sums = (double *)(pool + CHOOSE(count, (count + 7) / 8 * 8));
  sums[threadIdx.x] = 0; // error: misaligned write of 8 bytes in shared
}
misaligned_shared<<<1, 4, 128>>>(12);
// %%
__device__ int field(const void *place) {
  return *(const int *)place; // error: misaligned read of 4 bytes in local
}
__global__ void misaligned_local(int *out, int offset) {
  char packet[16] = {};
  *out = field(packet + offset);
}
misaligned_local<<<1, 1>>>(Ints(1), CHOOSE(2, 4));
// %%
__global__ void misaligned_atomic(int *words) {
  atomicAdd((unsigned long long *)(words + CHOOSE(1, 2)), 1); // error: misaligned atomic operation of 8 bytes
}
misaligned_atomic<<<1, 32>>>(Ints(4));
