// CUB's and Thrust's algorithms, over several tiles of which the last is partly filled.
// needs: toolkit
#include <cub/cub.cuh>
#include <cuda/barrier>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

__global__ void block_algorithms(int *values, int count) {
  using Load = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 64>;
  using Store = cub::BlockStore<int, 64, 4, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int items[4];
  Load(storage.load).Load(values, items, count);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(items, items);
  __syncthreads();
  Store(storage.store).Store(values, items, count);
}

__global__ void copy_in_background(const int *in, int *out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ alignas(16) int tile[64];
  if (threadIdx.x == 0)
    init(&barrier, 64);
  __syncthreads();
  cuda::memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], cuda::aligned_size_t<4>(4), barrier);
  barrier.arrive_and_wait();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
  const int count = 30011;
  std::vector<int> host(count);
  for (int i = 0; i < count; i++)
    host[i] = i * 7919 % count;
  thrust::device_vector<int> keys(host.begin(), host.end()), odd(count), ones(200, 1);
  thrust::sort(keys.begin(), keys.end());
  auto end = thrust::copy_if(keys.begin(), keys.end(), odd.begin(), [] __device__(int key) { return key % 2 != 0; });
  thrust::inclusive_scan(odd.begin(), end, odd.begin());
  block_algorithms<<<1, 64>>>(ones.data().get(), 200);
  copy_in_background<<<1, 64>>>(ones.data().get(), keys.data().get());
  printf("%d %d %d\n", (int)end[-1], thrust::reduce(ones.begin(), ones.end()), (int)keys[0]);
  // The first call copies padded pairs word by word, and the second works in place across blocks.
  long largest = thrust::max_element(odd.begin(), odd.end()) - odd.begin();
  printf("%ld %ld\n", largest, thrust::unique(odd.begin(), odd.end()) - odd.begin());
}
