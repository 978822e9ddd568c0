// Measures the host's time for one launch. Prints "name microseconds", the best of five rounds.
#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void nothing(int *) {}

template <class Step> void measure(const char *name, Step step) {
  const int count = 2000;
  double best = 1e30;
  for (int round = 0; round < 5; round++) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
      step();
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count() / count);
  }
  printf("%s %.3f\n", name, best);
}

int main() {
  measure("launch", [] { nothing<<<1, 1>>>(nullptr); });
  measure("launch_and_wait", [] {
    nothing<<<1, 1>>>(nullptr);
    cudaDeviceSynchronize();
  });
  return cudaGetLastError() != cudaSuccess;
}
