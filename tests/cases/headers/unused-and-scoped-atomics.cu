// args: --arch sm_90
// An atomic is made though its result is unused, and a scoped one keeps the signedness of its type.
#include <cstdio>
#include <cuda_bf16.h>

struct Cells {
  float4 four;
  float2 two;
  unsigned long long wide_least, wide_greatest;
  unsigned least, greatest;
  unsigned short swapped, neighbour;
  __half2 halves;
  __nv_bfloat16 narrow;
};

__global__ void update(Cells *cells) {
  for (int i = 0; i < 2; i++) {
    atomicAdd(&cells->four, make_float4(1, 2, 3, 4));
    atomicAdd_system(&cells->two, make_float2(1, 2));
  }
  atomicAdd(&cells->halves, __floats2half2_rn(1, 2));
  atomicAdd(&cells->narrow, __float2bfloat16(1));
  atomicMin_block(&cells->least, threadIdx.x - 2);
  atomicMax_system(&cells->greatest, threadIdx.x - 2);
  atomicMin_system(&cells->wide_least, threadIdx.x - 2ull);
  atomicMax_block(&cells->wide_greatest, threadIdx.x - 2ull);
  atomicCAS(&cells->swapped, (unsigned short)0, (unsigned short)7);
}

int main() {
  Cells *cells;
  cudaMallocManaged(&cells, sizeof *cells);
  *cells = {{}, {}, 9, 9, 9, 9, 0, 5, __floats2half2_rn(0, 0), __float2bfloat16(0)};
  update<<<1, 32>>>(cells);
  cudaDeviceSynchronize();
  printf("%g %g %g %g %g\n", cells->four.x, cells->four.w, cells->two.y, (float)cells->halves.y, (float)cells->narrow);
  printf("%x %x %llx %llx %d %d\n", cells->least, cells->greatest, cells->wide_least, cells->wide_greatest, cells->swapped, cells->neighbour);
}
