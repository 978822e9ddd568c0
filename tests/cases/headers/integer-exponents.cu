// pow converts an integer exponent to double, as in C++11. scalbln takes any long.
#include <cmath>
#include <cstdio>

template <class T> __host__ __device__ double square(T x) { return std::pow(x, 2); }

__global__ void show(float x, long huge) {
  static_assert(sizeof pow(x, 2) == 8 && sizeof std::pow(x, 2) == 8 && sizeof pow(x, 2.0f) == 4);
  printf("%.0f %.0f %.0f\n", pow(x, 2), square(x), pow(x, 2.0f));
  printf("%g %g %g %g\n", scalbln(0.0, huge), scalblnf(INFINITY, -huge), scalbln(-x, huge), scalblnf(x, -huge));
}

int main() {
  show<<<1, 1>>>(4097, 1l << 40);
  cudaDeviceSynchronize();
  printf("%.0f\n", square(4097.0f));
}
