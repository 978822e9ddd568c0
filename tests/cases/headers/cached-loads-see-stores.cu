// A load with a cache operator is made each time, and in its place among the stores.
#include <cstdio>
#include <cuda_fp16.h>

#define SHOW(load, T) \
  { \
    T *cell = (T *)memory, sum = 0; \
    *cell = 1; \
    for (int i = 0; i < count; i++) { \
      sum += load(cell); \
      *cell = sum; \
    } \
    printf(" %d", (int)(float)sum); \
  }
#define SHOW_TYPES(load) printf(#load); SHOW(load, char) SHOW(load, int) SHOW(load, long) SHOW(load, float) SHOW(load, __half) printf("\n");

__global__ void show(void *memory, int count) {
  SHOW_TYPES(__ldca) SHOW_TYPES(__ldcg) SHOW_TYPES(__ldcs) SHOW_TYPES(__ldlu) SHOW_TYPES(__ldcv)
  int4 *four = (int4 *)memory;
  *four = {1, 2, 3, 4};
  int first = __ldcg(four).w;
  four->w = 5;
  printf("%d %d\n", first, __ldcg(four).w);
}

int main() {
  void *memory;
  cudaMalloc(&memory, 16);
  show<<<1, 1>>>(memory, 4);
}
