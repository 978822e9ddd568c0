// The host code that all the ways of running edit.cuh share. The kernel's result is START + n.
#pragma once
#include <chrono>
#include <cstdio>
#include <cuda_runtime.h>

struct Matrices {
  int n = 64;
  float *a = nullptr, *c = nullptr;
  dim3 grid{4, 4}, block{16, 16};

  Matrices() {
    cudaMallocManaged(&a, n * n * sizeof *a);
    cudaMallocManaged(&c, n * n * sizeof *c);
    for (int i = 0; a && i < n * n; i++)
      a[i] = 1;
  }

  // Prints START and the time in seconds.
  void report() const {
    if (cudaDeviceSynchronize() != cudaSuccess)
      return;
    std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    printf("%.0f %.6f\n", c[n * n - 1] - n, now.count());
  }
};
