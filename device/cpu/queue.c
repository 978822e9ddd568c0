// Unfinished work forms a dependency graph: each piece counts the pieces that it waits for, and
// lists the pieces that wait for it. One lock guards the graph and both pools, and that lock is
// never held while work runs.
#include "device/cpu/queue.h"

#include "device/cpu/clock.h"
#include "device/cpu/pool.h"

enum { MAX_BACKLOG = 8192, WAIT_SPIN_MICROSECONDS = 15 };

struct CpuQueue {
  CpuFailure *failure;
  pthread_mutex_t lock;
  CpuPool kernels, callbacks; // Callbacks may block, so they have a thread of their own.
  GHashTable *streams;
  // The streams that have had work since they were last retired, which are the only ones that can
  // hold other work up. So a program's idle streams cost it nothing.
  GPtrArray *active;
  guint active_limit; // The length of `active` at which its idle streams are retired.
  guint64 submitted, last_stream_id;
  atomic_bool is_in_run; // See cpu_queue_continue_run.
  atomic_uint backlog;   // How many pieces of work are unfinished.
  CpuEventCount finished;
  guint64 idle_since, discounted; // In nanoseconds. See cpu_queue_discount_build.

  CpuQueueObserver observer;
  atomic_bool is_ordering;
  guint64 numbered;
  GHashTable *retired; // CUcontext → Retired.
};

// The predecessors of a context's retired streams, and of those among them that are blocking.
typedef struct {
  CpuPredecessors all, blocking;
} Retired;

static void stream_free(void *stream) {
  g_clear_pointer(&((CpuStream *)stream)->last, cpu_work_unref);
  g_free(stream);
}

static CpuStream *add_stream(CpuQueue *queue, const CpuStreamGroup *group, unsigned flags,
                             int priority) {
  CpuStream *stream = g_new(CpuStream, 1);
  *stream = (CpuStream){.id = ++queue->last_stream_id,
                        .flags = flags,
                        .hints.priority = priority,
                        .context = group->context,
                        .group = group};
  g_hash_table_add(queue->streams, stream);
  return stream;
}

static gboolean is_pending(const CpuWork *work) { return work && !work->is_done; }

// Hands work to its pool, or to `finished` if there is nothing to run.
static void start(CpuQueue *queue, CpuWork *work, GQueue *finished) {
  work->link.data = work;
  if (work->count == 0 || cpu_work_is_cancelled(work, queue->failure))
    g_queue_push_tail_link(finished, &work->link);
  else
    cpu_pool_add(work->is_callback ? &queue->callbacks : &queue->kernels, work);
}

// Completes each piece of work in the list, and starts the work that was waiting only for it.
static void finish_all(CpuQueue *queue, GQueue *finished) {
  for (GList *link = NULL; (link = g_queue_pop_head_link(finished));) {
    g_autoptr(CpuWork) work = link->data;
    if (work->on_finished)
      work->on_finished(work);
    if (work->activity)
      queue->observer.on_finish(queue->observer.data, work);
    queue->idle_since = cpu_nanoseconds();
    work->finish_time = queue->idle_since - queue->discounted;
    work->followers = g_slist_reverse(work->followers);
    for (GSList *item = work->followers; item; item = item->next)
      if (--((CpuWork *)item->data)->blockers == 0)
        start(queue, item->data, finished);
    g_clear_pointer(&work->followers, g_slist_free);
    // In this order, because a thread that sees an empty backlog skips the lock and takes all work
    // to be done.
    work->is_done = TRUE;
    queue->backlog--;
    if (work->is_awaited)
      cpu_eventcount_wake_all(&queue->finished);
  }
}

static void on_finished(CpuWork *work, void *data) {
  CpuQueue *queue = data;
  cpu_eventcount_note_waker(&queue->finished);
  GQueue finished = G_QUEUE_INIT;
  g_queue_push_tail_link(&finished, &work->link);
  // The calling thread will look for new work in its own pool, so only the other pool needs waking.
  CpuPool *other = work->is_callback ? &queue->kernels : &queue->callbacks;
  finish_all(queue, &finished);
  cpu_pool_wake(other, cpu_pool_start_threads(other, 1));
}

