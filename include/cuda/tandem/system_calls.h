// The part of the C library that device code has: printf, assert and the heap.
#pragma once

extern "C" {
__device__ int printf(const char *format, ...);
__device__ int vprintf(const char *format, const char *arguments);
__device__ void *malloc(size_t bytes) __attribute__((nothrow, malloc));
__device__ void free(void *pointer) __attribute__((nothrow));
__device__ void __assertfail(const char *condition, const char *file, unsigned line,
                             const char *function, size_t characterSize);

// glibc's assert macro calls this function.
static __TANDEM_DEVICE void __assert_fail(const char *condition, const char *file, unsigned line,
                                          const char *function) {
  __assertfail(condition, file, line, function, 1);
}
}

namespace std {
using ::free;
using ::malloc;
} // namespace std
