// Each thread has a stack of contexts, which may be empty or end in a destroyed one.
// args: --cpu-devices 2
// needs: cpu
#include <cuda.h>
#include <future>
#include <thread>
#include <vector>

CUcontext current() {
  CUcontext context;
  cuCtxGetCurrent(&context);
  return context;
}

void with_none(CUcontext primary, CUstream made_elsewhere) {
  CUdeviceptr memory;
  CUcontext popped;
  CUstream stream;
  CUevent event;
  CUdevice device;
  int count;
  cudaGetDeviceCount(&count);
  cudaInitDevice(1, 0, 0);
  printf("none: %d\n", current() == nullptr);
  printf("need one: %d", cuMemAlloc(&memory, 4));
  printf(" %d %d", cuStreamCreate(&stream, 0), cuEventCreate(&event, 0));
  printf(" %d %d", cuCtxSynchronize(), cuStreamSynchronize(nullptr));
  printf(" %d %d\n", cuCtxGetDevice(&device), cuCtxPopCurrent(&popped));
  size_t total;
  printf("do not: %d %d %d\n", cuDeviceTotalMem(&total, 1), cuStreamSynchronize(made_elsewhere),
         cuCtxSetCurrent(nullptr));
  cudaFree(nullptr);
  printf("the runtime binds one: %d\n", current() == primary);
}

void destroyed_under_a_thread() {
  CUcontext shared;
  cuCtxCreate(&shared, nullptr, 0, 1);
  std::promise<void> is_current, is_destroyed;
  std::thread other([&] {
    cuCtxSetCurrent(shared);
    is_current.set_value();
    is_destroyed.get_future().wait();
    void *memory;
    printf("destroyed: %d %d", current() == shared, cuCtxSynchronize());
    printf(" %s", cudaGetErrorName(cudaMalloc(&memory, 4)));
    cudaSetDevice(1);
    printf(" %s\n", cudaGetErrorName(cudaMalloc(&memory, 4)));
  });
  is_current.get_future().wait();
  cuCtxDestroy(shared);
  is_destroyed.set_value();
  other.join();
}

void deep(CUcontext primary) {
  std::vector<CUcontext> all(300);
  for (size_t i = 0; i < all.size(); i++)
    cuCtxCreate(&all[i], nullptr, 0, i % 2);
  int in_order = 0;
  for (; !all.empty(); all.pop_back()) {
    in_order += current() == all.back();
    cuCtxDestroy(all.back());
  }
  printf("deep: %d %d\n", in_order, current() == primary);
}

int main() {
  CUcontext primary, mine, popped;
  cuDevicePrimaryCtxRetain(&primary, 0);
  CUstream stream;
  cuStreamCreate(&stream, 0);
  std::thread(with_none, primary, stream).join();
  destroyed_under_a_thread();
  deep(primary);

  unsigned long long ids[2];
  unsigned version;
  cuCtxCreate(&mine, nullptr, 0, 1);
  cuCtxGetId(primary, ids);
  cuCtxGetId(nullptr, ids + 1);
  cuCtxGetApiVersion(mine, &version);
  printf("identity: %d %u\n", ids[0] != ids[1], version);
  cudaSetDevice(0);
  cuCtxPopCurrent(&popped);
  printf("cudaSetDevice replaces the top: %d %d\n", popped == primary, current() == primary);
  int first = cuDevicePrimaryCtxRelease(0);
  printf("releases: %d %d\n", first, cuDevicePrimaryCtxRelease(0));
}
