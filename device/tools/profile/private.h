// The state and functions that the profiler's files share.
#pragma once
#include "device/simt/exact/block.h"
#include "device/tools/instrumentation.h"
#include "device/tools/profile/profile.h"

// One worker's counts for one launch.
typedef struct {
  ExactObserver observer;
  guint64 shared; // Where the block's shared memory starts.
  // The arguments that each lane of the running group has passed to the current call.
  guint64 values[SIMT_WARP_SIZE], sizes[SIMT_WARP_SIZE];
  ProfileLine counts[]; // Indexed by site.
} ProfileRun;

// The functions that an instrumented kernel calls, as X(name, parameters after the worker).
#define PROFILE_CALLS(X)                                                                           \
  /* The bytes are accessed in pieces of the given width, and each piece is one request. */        \
  X(cpu_tool_warp_access,                                                                          \
    (guint32 site, guint32 kind, guint64 address, guint64 size, guint32 width))                    \
  X(cpu_tool_warp_branch, (guint32 site, guint32 way))                                             \
  /* Called at the end of a loop iteration, only to make the lanes reconverge. */                  \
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
