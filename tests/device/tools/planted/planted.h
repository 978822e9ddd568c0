// Each cell of these files has a kernel that contains one bug if PLANTED is set, and is otherwise
// correct.
#pragma once

#if PLANTED
#define CHOOSE(bug, fix) bug
#define UNLESS_PLANTED(...)
#else
#define CHOOSE(bug, fix) fix
#define UNLESS_PLANTED(...) __VA_ARGS__
#endif

// Device memory that lasts until the end of the statement that makes it.
template <class T> struct Buffer {
  T *data;
  explicit Buffer(size_t count, bool is_cleared = true) {
    cudaMalloc(&data, count * sizeof(T));
    if (is_cleared)
      cudaMemset(data, 0, count * sizeof(T));
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
  operator T *() const { return data; }
};
using Ints = Buffer<int>;
using Floats = Buffer<float>;
