// The cells' kernels that graphs refer to. A graph node holds a kernel as it was built at the time.
// So a kernel that a graph may hold is pinned: it stays loaded when it is redefined. Launching an
// executable graph whose kernel has been redefined is an error.
#pragma once
#include "device/runtime/call.h"

typedef struct RuntimeGraphKernels RuntimeGraphKernels;

RuntimeGraphKernels *runtime_graph_kernels_new(void);
void runtime_graph_kernels_free(RuntimeGraphKernels *graph_kernels);

// Keeps the kernel loaded for as long as any graph or capture exists.
void runtime_pin_kernel(Runtime *runtime, DeviceKernel *kernel, const void *host_address);
// Unpins every kernel, if no graph or capture is left.
void runtime_unpin_kernels(Runtime *runtime);
// Converts a kernel node's parameters to the Driver API's form. Builds and pins the kernel.
cudaError_t runtime_convert_kernel_node(const struct cudaKernelNodeParams *parameters,
                                        CUDA_KERNEL_NODE_PARAMS *launch);
// Destroys an executable graph, along with the record of its kernels.
cudaError_t runtime_release_executable(CUgraphExec executable);
