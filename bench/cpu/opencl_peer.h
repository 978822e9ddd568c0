// Runs the benchmark's CUDA kernels on the first OpenCL CPU device, with macros that map CUDA's
// keywords to OpenCL's.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fstream>
#include <sstream>

struct dim3 {
  size_t x, y;
  dim3(size_t x, size_t y = 1) : x(x), y(y) {}
};

inline void require(cl_int status) {
  if (status != CL_SUCCESS) {
    fprintf(stderr, "OpenCL error %d\n", status);
    exit(1);
  }
}

struct Peer {
  cl_context context;
  cl_command_queue queue;
  cl_program program;

  Peer() {
    cl_platform_id platform;
    cl_device_id device;
    require(clGetPlatformIDs(1, &platform, nullptr));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    std::stringstream source;
    source << R"(
#define __global__ __kernel
#define __shared__ __local
#define GLOBAL __global
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define threadIdx ((int2)(get_local_id(0), get_local_id(1)))
#define blockIdx ((int2)(get_group_id(0), get_group_id(1)))
#define blockDim ((int2)(get_local_size(0), get_local_size(1)))
#define gridDim ((int2)(get_num_groups(0), get_num_groups(1)))
#define atomicAdd atomic_add
#define rsqrtf rsqrt
#define sqrtf sqrt
#define expf exp
#define logf log
#define fmaxf fmax
)" << std::ifstream(KERNELS).rdbuf();
    std::string text = source.str();
    const char *pointer = text.c_str();
    program = clCreateProgramWithSource(context, 1, &pointer, nullptr, nullptr);
    require(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }
};
inline Peer peer;

template <class T> struct Buffer {
  cl_mem memory;
};

template <class T> Buffer<T> upload(const std::vector<T> &values) {
  return {clCreateBuffer(peer.context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
                         const_cast<T *>(values.data()), nullptr)};
}

template <class T> std::vector<T> download(Buffer<T> buffer, size_t count) {
  std::vector<T> values(count);
  require(clEnqueueReadBuffer(peer.queue, buffer.memory, CL_TRUE, 0, count * sizeof(T),
                              values.data(), 0, nullptr, nullptr));
  return values;
}

using float4 = cl_float4;
template <class To, class T> Buffer<To> view_as(Buffer<T> buffer) { return {buffer.memory}; }

inline void finish() { require(clFinish(peer.queue)); }

template <class... Args> void enqueue(cl_kernel kernel, dim3 grid, dim3 block, Args... args) {
  cl_uint index = 0;
  (require(clSetKernelArg(kernel, index++, sizeof args, &args)), ...);
  size_t global[] = {grid.x * block.x, grid.y * block.y}, local[] = {block.x, block.y};
  require(
      clEnqueueNDRangeKernel(peer.queue, kernel, 2, nullptr, global, local, 0, nullptr, nullptr));
}

#define LAUNCH(name, grid, block, ...)                                                             \
  do {                                                                                             \
    static cl_kernel kernel = clCreateKernel(peer.program, #name, nullptr);                        \
    enqueue(kernel, grid, block, __VA_ARGS__);                                                     \
  } while (0)
