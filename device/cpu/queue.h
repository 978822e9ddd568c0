// The order in which the device does things. Every launch, copy, callback and event is a piece of
// work in a stream. It starts once the work that it must follow has finished, and is then shared
// out by a pool. Thread-safe, and no wait holds a lock.
#pragma once
#include "device/cpu/pool.h"

typedef struct CpuQueue CpuQueue;

typedef struct CUstream_st {
  unsigned flags;
  int priority;
  CUcontext context;
  CpuWork *last;         // The queue's own.
  gboolean is_destroyed; // The queue's own.
} CpuStream;

// Starts no thread.
CpuQueue *cpu_queue_new(CpuDevice *device);
// All work must have finished.
void cpu_queue_free(CpuQueue *queue);

// Gives a new context its legacy stream.
void cpu_queue_add_context(CpuQueue *queue, CUcontext context);
// The legacy and per-thread streams of a context that is being destroyed, for the caller to remove.
GList *cpu_queue_take_default_streams(CpuQueue *queue, CUcontext context);
CpuStream *cpu_queue_add_stream(CpuQueue *queue, CUcontext context, unsigned flags, int priority);
// Its work still runs.
void cpu_queue_remove_stream(CpuQueue *queue, CpuStream *stream);
// The stream for the null handle, CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
CpuStream *cpu_queue_default_stream(CpuQueue *queue, CUcontext context, CUstream handle);

// Zeroed work of `size` bytes, starting with a CpuWork, with one reference. Left as it is, it does
// nothing but mark its place in a stream.
void *cpu_work_new(gsize size);
void cpu_work_unref(CpuWork *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuWork, cpu_work_unref)

// Takes a reference of its own. after is other work to follow, or NULL. Waits if the device is
// thousands of pieces behind.
void cpu_queue_submit(CpuQueue *queue, CpuStream *stream, CpuWork *work, CpuWork *after);
// Puts work in no stream, behind all that every stream has so far.
void cpu_queue_submit_last(CpuQueue *queue, CpuWork *work);
// Whether work submitted now would start at once.
gboolean cpu_queue_is_clear(CpuQueue *queue, CpuStream *stream);
// Whether the stream's work has finished. The legacy stream's includes all that it waits for.
gboolean cpu_queue_is_idle(CpuQueue *queue, CpuStream *stream);
void cpu_queue_wait(CpuQueue *queue, CpuWork *work);
// Waits until work submitted now would start. With no stream, waits for every stream of the
// context, and with neither for all.
void cpu_queue_drain(CpuQueue *queue, CUcontext context, CpuStream *stream);
