// Records of many sizes, copied and changed in place, with whole warps and with a partial one.
#include "../device/support.cuh"
#include <initializer_list>
template <class T, int N, int ALIGNMENT> struct alignas(ALIGNMENT) Record {
  T fields[N];
};
template <class R, int N> __global__ void rotate(const R *in, R *out, int count, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  R record = in[step ? i * step % count : i], rotated;
  for (int k = 0; k < N; k++)
    rotated.fields[k] = record.fields[(k + 1) % N] + 1;
  if (step)
    rotated.fields[i % N] += 2;
  out[i] = rotated;
}
template <class T, int N, int ALIGNMENT = sizeof(T)> void try_record(const char *name) {
  using R = Record<T, N, ALIGNMENT>;
  const int count = 101;
  T *in = zeros<T>(count * N), *out = zeros<T>((count + 1) * N);
  for (int i = 0; i < count * N; i++)
    in[i] = i % 97;
  for (int step : {0, 7}) {
    rotate<R, N><<<2, 64>>>((R *)in, (R *)out, count, step);
    compare(name, out, (count + 1) * N, [&](int at) {
      int i = at / N, k = at % N, from = step ? i * step % count : i;
      return i == count ? 0 : in[from * N + (k + 1) % N] + 1 + 2 * (step && k == i % N);
    });
  }
}
int main() {
  try_record<unsigned char, 3>("3 bytes");
  try_record<unsigned char, 4, 4>("4 bytes");
  try_record<short, 8, 16>("8 shorts");
  try_record<float, 3>("3 floats");
  try_record<float, 4, 16>("4 floats");
  try_record<double, 2, 16>("2 doubles");
  try_record<int, 150>("150 integers");
}
