// Graphs and the kernels in them. A graph holds a kernel as it was built at the time. So a kernel
// that may be in one stays loaded when it is redefined, and launching that graph is then refused.
#pragma once
#include "device/runtime/private.h"

void runtime_graphs_init(Runtime *runtime);
void runtime_graphs_clear(Runtime *runtime);

// Notes that a capture has begun (+1) or ended (-1) in this stream.
void runtime_count_capture(Runtime *runtime, CUstream stream, int change);
gboolean runtime_began_capture(Runtime *runtime, CUstream stream);
// Comes after cuStreamEndCapture, with its result, which it returns. graph may be NULL.
cudaError_t runtime_conclude_capture(CUstream stream, CUresult result, const CUgraph *graph);
// Ends the capture that began in this stream, or with NULL in any of the current context's, and
// discards its graph.
void runtime_abandon_captures(Runtime *runtime, CUstream stream);

// Keeps the kernel loaded for as long as there are graphs.
void runtime_pin_kernel(Runtime *runtime, DeviceKernel *kernel, const void *host_address);
// Lets the kernels go, if no graph or capture is left.
void runtime_unpin_kernels(Runtime *runtime);
// Builds and pins the node's kernel.
cudaError_t runtime_convert_kernel_node(const struct cudaKernelNodeParams *parameters,
                                        CUDA_KERNEL_NODE_PARAMS *launch);
