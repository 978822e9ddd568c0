// Inactive lanes hold invalid pointers, zero divisors and negative indices.
#include "../device/support.cuh"
#include <cassert>
template <class T> __global__ void follow(T **pointers, int *out) {
  T *pointer = pointers[threadIdx.x];
  if (threadIdx.x % 3 == 0)
    out[threadIdx.x] = *pointer += 1;
}
template <class T> void try_pointers(const char *name) {
  T **pointers = zeros<T *>(64), *values = zeros<T>(64);
  int *out = zeros<int>(64);
  for (int i = 0; i < 64; i += 3)
    values[i] = i, pointers[i] = values + i;
  follow<<<1, 64>>>(pointers, out);
  compare(name, out, 64, [](int i) { return i % 3 ? 0 : i + 1; });
}
// Only the first row's address is valid.
__global__ void by_row(int **rows, int *out) {
  if (threadIdx.y == 0)
    out[threadIdx.x] = *rows[threadIdx.y] + rows[threadIdx.y][threadIdx.x];
}
__global__ void divide(long long *out, long long top) {
  int t = threadIdx.y * 16 + threadIdx.x;
  if (threadIdx.y && threadIdx.x)
    out[t] = top / threadIdx.x + top % threadIdx.y + (int)top / (int)threadIdx.x;
}
__global__ void shift_up(const int *in, int *out, unsigned by) {
  unsigned from = threadIdx.x - by;
  if (threadIdx.x >= by)
    out[threadIdx.x] = in[from];
}
__global__ void checked_sum(const int *in, int *out, int limit) {
  int sum = 0;
  for (int i = 0; i < 4; i++) {
    assert(in[threadIdx.x] + i < limit);
    sum += __shfl_xor_sync(~0u, in[threadIdx.x], 1);
  }
  out[threadIdx.x] = sum;
}
int main() {
  try_pointers<char>("bytes");
  try_pointers<float>("floats");
  try_pointers<long long>("long integers");
  int *in = zeros<int>(64), *out = zeros<int>(64), **rows = zeros<int *>(4);
  for (int i = 0; i < 64; i++)
    in[i] = i + 5;
  rows[0] = in;
  by_row<<<1, dim3(8, 4)>>>(rows, out);
  compare("rows", out, 8, [](int i) { return i + 10; });
  long long *quotients = zeros<long long>(64);
  divide<<<1, dim3(16, 4)>>>(quotients, 1000);
  compare("division", quotients, 64, [](int t) {
    return t < 16 || t % 16 == 0 ? 0 : 2 * (1000 / (t % 16)) + 1000 % (t / 16);
  });
  shift_up<<<1, 64>>>(in, out = zeros<int>(64), 3);
  compare("below zero", out, 64, [](int i) { return i < 3 ? 0 : i + 2; });
  checked_sum<<<1, 64>>>(in, out, 100);
  compare("assertions", out, 64, [](int i) { return 4 * ((i ^ 1) + 5); });
}
