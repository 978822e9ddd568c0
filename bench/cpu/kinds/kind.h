// Each kind is a kernel beside a plain loop that does the same job. Tandem runs the kernel, and g++
// compiles the loop. A program runs the kinds that its arguments name, or all of them, and prints
// "name milliseconds checksum" for each. The time is the least of several runs.
#pragma once
#include "../data.h"
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <numeric>

#ifdef __CUDACC__
#define KERNEL(...) __VA_ARGS__
#define LOOP(...)
#define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)
template <class T> T *allocate(size_t count) {
  T *memory = nullptr;
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}
inline void release(void *memory) { cudaFree(memory); }
inline void copy(void *to, const void *from, size_t size) {
  cudaMemcpy(to, from, size, cudaMemcpyDefault);
}
inline void fill(void *to, int byte, size_t size) { cudaMemset(to, byte, size); }
inline void finish() {
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess)
    exit(1);
}
#else
#define KERNEL(...)
#define LOOP(...) __VA_ARGS__
#define __host__
#define __device__
using std::max;
template <class T> T *allocate(size_t count) { return (T *)malloc(count * sizeof(T)); }
inline void release(void *memory) { free(memory); }
inline void copy(void *to, const void *from, size_t size) { memcpy(to, from, size); }
inline void fill(void *to, int byte, size_t size) { memset(to, byte, size); }
inline void finish() { asm volatile("" ::: "memory"); }
#endif

template <class T> struct Array {
  T *data;
  size_t count;
  Array(const std::vector<T> &values) : data(allocate<T>(values.size())), count(values.size()) {
    copy(data, values.data(), count * sizeof(T));
  }
  explicit Array(size_t count) : Array(std::vector<T>(count)) {}
  Array(const Array &) = delete;
  ~Array() { release(data); }
  operator T *() const { return data; }
  void set_bytes(int byte) const { fill(data, byte, count * sizeof(T)); }
  std::vector<T> values() const {
    std::vector<T> values(count);
    copy(values.data(), data, count * sizeof(T));
    return values;
  }
};

// Processor time will not do: for other running threads it advances only at clock ticks.
inline double elapsed_milliseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// The first runs may be checked, or run quick code, so there are at least 6, and they go on for
// long enough that a large kernel reaches its optimised code.
template <class T, class Job> void measure(const char *name, const Array<T> &result, Job job) {
  double best = 1e30, total = 0;
  for (int run = 0; run < 6 || total < 1500; run++) {
    double start = elapsed_milliseconds();
    job();
    finish();
    double took = elapsed_milliseconds() - start;
    best = std::min(best, took);
    total += run ? took : 0;
  }
  printf("%s %.4f %.9g\n", name, best, checksum(result.values()));
}
#define MEASURE(result, ...) measure(__func__, result, [&] { __VA_ARGS__; })

struct Kind {
  const char *name;
  void (*run)();
};
#define KIND(name)                                                                                 \
  Kind { #name, name }

inline int run_kinds(int argc, char **argv, std::vector<Kind> kinds) {
  for (Kind kind : kinds)
    if (argc < 2 ||
        std::any_of(argv + 1, argv + argc, [&](char *name) { return !strcmp(name, kind.name); }))
      kind.run();
  return 0;
}
