// args: --arch sm_90 -lcuda
// Boxes that hang over a tensor's edges are loaded, stored and reduced, with each swizzle.
#include "hopper.h"

__global__ void move(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to, int x, int y, int bytes, float *seen) {
  __shared__ alignas(1024) float tile[16 * 32];
  __shared__ Barrier full;
  full.init(1);
  fence_proxy();
  full.expect(bytes);
  load_box(tile, from, x, y, full);
  full.wait(0);
  for (int i = 0; i < bytes / 4; i++)
    seen[i] = tile[i];
  store_box(to, 36, 10, tile);
  wait_for_stores();
  asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {36, 10}], [%1]; cp.async.bulk.commit_group;"
               ::"l"(&to), "r"(shared(tile)) : "memory");
  wait_for_stores();
}

// Rows of 32 bytes lie 128 bytes apart, and the bytes between them are left alone.
__global__ void move_short_rows(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
  __shared__ alignas(1024) float tile[4 * 32];
  __shared__ Barrier full;
  full.init(1);
  tile[swizzled(128 + 32, 3) / 4] = -1;
  fence_proxy();
  full.expect(4 * 32);
  load_box(tile, from, 0, 0, full);
  full.wait(0);
  printf("%g %g ", tile[swizzled(3 * 128 + 16, 3) / 4], tile[swizzled(128 + 32, 3) / 4]);
  store_box(to, 8, 1, tile);
  wait_for_stores();
}

__global__ void load_three_axes(const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(128) float tile[2][2][4];
  __shared__ Barrier full;
  full.init(1);
  fence_proxy();
  full.expect(sizeof tile);
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {4, 1, 2}], [%2];"
               ::"r"(shared(tile)), "l"(&map), "r"(shared(&full)) : "memory");
  full.wait(0);
  printf("%g %g %g\n", tile[0][0][3], tile[0][1][0], tile[1][0][0]);
}

int main() {
  const auto type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  Matrix<float> from(20, 40), seen(16, 32);
  for (int i = 0; i < 800; i++)
    from.data[i] = i + 1;
  for (int swizzle = 0; swizzle < 4; swizzle++) {
    Matrix<float> to(20, 40);
    int width = 4 << swizzle, x = swizzle == 3 ? -4 : 32, y = swizzle % 2 ? -3 : 12, wrong = 0;
    auto expected = [&](int row, int column) { return unsigned(y + row) < 20 && unsigned(x + column) < 40 ? from[y + row][x + column] : 0; };
    move<<<1, 1>>>(from.map(type, 16, width, swizzle), to.map(type, 16, width, swizzle), x, y, 64 * width, seen.data);
    cudaDeviceSynchronize();
    for (int i = 0; i < 16 * width; i++)
      wrong += seen.data[swizzled(4 * i, swizzle) / 4] != expected(i / width, i % width);
    for (int i = 0; i < 800; i++)
      wrong += to.data[i] != (i / 40 < 10 || i % 40 < 36 ? 0 : 2 * expected(i / 40 - 10, i % 40 - 36));
    printf("swizzle %d: %d wrong\n", swizzle, wrong);
  }

  Matrix<float> to(20, 40);
  move<<<1, 1>>>(from.map(type, 2, 4, 0, true), to.map(type, 2, 4), 0, -1, 32, seen.data);
  cudaDeviceSynchronize();
  printf("%g %g\n", seen.data[3], seen.data[4]);

  CUtensorMap map;
  cuuint64_t sizes[] = {40, 5, 4}, strides[] = {160, 800};
  cuuint32_t box[] = {4, 4, 2}, steps[] = {1, 2, 1};
  cuTensorMapEncodeTiled(&map, type, 3, from.data, sizes, strides, box, steps, {}, {}, {}, {});
  load_three_axes<<<1, 1>>>(map);
  cudaDeviceSynchronize();

  move_short_rows<<<1, 1>>>(from.map(type, 4, 8, 3), to.map(type, 4, 8, 3));
  cudaDeviceSynchronize();
  printf("%g\n", to[4][15]);
}
