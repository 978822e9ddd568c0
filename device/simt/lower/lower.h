// The lowering: it turns one kernel's NVPTX IR (a DriverImage) into the SIMT form of simt.h, and
// learns on the way what a launch needs to know about the kernel.
#pragma once
#include "device/cpu/memory.h"
#include "device/simt/simt.h"

typedef struct {
  guint offset, size;
} CpuParameter;

typedef struct CpuProbed CpuProbed;

typedef struct {
  SimtKernel simt;
  CpuProbed *probed;     // If it is lowered for the checker or the profiler, what it is part of.
  GStrv library_folders; // As in DriverImage. Borrowed, and read only while it is lowered.
  char *name;            // The linker name.
  GArray *parameters;
  GArray *followed_pointers; // As foreign.h has them.
  guint parameter_bytes;
  guint shared_bytes; // Of static shared memory. The dynamic part starts there.
  guint local_bytes;
  guint max_threads;
  guint64 constants; // The device memory that holds string literals and tables, or 0.
} CpuLowered;

// Lowers kernel->simt.module in place, and fills in the rest. The error names what the CPU device
// cannot do, and where. The kernel must be cleared either way.
gboolean cpu_lower(CpuLowered *kernel, CpuMemory *memory, GError **error);
void cpu_lowered_clear(CpuLowered *kernel, CpuMemory *memory);

// The operations beyond simt.h's that the lowering leaves for the exact engine.
#define SIMT_SHARED_NAME "simt.shared" // ptr (): %shared, for functions other than the kernel.
#define SIMT_EXIT_NAME "simt.exit"     // void (): ends the thread.
// i32 (i32 barrier, i32 threads or 0 for all, i1 predicate, i1 waits): counts true predicates.
#define SIMT_NAMED_BARRIER_NAME "simt.barrier.named"