CpuQueue *cpu_queue_new(CpuResources resources, guint threads) {
  CpuQueue *queue = g_new0(CpuQueue, 1);
  queue->failure = resources.failure;
  // An adaptive mutex spins first, which suits a lock that is held for less time than a sleep
  // takes.
  queue->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  CpuPoolOptions options = {.resources = resources,
                            .size = threads,
                            .lock = &queue->lock,
                            .on_finished = on_finished,
                            .data = queue};
  cpu_pool_init(&queue->kernels, options);
  options.size = 1;
  cpu_pool_init(&queue->callbacks, options);
  queue->streams = g_hash_table_new_full(NULL, NULL, stream_free, NULL);
  queue->active = g_ptr_array_new();
  queue->retired = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  return queue;
}

void cpu_queue_free(CpuQueue *queue) {
  cpu_pool_clear(&queue->kernels);
  cpu_pool_clear(&queue->callbacks);
  g_hash_table_unref(queue->retired);
  g_ptr_array_unref(queue->active);
  g_hash_table_unref(queue->streams);
  pthread_mutex_destroy(&queue->lock);
  g_free(queue);
}

CpuStream *cpu_queue_add_stream(CpuQueue *queue, const CpuStreamGroup *group, unsigned flags,
                                int priority) {
  pthread_mutex_lock(&queue->lock);
  CpuStream *stream = add_stream(queue, group, flags, priority);
  pthread_mutex_unlock(&queue->lock);
  return stream;
}

void cpu_queue_add_group(CpuQueue *queue, CpuStreamGroup *group, CUcontext context) {
  group->context = context;
  group->legacy = cpu_queue_add_stream(queue, group, 0, 0);
  group->per_thread = g_hash_table_new(NULL, NULL);
}

GList *cpu_queue_take_default_streams(CpuQueue *queue, CpuStreamGroup *group) {
  pthread_mutex_lock(&queue->lock);
  GList *streams = g_hash_table_get_values(group->per_thread);
  g_clear_pointer(&group->per_thread, g_hash_table_unref);
  streams = g_list_prepend(streams, g_steal_pointer(&group->legacy));
  pthread_mutex_unlock(&queue->lock);
  return streams;
}

static void retire(CpuQueue *queue, CpuStream *stream) {
  Retired *retired = g_hash_table_lookup(queue->retired, stream->context);
  if (!retired)
    g_hash_table_insert(queue->retired, stream->context, retired = g_new0(Retired, 1));
  cpu_predecessors_join(&retired->all, &stream->predecessors);
  if (!(stream->flags & CU_STREAM_NON_BLOCKING))
    cpu_predecessors_join(&retired->blocking, &stream->predecessors);
  stream->is_active = FALSE;
  if (stream->is_destroyed)
    g_hash_table_remove(queue->streams, stream);
}

static void retire_idle_streams(CpuQueue *queue) {
  for (guint i = queue->active->len; i-- > 0;)
    if (!is_pending(((CpuStream *)queue->active->pdata[i])->last))
      retire(queue, g_ptr_array_steal_index_fast(queue->active, i));
  queue->active_limit = 2 * queue->active->len;
}

static void activate(CpuQueue *queue, CpuStream *stream) {
  if (stream->is_active)
    return;
  if (queue->active->len > queue->active_limit)
    retire_idle_streams(queue);
  stream->is_active = TRUE;
  g_ptr_array_add(queue->active, stream);
}

void cpu_queue_remove_stream(CpuQueue *queue, CpuStream *stream) {
  pthread_mutex_lock(&queue->lock);
  stream->is_destroyed = TRUE;
  if (!stream->is_active)
    g_hash_table_remove(queue->streams, stream);
  pthread_mutex_unlock(&queue->lock);
}

CpuStream *cpu_queue_default_stream(CpuQueue *queue, CpuStreamGroup *group, CUstream handle) {
  if (handle != CU_STREAM_PER_THREAD)
    return group->legacy;
  pthread_mutex_lock(&queue->lock);
  GHashTable *streams = group->per_thread;
  CpuStream *stream = g_hash_table_lookup(streams, (void *)pthread_self());
  if (!stream) {
    stream = add_stream(queue, group, 0, 0);
    g_hash_table_insert(streams, (void *)pthread_self(), stream);
  }
  pthread_mutex_unlock(&queue->lock);
  return stream;
}

