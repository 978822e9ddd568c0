// As CUDA documents, a divisor above 2^126 makes __fdividef and div.approx give zero, or NaN for an
// infinite dividend.
#include <cstdio>

__global__ void show(float largest, float huge, float infinity) {
  float quotient;
  asm("div.approx.f32 %0, %1, %1;" : "=f"(quotient) : "f"(huge));
  printf("%g %g %g %g\n", __fdividef(largest, largest), __fdividef(huge, -huge), quotient, fdividef(huge, huge));
  printf("%d\n", isnan(__fdividef(infinity, huge)));
}

int main() { show<<<1, 1>>>(0x1p126f, 0x1p127f, INFINITY); }
