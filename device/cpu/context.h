// The state of one CPU device and of its contexts. The driver's entry points allocate both.
//
// One CpuDevice can present several CUDA devices, each with a primary context and any number of
// other contexts. Each context has its own allocations, streams, modules and limits. All contexts
// share the threads, the queue and the failure.
#pragma once
#include "base/jit/native.h"
#include "device/cpu/control.h"
#include "device/cpu/heap.h"
#include "device/cpu/queue.h"
#include "device/target/capacity.h"

#include <pthread.h>

typedef enum { CPU_ENGINE_ANY, CPU_ENGINE_WIDE, CPU_ENGINE_EXACT } CpuEngine;

typedef struct CUctx_st CpuContext;

// An entry in a thread's stack of contexts.
typedef struct CpuFrame {
  CpuContext *context;
  struct CpuFrame *below;
} CpuFrame;

// The struct stays allocated after the context is destroyed, since it may still be current on other
// threads. A destroyed primary context can be started again.
struct CUctx_st {
  CpuDevice *device;
  int ordinal;
  _Atomic guint64 id;
  atomic_bool is_destroyed;
  CpuFrame alone; // The bottom frame of every thread's stack that starts with this context.
  GSList *peers;  // The contexts whose memory this one may use. Guarded by the device's lock.

  atomic_uint flags;
  _Atomic gsize stack_limit, printf_limit, fetch_granularity;
  _Atomic gsize sync_depth, pending_launches, persisting_bytes; // These are only reported back.
  atomic_uint fixed_limits; // A bit for each CUlimit that a launched kernel has relied on.
  CpuHeap heap;

  CpuStreamGroup streams;
};

struct CpuDevice {
  int count;
  CpuContext *primaries[CPU_MAX_DEVICES];
  atomic_bool has_several_contexts;
  _Atomic guint64 last_context_id;
  pthread_key_t top_frame; // Each thread's topmost CpuFrame.
  int arch;                // The compute capability, such as 80.
  guint threads, multiprocessors;
  CpuEngine engine;
  atomic_bool is_timed;          // Launches are being timed, so they must run optimised code.
  atomic_bool has_timing_events; // The program has made an event that can give a time.
  char *name;
  CpuMemory *memory;
  NativeResolver resolve_helper; // Finds the native functions that kernels call.
  // The driver's side of cpu_runtime_call, for a thread of the launch that is running.
  gint64 (*serve_kernel)(CpuWork *launch, unsigned operation, guint64 thread,
                         const guint64 *arguments);

  // Set while kernels are checked or profiled. The device owns neither.
  struct Checker *checker;
  struct Profiler *profiler;
  _Atomic guint8 host_watch; // Which accesses host code must tell the checker of. See check.h.

  GHashTable *contexts, *frames; // Sets that own their CpuContexts and CpuFrames.

  // cpu_device_init creates the remaining fields.
  CpuFailure first_failure;
  CpuOutput output;
  CpuQueue *queue;
  NativeJitPool *jits;
  guint processors;         // Those that the process may use.
  atomic_uint builds_ahead; // The threads of cpu_builds_start that are at work.
  GMutex lock;              // Guards the sets above, the contexts' peers and the driver's events.
};

// The caller has set `threads`, `multiprocessors` and `memory`. No thread is started yet.
void cpu_device_init(CpuDevice *device);
// All work must have finished, and all kernels must have been freed.
void cpu_device_clear(CpuDevice *device);

static inline gboolean cpu_has_spare_processor(const CpuDevice *device) {
  return device->builds_ahead + 1 < device->processors;
}

static inline CUresult cpu_failure_code(const CpuDevice *device) {
  return cpu_failure_status(&device->first_failure);
}
// As cpu_failure_record, with a formatted cause.
CUresult cpu_fail(CpuDevice *device, CUresult code, const char *kernel, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

// Whether the context's kernels may use the allocation. On a GPU they would fault otherwise.
gboolean cpu_context_can_access(const CpuContext *context, const CpuAllocation *allocation);

// The device that the calling thread last passed to cpu_enter, or NULL.
CpuDevice *cpu_current_device(void);
// The top of the calling thread's stack of contexts, or NULL. The context may have been destroyed.
CpuContext *cpu_current_context(void);
// The same, but fails if there is no current context or it has been destroyed.
CUresult cpu_find_context(CpuContext **context);
void cpu_push_context(CpuContext *context);
void cpu_pop_context(void);
