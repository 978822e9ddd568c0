// options: --arch sm_90a -lcuda
#include "../../../cases/hopper/hopper.h"
#include "planted.h"

// One warp loads tiles of A and B through two stages, and a warpgroup multiplies them.
struct Pipeline {
  alignas(1024) uint16_t left[2][64 * 64], right[2][8 * 64];
  alignas(128) float result[64][8];
  Barrier full[2], empty[2];

  INLINE void start() {
    if (threadIdx.x < 2) {
      full[threadIdx.x].init(1);
      empty[threadIdx.x].init(128);
    }
    fence_proxy();
    __syncthreads();
  }
  INLINE void load(const CUtensorMap &a, const CUtensorMap &b) {
    for (int i = 0; threadIdx.x == 128 && i < 4; i++) {
      empty[i % 2].wait((i / 2 + 1) % 2);
      full[i % 2].expect(sizeof left[0] + sizeof right[0]);
      load_box(left[i % 2], a, 64 * i, 0, full[i % 2]);
      load_box(right[i % 2], b, 64 * i, 0, full[i % 2]);
    }
  }
  INLINE void issue(int i, float (&d)[4], unsigned stride = 1024) {
    begin_products();
    for (int k = 0; k < 64; k += 16)
      multiply(d, describe(left[i % 2] + k, 16, stride, 3), describe(right[i % 2] + k, 16, 1024, 3));
    commit_products();
  }
  INLINE void consume(float (&d)[4]) {
    for (int i = 0; i < 4; i++) {
      full[i % 2].wait(i / 2);
      issue(i, d);
      wait_for_products<0>();
      empty[i % 2].arrive();
    }
  }
  INLINE void put(const float (&d)[4]) {
    for (int i = 0; i < 4; i++)
      result[row_of(i)][column_of(i)] = d[i];
  }
  INLINE void sync() { asm volatile("bar.sync 1, 128;" ::: "memory"); }
};

#define MAPS const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, const __grid_constant__ CUtensorMap c
#define PRODUCE                                                                                    \
  __shared__ Pipeline pipeline;                                                                    \
  float d[4] = {};                                                                                 \
  pipeline.start();                                                                                \
  if (threadIdx.x >= 128)                                                                          \
    return pipeline.load(a, b)

