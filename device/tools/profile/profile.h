// The profiler: it counts, for each source line, what a GPU's warps would ask of its memory, how
// often they diverge, and their floating-point operations. This header is all that the rest of the
// library sees of it. Thread-safe.
#pragma once
#include "cuda/tandem/driver_api_types.h"
#include "device/cpu/control.h"
#include "device/simt/place.h"

typedef struct Profiler Profiler;

// A request is one instruction of one warp. The cost of one to global memory is in 32-byte sectors,
// and to shared memory in passes over the banks.
typedef struct {
  guint64 requests, bytes;
  guint64 cost, least_cost; // The second is what the best layout of the same bytes would need.
} ProfileTraffic;

typedef enum { PROFILE_LOADS, PROFILE_STORES, PROFILE_SHARED, PROFILE_TRAFFICS } ProfileTrafficKind;

typedef struct {
  CpuPlace place;
  ProfileTraffic traffic[PROFILE_TRAFFICS]; // An atomic operation on global memory is a store.
  guint64 branches, divergent_branches;     // By warps.
  guint64 operations;                       // On floating-point numbers, by threads.
} ProfileLine;

typedef struct {
  char *name; // The linker's.
  guint64 launches;
  GArray *lines; // Those that did something.
} ProfileKernel;

// Kernels that the device launches from now on are counted. Files under the folders are not the
// user's, and what they do is charged to the line that called them.
Profiler *profiler_start(CpuDevice *device, GStrv library_folders);
void profiler_stop(Profiler *profiler);
// Its launches must have finished.
void profiler_free(Profiler *profiler);
// Builds the kernel now, so that its launch does not have to.
void profiler_prepare(Profiler *profiler, CUfunction function);
// The ProfileKernels of the launches that have finished, in the order of their first.
const GPtrArray *profiler_kernels(Profiler *profiler);
void profile_line_add(ProfileLine *sum, const ProfileLine *line);
