// The state of one CPU device, and what its parts share: its contexts, the failure that
// stops it, and the handles that it has given out.
//
// It can present several devices, each with a primary context and any number of others. A context
// has its own memory, streams, modules and limits. All share the threads, the queue and the
// failure.
#pragma once
#include "base/jit/native.h"
#include "device/cpu/memory.h"
#include "device/cpu/output.h"
#include "device/cpu/queue.h"
#include "device/target/capacity.h"

typedef enum { CPU_ENGINE_ANY, CPU_ENGINE_WIDE, CPU_ENGINE_EXACT } CpuEngine;

// The kind of a handle, and how to free one that the program has left.
typedef struct {
  void (*free)(CpuDevice *device, void *object);
} CpuHandleType;

typedef struct CUctx_st CpuContext;

// An entry in a thread's stack of contexts.
typedef struct CpuFrame {
  CpuContext *context;
  struct CpuFrame *below;
} CpuFrame;

// It outlasts its destruction, since other threads may still have it current. A primary one can be
// started again.
struct CUctx_st {
  CpuDevice *device;
  int ordinal;
  _Atomic guint64 id;
  atomic_bool is_destroyed;
  CpuFrame alone; // Serves every thread whose stack begins with this context.
  GSList *peers;  // The contexts whose memory it may use. Under the device's lock.

  atomic_uint flags;
  _Atomic gsize stack_limit, printf_limit, heap_limit, fetch_granularity;
  atomic_uint fixed_limits; // A bit for each CUlimit that a launched kernel has relied on.
  _Atomic gsize heap_used;

  CpuStream *legacy;      // The queue's own.
  GHashTable *per_thread; // The queue's own: pthread_t → CpuStream.
};

struct CpuDevice {
  int count;
  CpuContext *primaries[CPU_MAX_DEVICES];
  atomic_bool has_several_contexts;
  _Atomic guint64 last_context_id;
  pthread_key_t top_frame;
  int arch;
  guint threads, multiprocessors;
  CpuEngine engine;
  atomic_bool is_timed; // See device_set_timed.
  char *name;

  CpuMemory *memory;
  CpuQueue *queue;
  struct CpuCaptures *captures;
  struct CpuPools *memory_pools;
  CpuOutput output;

  struct Checker *checker; // Set while kernels are checked or profiled. Neither is owned.
  struct Profiler *profiler;

  GMutex build_lock; // For the JIT and every kernel's IR.
  NativeJit *jit;

  GMutex lock;                   // For the rest, and the fields of events.
  GHashTable *contexts, *frames; // Sets that own them.
  GHashTable *handles, *owners;  // Object → its CpuHandleType, and its CpuContext.
  gint failure;                  // A CUresult, and atomic. Kernels stop when it is not 0.
  char *failure_cause, *failed_kernel;
};

// Makes the primary contexts, once there is a queue.
void cpu_contexts_init(CpuDevice *device);
void cpu_contexts_clear(CpuDevice *device);
// CUDA_SUCCESS for a context that is live.
CUresult cpu_check_context(CpuDevice *device, const CpuContext *handle);
// Takes back the access that the context has to others, and they to it.
void cpu_disable_peers(CpuContext *context);

// NULL if the calling thread has entered none.
CpuDevice *cpu_current_device(void);
// NULL if the calling thread has none. It may have been destroyed.
CpuContext *cpu_current_context(void);
// Fails in both those cases.
CUresult cpu_find_context(CpuContext **context);
void cpu_push_context(CpuContext *context);
void cpu_pop_context(void);
// Whether the context's kernels may use the allocation: on a GPU they would fault otherwise.
gboolean cpu_context_reaches(const CpuContext *context, const CpuAllocation *allocation);
// NULL on the program's threads. Async-signal-safe.
CpuWorker *cpu_current_worker(void);
void cpu_set_current_worker(CpuWorker *worker);

static inline CUresult cpu_failure_code(const CpuDevice *device) {
  return g_atomic_int_get(&device->failure);
}
gboolean cpu_is_interrupted(CpuDevice *device);
// Stops the device, unless it has already failed. kernel may be NULL. Returns the failure's code.
CUresult cpu_fail(CpuDevice *device, CUresult code, const char *kernel, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void cpu_name_interrupted_kernel(CpuDevice *device, const char *kernel);

// Handles come from user code, so each is looked up before it is followed. One belongs to the
// context that was current when it was added.
void cpu_handle_add(CpuDevice *device, const CpuHandleType *type, void *object);
gboolean cpu_handle_is(CpuDevice *device, const CpuHandleType *type, const void *object);
CpuContext *cpu_handle_context(CpuDevice *device, const void *object);
// Frees the object, if it is one.
CUresult cpu_handle_destroy(CpuDevice *device, const CpuHandleType *type, void *object);