// If `earlier` is unfinished, makes `work` wait for it and returns 1. A NULL `work` only counts.
static guint follow(CpuWork *work, CpuWork *earlier) {
  if (!is_pending(earlier))
    return 0;
  if (work)
    earlier->followers = g_slist_prepend(earlier->followers, work);
  return 1;
}

static guint follow_stream(CpuWork *work, CpuPredecessors *predecessors, const CpuStream *stream) {
  if (predecessors)
    cpu_predecessors_join(predecessors, &stream->predecessors);
  return follow(work, stream->last);
}

static void join_retired(CpuQueue *queue, CpuPredecessors *predecessors, CUcontext context,
                         gboolean only_blocking) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, queue->retired);
  Retired *retired = NULL;
  for (void *owner = NULL; g_hash_table_iter_next(&iterator, &owner, (void **)&retired);)
    if (!context || owner == context)
      cpu_predecessors_join(predecessors, only_blocking ? &retired->blocking : &retired->all);
}

// Makes the work wait for the streams that it must follow, adds their predecessors to the set, and
// returns how many are busy. The work and the set may be NULL. A context's legacy stream and its
// blocking streams wait for each other. Work with no stream waits for every stream of the context,
// or for all streams if there is no context.
static guint follow_streams(CpuQueue *queue, CpuWork *work, CpuPredecessors *predecessors,
                            CUcontext context, const CpuStream *stream) {
  const CpuStream *legacy = stream ? stream->group->legacy : NULL;
  if (stream != legacy)
    return follow_stream(work, predecessors, stream) +
           (stream->flags & CU_STREAM_NON_BLOCKING ? 0 : follow_stream(work, predecessors, legacy));
  context = stream ? stream->context : context;
  retire_idle_streams(queue);
  if (predecessors)
    join_retired(queue, predecessors, context, stream != NULL);
  guint blockers = 0;
  for (guint i = 0; i < queue->active->len; i++) {
    const CpuStream *other = queue->active->pdata[i];
    if ((!context || other->context == context) &&
        (!stream || !(other->flags & CU_STREAM_NON_BLOCKING)))
      blockers += follow_stream(work, predecessors, other);
  }
  return blockers;
}

// Completes the predecessors of work that is being added to a stream.
static void record_order(CpuQueue *queue, CpuStream *stream, CpuWork *work, const CpuWork *after) {
  if (after)
    cpu_predecessors_join(&work->predecessors, &after->predecessors);
  if (work->activity) {
    queue->is_ordering = TRUE;
    cpu_predecessors_add(&work->predecessors, queue->numbered);
    queue->observer.on_submit(queue->observer.data, work, stream, queue->numbered++);
  }
  stream->predecessors = work->predecessors;
}

// The work becomes the last in its stream only if is_in_stream is set. The marker of a host thread
// that is merely waiting must not hold up other streams.
static void enqueue(CpuQueue *queue, CpuStream *stream, CpuWork *work, CpuWork *after,
                    gboolean is_in_stream) {
  pthread_mutex_lock(&queue->lock);
  g_atomic_rc_box_acquire(work);
  queue->backlog++;
  work->serial = queue->submitted++;
  gboolean is_ordered =
      is_in_stream && !stream->is_nested && (queue->is_ordering || work->activity);
  work->blockers =
      follow_streams(queue, work, is_ordered ? &work->predecessors : NULL, work->context, stream) +
      follow(work, after);
  if (is_ordered)
    record_order(queue, stream, work, after);
  if (is_in_stream) {
    activate(queue, stream);
    g_clear_pointer(&stream->last, cpu_work_unref);
    stream->last = g_atomic_rc_box_acquire(work);
  }
  CpuPool *pool = work->is_callback ? &queue->callbacks : &queue->kernels;
  cpu_eventcount_note_waker(&pool->work_added);
  CpuWakeUp wake_up = {0};
  if (work->blockers == 0) {
    GQueue finished = G_QUEUE_INIT;
    start(queue, work, &finished);
    finish_all(queue, &finished);
    // Waking one worker is enough: that worker wakes the others, at no cost to this thread.
    wake_up = cpu_pool_start_threads(pool, 1);
  }
  pthread_mutex_unlock(&queue->lock);
  cpu_pool_wake(pool, wake_up);
}

void cpu_queue_submit(CpuQueue *queue, CpuStream *stream, CpuWork *work, CpuWork *after) {
  work->context = work->context ? work->context : stream->context;
  enqueue(queue, stream, work, after, TRUE);
  while (queue->backlog > MAX_BACKLOG && !work->is_done && !cpu_current_worker())
    g_usleep(G_TIME_SPAN_MILLISECOND);
}

