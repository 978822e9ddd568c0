// A loaded kernel: its SIMT form, and the machine code built from that for each variant of launch,
// such as its block size. This is where an engine is chosen.
#pragma once
#include "device/cpu/context.h"
#include "device/simt/wide/wide.h"
#include "device/tools/probe.h"

typedef struct CpuBuild {
  WideVariant variant;
  WideCode *wide; // Exactly one of these two is set.
  const ExactCode *exact;
  char *reason; // Why it is not the wide engine.
  struct CpuBuild *next;
} CpuBuild;

typedef struct CUfunc_st {
  CpuDevice *device;
  LLVMContextRef context;
  CpuLowered lowered;
  int level;
  guint limits; // A bit for each CUlimit that it relies on.
  atomic_int dynamic_shared_limit, carveout;
  ExactCode *exact; // It serves every block size.
  _Atomic(CpuBuild *) builds, last_used;
  GBytes *bitcode; // From which it is lowered again for a tool.
  CpuProbed *probed;
} CpuKernel;

CpuKernel *cpu_kernel_new(CpuDevice *device, const DriverImage *image, GError **error);
// None of its launches may be pending.
void cpu_kernel_free(CpuKernel *kernel);
// Builds on first use. Thread-safe.
const CpuBuild *cpu_kernel_build(CpuKernel *kernel, const guint32 grid_size[3],
                                 const guint32 block_size[3], GError **error);
// Likewise, for the checker or the profiler.
const CpuProbed *cpu_kernel_probe(CpuKernel *kernel, const CpuTool *tool, GError **error);
