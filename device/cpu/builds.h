// The machine code of one lowering of a kernel: a build for each variant of launch, such as each
// block size. This is where the engine is chosen. A kernel owns one set of builds, and another for
// each tool that has been used.
#pragma once
#include "device/cpu/context.h"
#include "device/simt/exact/exact.h"
#include "device/simt/wide/wide.h"

// The code for one variant of launch. It lasts as long as its kernel.
typedef struct CpuBuild {
  WideVariant variant;
  WideCode *wide; // Exactly one of wide and exact is set.
  const ExactCode *exact;
  char *reason;       // Why the wide engine is not used, or NULL.
  gint64 nanoseconds; // The processor time that building it took.
  struct CpuBuild *next;
} CpuBuild;

// The owner sets the first five fields, and the others start as zeros.
typedef struct {
  CpuDevice *device;
  const SimtKernel *simt;
  NativeResolver resolve;
  int level;
  gboolean needs_exact; // The code makes calls that only the exact engine can.
  ExactCode *exact;     // One build for the exact engine serves every variant.
  _Atomic(CpuBuild *) first;
  GMutex lock;              // Guards the IR's context, and additions to the list.
  _Atomic(GThread *) ahead; // The thread that cpu_builds_start made last.
} CpuBuilds;

// Waits for a build that is under way.
void cpu_builds_clear(CpuBuilds *builds);
// The code for a launch of this shape, or NULL if it has not been built. Thread-safe.
const CpuBuild *cpu_builds_find(const CpuBuilds *builds, const guint32 grid_size[3],
                                const guint32 block_size[3]);
// The same, but builds the code if need be. With `is_brief`, only a few of the grid's blocks will
// run it, so it is built quickly. Thread-safe.
const CpuBuild *cpu_builds_get(CpuBuilds *builds, const guint32 grid_size[3],
                               const guint32 block_size[3], gboolean is_brief, GError **error);
// Starts building that code on another thread, so that cpu_builds_get has less or nothing to do. A
// failure is found again, and reported, by cpu_builds_get. Returns FALSE if there is no such
// thread.
gboolean cpu_builds_start(CpuBuilds *builds, const guint32 grid_size[3],
                          const guint32 block_size[3]);
