// One index into a row and into a column of one array gives two addresses.
#include <cstdio>

template <class T> __global__ void edges(int *out) {
  __shared__ T tile[8][8];
  int i = threadIdx.x;
  for (int row = 0; row < 8; row++)
    tile[row][i] = row * 8 + i;
  __syncthreads();
  out[i] = tile[i][0] + 100 * tile[0][i];
}

template <class T> void show(int *out) {
  edges<T><<<1, 8>>>(out);
  cudaDeviceSynchronize();
  printf("%d %d %d\n", out[0], out[1], out[7]);
}

int main() {
  int *out;
  cudaMallocManaged(&out, 8 * sizeof(int));
  show<char>(out);
  show<int>(out);
  show<double>(out);
  cudaFree(out);
}
