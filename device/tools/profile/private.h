// What the files of the profiler share.
#pragma once
#include "device/simt/exact/block.h"
#include "device/tools/instrumentation.h"
#include "device/tools/profile/profile.h"

// One worker's part in a launch.
typedef struct {
  ExactObserver observer;
  guint64 shared; // Where the block's shared memory starts.
  // What each lane of the group at hand has brought.
  guint64 values[SIMT_WARP_SIZE], sizes[SIMT_WARP_SIZE];
  ProfileLine counts[]; // By site.
} ProfileRun;

// What a kernel calls, as X(name, parameters after the worker).
#define PROFILE_CALLS(X)                                                                           \
  /* The size is moved in pieces of the given width, each a request. */                            \
  X(cpu_tool_warp_access,                                                                          \
    (guint32 site, guint32 kind, guint64 address, guint64 size, guint32 width))                    \
  X(cpu_tool_warp_branch, (guint32 site, guint32 way))                                             \
  /* At the end of a loop's lap, where lanes wait for each other. */                               \
  X(cpu_tool_warp_iteration, (guint32 unused))                                                     \
  X(cpu_tool_operations, (guint32 site, guint32 count))
#define PROFILE_AFTER_WORKER(...) (CpuWorker * worker, __VA_ARGS__)
#define X(name, parameters) void name PROFILE_AFTER_WORKER parameters;
PROFILE_CALLS(X)
#undef X

// instrument.c: the passes.
gboolean profile_keep_vectors(Lowering *lowering);
gboolean profile_count_branches(Lowering *lowering);
gboolean profile_count_operations(Lowering *lowering);
gboolean profile_count_accesses(Lowering *lowering);
