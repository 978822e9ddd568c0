// The interface through which the CPU device runs kernels under a tool, which is the checker or the
// profiler. While a tool is in use, each kernel is built a second time with calls to the tool in
// it, and that build runs on the exact engine. device/tools implements this interface.
#pragma once
#include "device/cpu/context.h"
#include "device/cpu/lowering.h"
#include "device/simt/exact/exact.h"

typedef struct CpuToolOps CpuToolOps;

// The first member of a checker or a profiler.
typedef struct {
  const CpuToolOps *ops;
  GStrv library_folders; // Files under these are not the user's. Each ends with a slash.
} CpuTool;

// A kernel as it is built for one kind of tool. The uninstrumented kernel owns a list of these.
typedef struct CpuInstrumented {
  const CpuToolOps *ops;
  CpuLowered lowered;
  ExactCode *code;
  struct CpuInstrumented *next;
} CpuInstrumented;

// The execution configuration of a launch.
typedef struct {
  guint32 grid_size[3], block_size[3], dynamic_shared_bytes;
} CpuShape;

// A launch gives the tool this much device memory for its own use, after the block's shared memory.
enum { CPU_TOOL_SPARE_BYTES = 4096 };

struct CpuToolOps {
  // Both are called under the device's build lock. `build` takes ownership of the NVPTX module.
  CpuInstrumented *(*build)(const CpuTool *tool, CpuDevice *device, LLVMModuleRef module, int level,
                            GError **error);
  void (*free)(CpuInstrumented *kernel, CpuDevice *device);

  // Called on the launching thread. Its result is the `launch` argument of the next two.
  void *(*begin_launch)(CpuTool *tool, const CpuInstrumented *kernel, const CpuShape *shape);
  // Called on a worker before each batch of blocks. Its result is the worker's `observer`.
  ExactObserver *(*begin_run)(void *launch, CpuWorker *worker, const SimtBlocks *blocks);
  // Called under the queue's lock, when the launch has finished or been cancelled.
  void (*end_launch)(void *launch);
};
