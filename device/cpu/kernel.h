// A kernel of a loaded module: its SIMT form, and the machine code that is built from that form for
// each variant of launch, such as each block size. This is where the engine is chosen. The driver's
// module owns the kernel, and gives it out as a CUfunction.
#pragma once
#include "device/cpu/context.h"
#include "device/cpu/tool.h"
#include "device/simt/wide/wide.h"

// The code for one variant of launch. It lasts as long as its kernel.
typedef struct CpuBuild {
  WideVariant variant;
  WideCode *wide; // Exactly one of wide and exact is set.
  const ExactCode *exact;
  char *reason; // Why the wide engine is not used, or NULL.
  struct CpuBuild *next;
} CpuBuild;

typedef struct CUfunc_st {
  CpuDevice *device;
  LLVMContextRef context;
  CpuLowered lowered;
  int level;
  guint limits; // A bit for each CUlimit that the kernel relies on.
  atomic_int dynamic_shared_limit, carveout;
  ExactCode *exact; // One build for the exact engine serves every variant.
  _Atomic(CpuBuild *) builds, last_used;
  GBytes *bitcode;               // The NVPTX IR, which is lowered again for each tool.
  CpuInstrumented *instrumented; // A list, with one item for each tool that has been used.
} CpuKernel;

typedef struct {
  // Unoptimised NVPTX IR with one kernel, whose only variables are __shared__ ones and constants
  // with local linkage. It is the only module of its LLVM context.
  LLVMModuleRef module;
  GBytes *bitcode;       // Of the same module.
  int level;             // The optimisation level, from 0 to 3.
  GStrv library_folders; // As in CpuLowered.
} CpuKernelSource;

// Lowers a kernel. Takes ownership of the source's module and its LLVM context, even on failure.
CpuKernel *cpu_kernel_new(CpuDevice *device, const CpuKernelSource *source, GError **error);
// No launch of the kernel may be queued or running.
void cpu_kernel_free(CpuKernel *kernel);
// The code for a launch of this shape, which is built on first use. Thread-safe.
const CpuBuild *cpu_kernel_build(CpuKernel *kernel, const guint32 grid_size[3],
                                 const guint32 block_size[3], GError **error);
// The code of the last launch, or else for a typical block size. NULL if it cannot be built.
const CpuBuild *cpu_kernel_typical_build(CpuKernel *kernel);
// The kernel as the checker or the profiler runs it, which is built on first use. Thread-safe.
const CpuInstrumented *cpu_kernel_instrument(CpuKernel *kernel, const CpuTool *tool,
                                             GError **error);
