// As with nvcc, two asm statements with the same text and operands both run, even without volatile.
#include <cstdio>

__device__ int load(int *from) {
  int value;
  asm("ld.s32 %0, [%1];" : "=r"(value) : "l"(from));
  return value;
}

__device__ int take_ticket(int *counter) {
  int ticket;
  asm("atom.add.s32 %0, [%1], 1;" : "=r"(ticket) : "l"(counter));
  return ticket;
}

__device__ uint2 add_with_carry(unsigned a, unsigned b) {
  uint2 sum;
  asm("add.cc.u32 %0, %1, %2;" : "=r"(sum.x) : "r"(a), "r"(b));
  asm("addc.u32 %0, 0, 0;" : "=r"(sum.y));
  return sum;
}

__global__ void show(int *cell, unsigned most) {
  int first = take_ticket(cell), second = take_ticket(cell), before = load(cell);
  *cell = before + 10;
  printf("%d %d %d %d\n", first, second, before, load(cell));
  uint2 small = add_with_carry(most, 0), large = add_with_carry(most, 2);
  printf("%x %u %x %u\n", small.x, small.y, large.x, large.y);
}

int main() {
  int *cell;
  cudaMalloc(&cell, sizeof *cell);
  cudaMemset(cell, 0, sizeof *cell);
  show<<<1, 1>>>(cell, ~0u);
}
