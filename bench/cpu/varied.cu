// Checks that the CPU device is fast beyond the textbook kernels: scans, sorts, sparse and
// gathering loops, transcendental functions, early returns, narrow blocks, structs and register
// tiles.
#define KERNELS "varied.cuh"
#include "harness.h"
#include <numeric>

int main() {
  const int count = 1 << 22, rows = 1 << 17;
  auto in = upload(noise<float>(count, 1)), out = upload(std::vector<float>(count));
  auto keys = upload(noise<int>(count, 1 << 16)), results = upload(std::vector<int>(count));
  auto records = view_as<float4>(in);
  auto rgb = upload(noise<unsigned char>(3 * count, 256));
  auto gray = upload(std::vector<unsigned char>(count));
  std::vector<int> lengths = noise<int>(rows + 1, 32);
  std::partial_sum(lengths.begin(), lengths.end(), lengths.begin());
  auto starts = upload(lengths);

  measure("scan", results, count, [&] { LAUNCH(scan, count / 256, 256, keys, results); });
  measure("tree_scan", results, count, [&] { LAUNCH(tree_scan, count / 512, 256, keys, results); });
  measure("bitonic_sort", results, count / 4,
          [&] { LAUNCH(bitonic_sort, count / 4 / 256, 256, keys, results); });
  measure("rank_sort", results, count / 4,
          [&] { LAUNCH(rank_sort, count / 4 / 128, 128, keys, results); });
  measure("sparse_rows", out, rows,
          [&] { LAUNCH(sparse_rows, rows / 128, 128, rows, starts, keys, in, in, out); });
  measure("binary_search", results, count / 4,
          [&] { LAUNCH(binary_search, count / 4 / 256, 256, rows, starts, keys, results); });
  measure("softplus", out, count, [&] { LAUNCH(softplus, 1024, 256, count, in, out); });
  measure("softmax", out, count, [&] { LAUNCH(softmax, count / 1024, 128, 1024, in, out); });
  measure("smallest_factor", results, count / 4,
          [&] { LAUNCH(smallest_factor, count / 4 / 256, 256, count / 4, results); });
  measure("narrow_blocks", out, count, [&] { LAUNCH(polynomial, count / 8, 8, 15, in, out); });
  measure("float4", out, count,
          [&] { LAUNCH(normalize4, count / 4 / 256, 256, records, view_as<float4>(out)); });
  measure("blur", out, 1000 * 1000,
          [&] { LAUNCH(blur, dim3(63, 63), dim3(16, 16), 1000, 2, in, out); });
  measure("grayscale", gray, count, [&] { LAUNCH(grayscale, count / 256, 256, count, rgb, gray); });
  measure("naive_matmul", out, 500 * 500,
          [&] { LAUNCH(naive_matmul, dim3(32, 32), dim3(16, 16), 500, in, in, out); });
  measure("register_matmul", out, 1 << 20,
          [&] { LAUNCH(register_matmul, dim3(8, 8), 256, 1024, in, in, out); });
}
