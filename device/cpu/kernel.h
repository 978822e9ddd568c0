// A kernel of a loaded module: its SIMT form, its machine code, and its copies for the checker and
// the profiler. The driver's module owns the kernel, and gives it out as a CUfunction.
#pragma once
#include "device/cpu/tool.h"

typedef struct CUfunc_st {
  CpuDevice *device;
  LLVMContextRef context;
  CpuLowered lowered;
  gboolean is_debugged;
  gboolean may_poll;      // It has a fence, or a volatile or atomic access.
  gboolean calls_runtime; // It calls the device runtime API, so it may launch kernels.
  // The value of a pointer to a kernel → that CpuKernel. The module owns the table.
  GHashTable *launchable;
  guint instruction_count; // Of the SIMT form.
  guint limits;            // A bit for each CUlimit that the kernel relies on.
  atomic_int dynamic_shared_limit, carveout;
  atomic_int cluster_attributes[5]; // From CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH on.
  CpuBuilds builds;
  // The block size of the last launch, with 16 bits for each axis, or 0.
  _Atomic guint64 last_block_size;
  CpuToolHistory history;
  GBytes *bitcode;         // The NVPTX IR, which is lowered again for each tool.
  const CpuPtxModule *ptx; // NULL unless the kernel was loaded as PTX.
  // A list, with one item for each tool that has been used, and the lock for adding to it.
  _Atomic(CpuInstrumented *) instrumented;
  GMutex instrumenting;
} CpuKernel;

typedef struct {
  // Unoptimised NVPTX IR with one kernel, whose only variables are __shared__ ones and constants
  // with local linkage. It is the only module of its LLVM context.
  LLVMModuleRef module;
  GBytes *bitcode;         // Of the same module.
  int level;               // The optimisation level, from 0 to 3.
  GStrv library_folders;   // As in CpuLowered.
  const CpuPtxModule *ptx; // As in CpuKernel. It must outlive the kernel.
  CpuTool *checker;        // The tool that its launches will be offered to, or NULL.
} CpuKernelSource;

// Lowers a kernel. Takes ownership of the source's module and its LLVM context, even on failure.
CpuKernel *cpu_kernel_new(CpuDevice *device, const CpuKernelSource *source, GError **error);
// No launch of the kernel may be queued or running.
void cpu_kernel_free(CpuKernel *kernel);
static inline void cpu_kernel_note_launch(CpuKernel *kernel, const guint32 size[3]) {
  atomic_store_explicit(&kernel->last_block_size, size[0] | size[1] << 16 | (guint64)size[2] << 32,
                        memory_order_relaxed);
}
// The code for the last launch's block size, or else for a typical one. NULL if it cannot be built.
const CpuBuild *cpu_kernel_typical_build(CpuKernel *kernel);
// The kernel as the checker or the profiler runs it, or NULL if it has not been lowered for that.
CpuInstrumented *cpu_kernel_find_instrumented(CpuKernel *kernel, const CpuTool *tool);
// The same, but lowers the kernel if need be. Both are thread-safe.
CpuInstrumented *cpu_kernel_instrument(CpuKernel *kernel, const CpuTool *tool, GError **error);
