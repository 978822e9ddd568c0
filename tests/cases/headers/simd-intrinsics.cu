// Each SIMD intrinsic does to every byte or halfword what the CUDA Math API says that it does.
#include <cstdio>

// The name, whether its lanes are signed, and one lane of the result. s() saturates.
#define UNARY(X) \
  X(abs, 1, abs(a)) X(absss, 1, s(abs(a))) X(neg, 1, -a) X(negss, 1, s(-a))
#define BOTH_SIGNS(X, name, lane) X(name##s, 1, lane) X(name##u, 0, lane)
#define RELATION(X, name, op) BOTH_SIGNS(X, set##name, a op b) BOTH_SIGNS(X, cmp##name, -(a op b))
#define BINARY(X) \
  X(add, 0, a + b) X(addss, 1, s(a + b)) X(addus, 0, s(a + b)) \
  X(sub, 0, a - b) X(subss, 1, s(a - b)) X(subus, 0, s(a - b)) \
  X(avgs, 1, (a + b + (a + b >= 0)) >> 1) X(avgu, 0, (a + b + 1) / 2) X(haddu, 0, (a + b) / 2) \
  BOTH_SIGNS(X, absdiff, abs(a - b)) BOTH_SIGNS(X, max, max(a, b)) BOTH_SIGNS(X, min, min(a, b)) \
  X(seteq, 0, a == b) X(setne, 0, a != b) X(cmpeq, 0, -(a == b)) X(cmpne, 0, -(a != b)) \
  RELATION(X, lt, <) RELATION(X, le, <=) RELATION(X, gt, >) RELATION(X, ge, >=)

template <class Lane> __device__ unsigned lanewise(int bits, bool is_signed, bool is_sum, unsigned x, unsigned y, Lane lane) {
  int mask = (1 << bits) - 1, least = is_signed ? -(mask + 1) / 2 : 0;
  auto saturate = [=](int value) { return min(max(value, least), least + mask); };
  auto field = [=](unsigned word, int at) { return (int)((word >> at) - least & mask) + least; };
  unsigned result = 0;
  for (int at = 0; at < 32; at += bits)
    result += (unsigned)(lane(field(x, at), field(y, at), saturate) & mask) << (is_sum ? 0 : at);
  return result;
}

__device__ const unsigned char bytes[] = {0, 1, 0x7f, 0x80, 0x81, 0xfe, 0xff, 0x35};
__device__ unsigned word(unsigned index) {
  return bytes[index % 8] | bytes[index / 8] << 8 | bytes[index * 3 % 8] << 16 | bytes[index * 5 / 8 % 8] << 24;
}

__global__ void check() {
  unsigned x = word(threadIdx.x), y = word(blockIdx.x);
#define CHECK(function, arguments, bits, is_signed, is_sum, lane) \
  if (function arguments != lanewise(bits, is_signed, is_sum, x, y, [](int a, int b, auto s) -> int { return lane; })) \
    printf(#function " is wrong for %08x and %08x\n", x, y);
#define CHECK_SIZES(name, arguments, ...) CHECK(__v##name##2, arguments, 16, __VA_ARGS__) CHECK(__v##name##4, arguments, 8, __VA_ARGS__)
#define CHECK_UNARY(name, is_signed, lane) CHECK_SIZES(name, (x), is_signed, false, lane)
#define CHECK_BINARY(name, is_signed, lane) CHECK_SIZES(name, (x, y), is_signed, false, lane)
#define CHECK_SUM(name, is_signed, lane) CHECK_SIZES(name, (x, y), is_signed, true, lane)
  UNARY(CHECK_UNARY) BINARY(CHECK_BINARY) BOTH_SIGNS(CHECK_SUM, sad, abs(a - b))
}

int main() {
  check<<<64, 64>>>();
  printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