void cpu_queue_submit_last(CpuQueue *queue, CpuWork *work) {
  enqueue(queue, NULL, work, NULL, FALSE);
}

gboolean cpu_queue_is_clear(CpuQueue *queue, CpuStream *stream) {
  if (queue->backlog == 0)
    return TRUE;
  pthread_mutex_lock(&queue->lock);
  gboolean is_clear = follow_streams(queue, NULL, NULL, NULL, stream) == 0;
  pthread_mutex_unlock(&queue->lock);
  return is_clear;
}

gboolean cpu_queue_is_idle(CpuQueue *queue, CpuStream *stream) {
  if (stream == stream->group->legacy)
    return cpu_queue_is_clear(queue, stream);
  pthread_mutex_lock(&queue->lock);
  gboolean is_idle = !is_pending(stream->last);
  pthread_mutex_unlock(&queue->lock);
  return is_idle;
}

gboolean cpu_queue_continue_run(CpuQueue *queue) {
  return atomic_exchange(&queue->is_in_run, TRUE);
}

void cpu_queue_discount_build(CpuQueue *queue, guint64 start) {
  pthread_mutex_lock(&queue->lock);
  if (!queue->backlog) {
    guint64 now = cpu_nanoseconds();
    queue->discounted += now - MAX(start, queue->idle_since);
    queue->idle_since = now;
  }
  pthread_mutex_unlock(&queue->lock);
}

void cpu_queue_wait(CpuQueue *queue, CpuWork *work) {
  work->is_awaited = TRUE;
  queue->is_in_run = FALSE;
  for (guint seen = queue->finished.epoch; !work->is_done; seen = queue->finished.epoch)
    cpu_eventcount_wait(&queue->finished, seen, WAIT_SPIN_MICROSECONDS);
}

// The caller holds the lock.
static void note_finished(CpuQueue *queue, const CpuPredecessors *finished) {
  if (queue->is_ordering)
    queue->is_ordering = queue->observer.on_wait(queue->observer.data, finished);
}

static void note_streams_finished(CpuQueue *queue, CUcontext context, const CpuStream *stream) {
  if (!queue->is_ordering)
    return;
  CpuPredecessors finished = {0};
  pthread_mutex_lock(&queue->lock);
  if (stream && stream != stream->group->legacy)
    finished = stream->predecessors;
  else
    follow_streams(queue, NULL, &finished, context, stream);
  note_finished(queue, &finished);
  pthread_mutex_unlock(&queue->lock);
}

void cpu_queue_drain(CpuQueue *queue, CUcontext context, CpuStream *stream) {
  queue->is_in_run = FALSE;
  if (queue->backlog) {
    g_autoptr(CpuWork) marker = cpu_work_new(sizeof *marker);
    marker->context = context;
    enqueue(queue, stream, marker, NULL, FALSE);
    cpu_queue_wait(queue, marker);
  }
  if (!stream)
    note_streams_finished(queue, context, NULL);
}

void cpu_queue_observe(CpuQueue *queue, CpuQueueObserver observer) {
  pthread_mutex_lock(&queue->lock);
  queue->observer = observer;
  queue->is_ordering = FALSE;
  pthread_mutex_unlock(&queue->lock);
}

gboolean cpu_queue_is_ordering(const CpuQueue *queue) { return queue->is_ordering; }

void cpu_queue_note_idle(CpuQueue *queue, const CpuStream *stream) {
  note_streams_finished(queue, NULL, stream);
}

void cpu_queue_note_done(CpuQueue *queue, const CpuWork *work) {
  if (!queue->is_ordering)
    return;
  pthread_mutex_lock(&queue->lock);
  note_finished(queue, &work->predecessors);
  pthread_mutex_unlock(&queue->lock);
}

CpuPredecessors cpu_queue_swap_predecessors(CpuQueue *queue, CpuStream *stream,
                                            const CpuPredecessors *predecessors) {
  pthread_mutex_lock(&queue->lock);
  CpuPredecessors old = stream->predecessors;
  stream->predecessors = *predecessors;
  activate(queue, stream);
  pthread_mutex_unlock(&queue->lock);
  return old;
}
