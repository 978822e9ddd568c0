// The previous interface of this folder, until device/driver has moved to the new one.
#pragma once
#include "device/driver/cpu/cpu.h"

void cpu_contexts_init(CpuDevice *device);
void cpu_contexts_clear(CpuDevice *device);
CUresult cpu_check_context(CpuDevice *device, const CpuContext *handle);
void cpu_disable_peers(CpuContext *context);
gboolean cpu_context_reaches(const CpuContext *context, const CpuAllocation *allocation);

CpuQueue *cpu_old_queue_new(CpuDevice *device);
#define cpu_queue_new(device) cpu_old_queue_new(device)
#define CPU_GROUP(x) _Generic(x, CpuContext *: &((CpuContext *)(x))->streams, default: x)
#define cpu_queue_add_context(queue, context)                                                      \
  cpu_queue_add_group(queue, &(context)->streams, context)
#define cpu_queue_take_default_streams(queue, x) cpu_queue_take_default_streams(queue, CPU_GROUP(x))
#define cpu_queue_add_stream(queue, x, ...) cpu_queue_add_stream(queue, CPU_GROUP(x), __VA_ARGS__)
#define cpu_queue_default_stream(queue, x, s) cpu_queue_default_stream(queue, CPU_GROUP(x), s)
#define exact_code_run(...) cpu_worker_run_exact(worker, __VA_ARGS__)
#define followed_pointers dereferenced_pointers
#define CpuProbed CpuInstrumented
#define CPU_PROBE_SPARE_BYTES CPU_TOOL_SPARE_BYTES
#define cpu_probed_new(tool, ...) (tool)->ops->build(tool, __VA_ARGS__)
#define cpu_probed_free(kernel, device) (kernel)->ops->free(kernel, device)
#define cpu_kernel_probe cpu_kernel_instrument
