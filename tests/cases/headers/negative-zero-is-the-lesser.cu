// As on a GPU, fmin and fmax put -0 below +0, and pass over a NaN.
#include <cstdio>

template <class T> __global__ void show(T zero, T nan) {
  T own = threadIdx.x ? -zero : zero, other = -own;
  printf("%g %g  %g %g  %g %g  %g %g %g %g\n", fmin(own, other), fmax(own, other), fmin(own, (T)0), fmax(own, (T)0), min(own, (T)-0.0), max(own, (T)-0.0),
         fmin(own, nan), fmax(-nan, own), fmin(own + nan, (T)0), fmax(own + nan, (T)-0.0));
}

int main() {
  show<<<1, 2>>>(0.0f, NAN);
  show<<<1, 2>>>(0.0, (double)NAN);
}
