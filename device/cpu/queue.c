// Work forms a graph: each piece counts the unfinished pieces that it follows, and lists those that
// follow it. One lock guards the graph and both pools, and is never held while work runs.
#include "device/cpu/queue.h"

#include "device/cpu/context.h"
#include "device/cpu/helpers/helpers.h"

enum { MAX_BACKLOG = 8192, WAIT_SPIN_MICROSECONDS = 15 };

struct CpuQueue {
  CpuDevice *device;
  pthread_mutex_t lock;
  CpuPool kernels, callbacks; // Callbacks may block, so they have a thread of their own.
  GPtrArray *streams;
  guint64 submitted;
  atomic_uint backlog;
  CpuBeacon finished;
};

void *cpu_work_new(gsize size) { return g_atomic_rc_box_alloc0(size); }

void cpu_work_unref(CpuWork *work) { g_atomic_rc_box_release(work); }

static void stream_free(void *stream) {
  g_clear_pointer(&((CpuStream *)stream)->last, cpu_work_unref);
  g_free(stream);
}

static CpuStream *add_stream(CpuQueue *queue, CpuContext *context, unsigned flags, int priority) {
  CpuStream *stream = g_memdup2(&(CpuStream){flags, priority, context}, sizeof *stream);
  g_ptr_array_add(queue->streams, stream);
  return stream;
}

static gboolean is_pending(const CpuWork *work) { return work && !work->is_done; }

// Hands work to its pool, or to `finished` if there is nothing to run.
static void start(CpuQueue *queue, CpuWork *work, GQueue *finished) {
  work->link.data = work;
  if (work->count == 0 || cpu_work_is_cancelled(work, queue->device))
    g_queue_push_tail_link(finished, &work->link);
  else
    cpu_pool_add(work->is_callback ? &queue->callbacks : &queue->kernels, work);
}

static void finish_all(CpuQueue *queue, GQueue *finished) {
  for (GList *link = NULL; (link = g_queue_pop_head_link(finished));) {
    g_autoptr(CpuWork) work = link->data;
    if (work->finish)
      work->finish(work, queue->device);
    work->finish_time = cpu_clock();
    work->followers = g_slist_reverse(work->followers);
    for (GSList *item = work->followers; item; item = item->next)
      if (--((CpuWork *)item->data)->blockers == 0)
        start(queue, item->data, finished);
    g_clear_pointer(&work->followers, g_slist_free);
    queue->backlog--;
    work->is_done = TRUE;
    if (work->is_awaited)
      cpu_beacon_wake_all(&queue->finished);
  }
}

static void on_finished(CpuWork *work, void *data) {
  CpuQueue *queue = data;
  cpu_beacon_attend(&queue->finished);
  GQueue finished = G_QUEUE_INIT;
  g_queue_push_tail_link(&finished, &work->link);
  // The calling worker sees to its own pool.
  CpuPool *other = work->is_callback ? &queue->kernels : &queue->callbacks;
  finish_all(queue, &finished);
  cpu_pool_wake(other, cpu_pool_staff(other, 1));
}

CpuQueue *cpu_queue_new(CpuDevice *device) {
  CpuQueue *queue = g_new0(CpuQueue, 1);
  queue->device = device;
  // It is held for less time than going to sleep takes.
  queue->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  cpu_pool_init(&queue->kernels, device, device->threads, &queue->lock, on_finished, queue);
  cpu_pool_init(&queue->callbacks, device, 1, &queue->lock, on_finished, queue);
  queue->streams = g_ptr_array_new_with_free_func(stream_free);
  return queue;
}

void cpu_queue_free(CpuQueue *queue) {
  cpu_pool_clear(&queue->kernels);
  cpu_pool_clear(&queue->callbacks);
  g_ptr_array_unref(queue->streams);
  pthread_mutex_destroy(&queue->lock);
  g_free(queue);
}

CpuStream *cpu_queue_add_stream(CpuQueue *queue, CpuContext *context, unsigned flags,
                                int priority) {
  pthread_mutex_lock(&queue->lock);
  CpuStream *stream = add_stream(queue, context, flags, priority);
  pthread_mutex_unlock(&queue->lock);
  return stream;
}

void cpu_queue_add_context(CpuQueue *queue, CpuContext *context) {
  context->legacy = cpu_queue_add_stream(queue, context, 0, 0);
  context->per_thread = g_hash_table_new(NULL, NULL);
}

GList *cpu_queue_take_default_streams(CpuQueue *queue, CpuContext *context) {
  pthread_mutex_lock(&queue->lock);
  GList *streams = g_hash_table_get_values(context->per_thread);
  g_clear_pointer(&context->per_thread, g_hash_table_unref);
  streams = g_list_prepend(streams, g_steal_pointer(&context->legacy));
  pthread_mutex_unlock(&queue->lock);
  return streams;
}

