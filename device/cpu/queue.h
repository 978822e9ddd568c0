// Orders the device's work by the rules of CUDA streams. A piece of work starts when all the work
// that it must follow has finished, and a pool of threads then runs it. The queue owns its streams
// and pools. It is thread-safe, and holds no lock while a caller waits.
#pragma once
#include "device/cpu/hints.h"
#include "device/cpu/worker.h"

typedef struct CpuQueue CpuQueue;
typedef struct CUstream_st CpuStream;

// The default streams of one context. The context holds this struct, and the queue writes it.
typedef struct {
  CUcontext context; // The queue only compares and copies this pointer.
  CpuStream *legacy;
  GHashTable *per_thread; // pthread_t → CpuStream.
} CpuStreamGroup;

struct CUstream_st {
  guint64 id; // No other stream of the queue has had it.
  unsigned flags;
  CpuHints hints;
  CUcontext context;
  // The stream's work is part of a piece of work in another stream, which waits for it. The
  // observer is not told its order, since that work already stands for it.
  gboolean is_nested;

  // Only the queue uses the remaining fields.
  const CpuStreamGroup *group;
  CpuWork *last;
  CpuPredecessors predecessors; // Those of the next work in the stream.
  gboolean is_destroyed, is_active;
};

// Follows the order of the work that has an `activity`. The queue numbers that work, and calls
// these functions under its lock.
typedef struct {
  // The work's predecessors have been set.
  void (*on_submit)(void *data, CpuWork *work, const CpuStream *stream, guint64 number);
  // Called after the work's own on_finished, unless that has cleared the activity.
  void (*on_finish)(void *data, CpuWork *work);
  // The host knows that this work has finished. Returns whether any other still matters.
  gboolean (*on_wait)(void *data, const CpuPredecessors *finished);
  void *data;
} CpuQueueObserver;

// Up to `threads` threads will run kernels and copies. None is started yet.
CpuQueue *cpu_queue_new(CpuResources resources, guint threads);
// All work must have finished.
void cpu_queue_free(CpuQueue *queue);

// Initialises the group of a new context, with its legacy stream.
void cpu_queue_add_group(CpuQueue *queue, CpuStreamGroup *group, CUcontext context);
// Empties the group of a context that is being destroyed. The caller passes each stream in the
// result to cpu_queue_remove_stream, and frees the list.
GList *cpu_queue_take_default_streams(CpuQueue *queue, CpuStreamGroup *group);
CpuStream *cpu_queue_add_stream(CpuQueue *queue, const CpuStreamGroup *group, unsigned flags,
                                int priority);
// Work that is already in the stream still runs.
void cpu_queue_remove_stream(CpuQueue *queue, CpuStream *stream);
// The stream for the null handle, CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
CpuStream *cpu_queue_default_stream(CpuQueue *queue, CpuStreamGroup *group, CUstream handle);

// Adds work to the end of a stream, and takes a reference of its own to the work. The work also
// waits for `after`, unless that is NULL. The call blocks while thousands of pieces are unfinished.
void cpu_queue_submit(CpuQueue *queue, CpuStream *stream, CpuWork *work, CpuWork *after);
// Adds work that belongs to no stream, and that waits for everything now in any stream.
void cpu_queue_submit_last(CpuQueue *queue, CpuWork *work);
// Whether work submitted to the stream now would start at once.
gboolean cpu_queue_is_clear(CpuQueue *queue, CpuStream *stream);
// Whether the stream's work has finished. For a legacy stream, that includes the work of the
// blocking streams of its context.
gboolean cpu_queue_is_idle(CpuQueue *queue, CpuStream *stream);
// Returns whether this has been called before, with no wait for the queue since.
gboolean cpu_queue_continue_run(CpuQueue *queue);
// Tells the queue that a thread has been compiling from `start`, a time from cpu_nanoseconds, until
// now. The part of that time in which the device had no work is left out of the times of events.
void cpu_queue_discount_build(CpuQueue *queue, guint64 start);
void cpu_queue_wait(CpuQueue *queue, CpuWork *work);
// Waits until work submitted to the stream now would start. If `stream` is NULL, waits for every
// stream of the context. If both are NULL, waits for every stream.
void cpu_queue_drain(CpuQueue *queue, CUcontext context, CpuStream *stream);

// The queue must be idle. A zeroed observer removes the present one.
void cpu_queue_observe(CpuQueue *queue, CpuQueueObserver observer);
// Whether the observer is following any work. While it is, a dependency must be submitted even if
// it has been met already, and so must a marker for anything that is done without the queue.
gboolean cpu_queue_is_ordering(const CpuQueue *queue);
// Each tells the observer that the host has seen something finish. The first is for all that
// cpu_queue_is_idle looks at. cpu_queue_drain with no stream tells the observer itself.
void cpu_queue_note_idle(CpuQueue *queue, const CpuStream *stream);
void cpu_queue_note_done(CpuQueue *queue, const CpuWork *work);
// Replaces the predecessors of the stream's next work, and returns the old ones. With this, a
// graph's branches can run in one stream and still count as unordered.
CpuPredecessors cpu_queue_swap_predecessors(CpuQueue *queue, CpuStream *stream,
                                            const CpuPredecessors *predecessors);