void run(void (*kernel)(CUtensorMap, CUtensorMap, CUtensorMap)) {
  Matrix<uint16_t> a(64, 256), b(8, 256);
  Matrix<float> c(64, 16);
  const auto type = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  kernel<<<1, 160>>>(a.map(type, 64, 64, 3), b.map(type, 8, 64, 3), c.map(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 64, 8));
  cudaDeviceSynchronize();
}
// %%
__global__ void reads_before_the_copy(MAPS) {
  PRODUCE;
  for (int i = 0; i < 4; i++) {
    if (CHOOSE(i != 1, true))
      pipeline.full[i % 2].wait(i / 2);
    pipeline.issue(i, d); // error: early read of 16 bytes in shared memory
    wait_for_products<0>();
    pipeline.full[i % 2].wait(i / 2);
    pipeline.empty[i % 2].arrive();
  }
}
run(reads_before_the_copy);
// %%
__global__ void releases_early(MAPS) {
  PRODUCE; // error: write to shared memory that a wgmma may still be reading
  for (int i = 0; i < 4; i++) {
    pipeline.full[i % 2].wait(i / 2);
    pipeline.issue(i, d); // note: issued it here
    wait_for_products<CHOOSE(1, 0)>();
    pipeline.empty[i % 2].arrive();
  }
  wait_for_products<0>();
}
run(releases_early);
// %%
__global__ void scales_early(MAPS) {
  PRODUCE;
  for (int i = 0; i < 4; i++) {
    pipeline.full[i % 2].wait(i / 2);
    pipeline.issue(i, d);
    UNLESS_PLANTED(wait_for_products<0>());
    d[0] *= 2; // error: early use of the accumulator of a wgmma
    wait_for_products<0>();
    pipeline.empty[i % 2].arrive();
  }
  pipeline.put(d);
}
run(scales_early);
// %%
__global__ void scales_after_the_fence(MAPS) {
  PRODUCE;
  for (int i = 0; i < 4; i++) {
    pipeline.full[i % 2].wait(i / 2);
    begin_products();
    for (float &sum : d)
      sum *= 2;
    UNLESS_PLANTED(begin_products());
    multiply(d, describe(pipeline.left[i % 2], 16, 1024, 3), describe(pipeline.right[i % 2], 16, 1024, 3)); // warning: missing wgmma.fence
    commit_products();
    wait_for_products<0>();
    pipeline.empty[i % 2].arrive();
  }
}
run(scales_after_the_fence);
// %%
__global__ void never_fences(MAPS) {
  PRODUCE;
  for (int i = 0; i < 4; i++) {
    pipeline.full[i % 2].wait(i / 2);
    if (CHOOSE(false, i == 0))
      begin_products();
    multiply(d, describe(pipeline.left[i % 2], 16, 1024, 3), describe(pipeline.right[i % 2], 16, 1024, 3)); // warning: missing wgmma.fence
    commit_products();
    wait_for_products<0>();
    pipeline.empty[i % 2].arrive();
  }
}
run(never_fences);
// %%
__global__ void stores_without_a_fence(MAPS) {
  PRODUCE;
  pipeline.consume(d);
  pipeline.put(d); // note: wrote it here, and fence.proxy.async must follow
  UNLESS_PLANTED(fence_proxy());
  pipeline.sync();
  if (threadIdx.x == 0) {
    store_box(c, 0, 0, pipeline.result); // error: missing proxy fence: a bulk copy reads
    wait_for_stores();
  }
}
run(stores_without_a_fence);
// %%
__global__ void stores_from_each_lane(MAPS) {
  __shared__ alignas(128) float tiles[2][64 * 8];
  for (int i = threadIdx.x; i < 2 * 64 * 8; i += blockDim.x)
    tiles[i % 2][i / 2] = i;
  fence_proxy();
  __syncthreads();
  if (threadIdx.x < 32)
    store_box(c, 0, 0, tiles[CHOOSE(threadIdx.x % 2, 0)]); // race: global
  wait_for_stores();
}
run(stores_from_each_lane);
// %%
__global__ void reuses_the_result(MAPS) {
  PRODUCE;
  pipeline.consume(d);
  for (int x = 0; x < 16; x += 8) {
    pipeline.put(d); // error: write to shared memory that a bulk copy may still be reading
    fence_proxy();
    pipeline.sync();
    if (threadIdx.x == 0) {
      store_box(c, x, 0, pipeline.result); // note: has not waited for it
      UNLESS_PLANTED(wait_for_stores());
    }
    pipeline.sync();
  }
  wait_for_stores();
}
run(reuses_the_result);
// %%
__global__ void __cluster_dims__(2) outlives_its_neighbour(int *out) {
  __shared__ int own;
  own = blockIdx.x;
  sync_cluster();
  for (int i = 0; i < 100 * blockIdx.x; i++)
    __nanosleep(1);
  out[blockIdx.x] = *(int *)__cluster_map_shared_rank(&own, 1 - blockIdx.x); // error: read.* block of rank ., which has exited
  UNLESS_PLANTED(sync_cluster());
}
outlives_its_neighbour<<<2, 1>>>(Ints(2));
// %%
__global__ void __cluster_dims__(1, 2) overwrites_what_a_neighbour_reads(int *out) {
  __shared__ int own[32];
  int *other = (int *)__cluster_map_shared_rank(own, 1 - blockIdx.y), sum = 0;
  for (int i = 0; i < 3; i++) {
    own[threadIdx.x] = i; // race: shared
    sync_cluster();
    sum += other[threadIdx.x]; // race: shared
    UNLESS_PLANTED(sync_cluster());
  }
  sync_cluster();
  out[(blockIdx.x * 2 + blockIdx.y) * 32 + threadIdx.x] = sum;
}
overwrites_what_a_neighbour_reads<<<dim3(3, 2), 32>>>(Ints(6 * 32));
// %%
__global__ void __cluster_dims__(2) counts_in_one_block(int *out) {
  __shared__ int count;
  count = 0;
  sync_cluster();
  int *first = (int *)__cluster_map_shared_rank(&count, 0);
  CHOOSE(++*first, atomicAdd(first, 1)); // race: shared
  sync_cluster();
  out[blockIdx.x] = count;
}
counts_in_one_block<<<4, 1>>>(Ints(4));
// %%
__global__ void strides_too_far(MAPS) {
  PRODUCE;
  for (int i = 0; i < 4; i++) {
    pipeline.full[i % 2].wait(i / 2);
    pipeline.issue(i, d, CHOOSE(1024 * 32, 1024)); // error: a wgmma whose descriptor of A .* reaches offset
    wait_for_products<0>();
    pipeline.empty[i % 2].arrive();
  }
}
run(strides_too_far);
// %%
__global__ void stores_from_a_misaligned_tile(MAPS) {
  PRODUCE;
  pipeline.consume(d);
  pipeline.put(d);
  fence_proxy();
  pipeline.sync();
  if (threadIdx.x == 0) {
    store_box(c, 0, 0, pipeline.result[CHOOSE(-1, 0)]); // error: 128
    wait_for_stores();
  }
}
run(stores_from_a_misaligned_tile);
