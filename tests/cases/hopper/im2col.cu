// args: --arch sm_90 -lcuda
// Columns of pixels are loaded for each tap of a padded, strided filter, and stored again.
#include "hopper.h"

enum { CHANNELS = 4, WIDTH = 5, HEIGHT = 4, IMAGES = 2, PIXELS = 11 };

__global__ void gather(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to, int x, int y, uint16_t tap_x, uint16_t tap_y) {
  __shared__ alignas(128) float column[PIXELS][CHANNELS];
  __shared__ Barrier full;
  full.init(1);
  fence_proxy();
  full.expect(sizeof column);
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {0, %2, %3, 0}], [%4], {%5, %6};"
               ::"r"(shared(column)), "l"(&from), "r"(x), "r"(y), "r"(shared(&full)), "h"(tap_x), "h"(tap_y) : "memory");
  full.wait(0);
  asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group [%0, {0, 3, 2, 0}], [%1]; cp.async.bulk.commit_group;"
               ::"l"(&to), "r"(shared(column)) : "memory");
  wait_for_stores();
}

CUresult encode(CUtensorMap &map, float *data, int corner, unsigned step) {
  cuuint64_t sizes[] = {CHANNELS, WIDTH, HEIGHT, IMAGES}, strides[] = {16, 16 * WIDTH, 16 * WIDTH * HEIGHT};
  int corners[] = {corner, corner};
  cuuint32_t steps[] = {1, step, step, 1};
  return cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, data, sizes, strides, corners, corners, CHANNELS, PIXELS, steps, {}, {}, {}, {});
}

int main() {
  Matrix<float> images(IMAGES * HEIGHT * WIDTH, CHANNELS), seen(IMAGES * HEIGHT * WIDTH, CHANNELS);
  for (int i = 0; i < IMAGES * HEIGHT * WIDTH * CHANNELS; i++)
    images.data[i] = i + 1;
  CUtensorMap from, to;
  printf("%d\n", encode(from, images.data, -129, 1));
  encode(from, images.data, -1, 2);
  encode(to, seen.data, 0, 1);
  // The output has 3 by 2 pixels in each image. The column starts at the fifth, and passes the last.
  int wrong = 0;
  for (int tap = 0; tap < 9; tap++) {
    gather<<<1, 1>>>(from, to, 1, 1, tap % 3, tap / 3);
    cudaDeviceSynchronize();
    for (int i = 0; i < PIXELS * CHANNELS; i++) {
      unsigned output = 4 + i / CHANNELS, x = output % 3 * 2 - 1 + tap % 3, y = output / 3 % 2 * 2 - 1 + tap / 3, image = output / 6;
      bool is_inside = x < WIDTH && y < HEIGHT && image < IMAGES;
      wrong += seen[2 * WIDTH + 3][i] != (is_inside ? images[(image * HEIGHT + y) * WIDTH + x][i % CHANNELS] : 0);
    }
  }
  printf("%d wrong\n", wrong);
}