void cpu_queue_remove_stream(CpuQueue *queue, CpuStream *stream) {
  pthread_mutex_lock(&queue->lock);
  stream->is_destroyed = TRUE;
  for (guint i = queue->streams->len; i-- > 0;) {
    const CpuStream *other = queue->streams->pdata[i];
    if (other->is_destroyed && !is_pending(other->last))
      g_ptr_array_remove_index_fast(queue->streams, i);
  }
  pthread_mutex_unlock(&queue->lock);
}

CpuStream *cpu_queue_default_stream(CpuQueue *queue, CpuContext *context, CUstream handle) {
  if (handle != CU_STREAM_PER_THREAD)
    return context->legacy;
  pthread_mutex_lock(&queue->lock);
  GHashTable *streams = context->per_thread;
  CpuStream *stream = g_hash_table_lookup(streams, (void *)pthread_self());
  if (!stream) {
    stream = add_stream(queue, context, 0, 0);
    g_hash_table_insert(streams, (void *)pthread_self(), stream);
  }
  pthread_mutex_unlock(&queue->lock);
  return stream;
}

// Returns 1 if `earlier` is still to finish, and makes `work` follow it unless that is NULL.
static guint follow(CpuWork *work, CpuWork *earlier) {
  if (!is_pending(earlier))
    return 0;
  if (work)
    earlier->followers = g_slist_prepend(earlier->followers, work);
  return 1;
}

// A context's legacy stream and its blocking ones wait for each other.
static guint follow_streams(CpuQueue *queue, CpuWork *work, const CpuStream *stream) {
  const CpuStream *legacy = stream ? stream->context->legacy : NULL;
  if (stream != legacy)
    return follow(work, stream->last) +
           (stream->flags & CU_STREAM_NON_BLOCKING ? 0 : follow(work, legacy->last));
  const CpuContext *context = stream ? stream->context : work->context;
  guint blockers = 0;
  for (guint i = 0; i < queue->streams->len; i++) {
    const CpuStream *other = queue->streams->pdata[i];
    if ((!context || other->context == context) &&
        (!stream || !(other->flags & CU_STREAM_NON_BLOCKING)))
      blockers += follow(work, other->last);
  }
  return blockers;
}

// Marks the end of the stream only where is_in_stream says so: a host thread that merely waits must
// not hold up other streams.
static void enqueue(CpuQueue *queue, CpuStream *stream, CpuWork *work, CpuWork *after,
                    gboolean is_in_stream) {
  pthread_mutex_lock(&queue->lock);
  g_atomic_rc_box_acquire(work);
  queue->backlog++;
  work->serial = queue->submitted++;
  work->blockers = follow_streams(queue, work, stream) + follow(work, after);
  if (is_in_stream) {
    g_clear_pointer(&stream->last, cpu_work_unref);
    stream->last = g_atomic_rc_box_acquire(work);
  }
  CpuPool *pool = work->is_callback ? &queue->callbacks : &queue->kernels;
  cpu_beacon_attend(&pool->beacon);
  CpuWakeUp wake_up = {0};
  if (work->blockers == 0) {
    GQueue finished = G_QUEUE_INIT;
    start(queue, work, &finished);
    finish_all(queue, &finished);
    // One worker is enough: it calls the others, at no cost to this thread.
    wake_up = cpu_pool_staff(pool, 1);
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
  gboolean is_clear = follow_streams(queue, NULL, stream) == 0;
  pthread_mutex_unlock(&queue->lock);
  return is_clear;
}

gboolean cpu_queue_is_idle(CpuQueue *queue, CpuStream *stream) {
  if (stream == stream->context->legacy)
    return cpu_queue_is_clear(queue, stream);
  pthread_mutex_lock(&queue->lock);
  gboolean is_idle = !is_pending(stream->last);
  pthread_mutex_unlock(&queue->lock);
  return is_idle;
}

void cpu_queue_wait(CpuQueue *queue, CpuWork *work) {
  work->is_awaited = TRUE;
  for (guint seen = queue->finished.epoch; !work->is_done; seen = queue->finished.epoch)
    cpu_beacon_wait(&queue->finished, seen, WAIT_SPIN_MICROSECONDS);
}

void cpu_queue_drain(CpuQueue *queue, CpuContext *context, CpuStream *stream) {
  if (queue->backlog == 0)
    return;
  g_autoptr(CpuWork) marker = cpu_work_new(sizeof *marker);
  marker->context = context;
  enqueue(queue, stream, marker, NULL, FALSE);
  cpu_queue_wait(queue, marker);
}
