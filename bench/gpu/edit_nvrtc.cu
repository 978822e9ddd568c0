// The edit-to-result baseline, which compiles with NVRTC and launches with the Driver API.
// usage: edit_nvrtc SOURCE ARCH START...
#include "edit_host.h"
#include <cstdlib>
#include <cuda.h>
#include <nvrtc.h>
#include <string>

#define CHECK(call)                                                                                \
  if (int status = (call))                                                                         \
  fprintf(stderr, "%s: error %d\n", #call, status), exit(1)

int main(int count, char **words) {
  CHECK(cudaFree(nullptr));
  Matrices m;
  for (int i = 3; i < count; i++) {
    std::string arch = std::string("-arch=") + words[2], start = std::string("-DSTART=") + words[i];
    const char *options[] = {arch.c_str(), start.c_str()};
    nvrtcProgram program;
    size_t size;
    CHECK(nvrtcCreateProgram(&program, words[1], "edit.cu", 0, nullptr, nullptr));
    CHECK(nvrtcCompileProgram(program, 2, options));
    CHECK(nvrtcGetCUBINSize(program, &size));
    std::string cubin(size, 0);
    CHECK(nvrtcGetCUBIN(program, cubin.data()));
    nvrtcDestroyProgram(&program);

    CUmodule module;
    CUfunction kernel;
    void *arguments[] = {&m.n, &m.a, &m.c};
    CHECK(cuModuleLoadData(&module, cubin.data()));
    CHECK(cuModuleGetFunction(&kernel, module, "edited"));
    CHECK(cuLaunchKernel(kernel, m.grid.x, m.grid.y, 1, m.block.x, m.block.y, 1, 0, nullptr,
                         arguments, nullptr));
    m.report();
    cuModuleUnload(module);
  }
}
