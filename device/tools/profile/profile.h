// The profiler. For each source line it counts the memory requests that a GPU's warps would make,
// their divergent branches, and their floating-point operations. This is the profiler's only public
// header. Thread-safe.
#pragma once
#include "cuda/tandem/driver_api_types.h"
#include "device/cpu/control.h"
#include "device/simt/place.h"

typedef struct Profiler Profiler;

// A request is one memory instruction of one warp. The cost of a request is counted in 32-byte
// sectors for global memory, and in passes over the banks for shared memory.
typedef struct {
  guint64 requests, bytes;
  guint64 cost, least_cost; // least_cost is the cost if the same bytes had the best layout.
} ProfileTraffic;

typedef enum { PROFILE_LOADS, PROFILE_STORES, PROFILE_SHARED, PROFILE_TRAFFICS } ProfileTrafficKind;

typedef struct {
  CpuPlace place;
  ProfileTraffic traffic[PROFILE_TRAFFICS]; // An atomic operation on global memory is a store.
  guint64 branches, divergent_branches;     // Counted for each warp.
  guint64 operations;                       // Floating-point operations, counted for each thread.
} ProfileLine;

typedef struct {
  char *name; // The linker name.
  guint64 launches;
  GArray *lines; // The ProfileLines that have a count other than 0.
} ProfileKernel;

// Starts counting the kernels that the device launches. Files under the library folders are not the
// user's, and their work is charged to the user's line that called them.
Profiler *profiler_start(CpuDevice *device, GStrv library_folders);
void profiler_stop(Profiler *profiler);
// The profiled launches must have finished.
void profiler_free(Profiler *profiler);
// Builds the instrumented kernel now, so that the launch does not have to. The function must be
// valid.
void profiler_prepare(Profiler *profiler, CUfunction function);
// The ProfileKernels of the finished launches, in order of first launch. The profiler owns them.
const GPtrArray *profiler_kernels(Profiler *profiler);
void profile_line_add(ProfileLine *sum, const ProfileLine *line);
