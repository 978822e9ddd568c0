// A thread takes the lock twice for each piece of work that it helps with: to join and to leave.
#include "device/cpu/pool.h"

#include "device/cpu/context.h"

enum { IDLE_SPIN_MICROSECONDS = 100, MIN_THREAD_LIMIT = 1024 };
// A run is this fraction of a thread's share of what is left, so runs shrink towards the end and
// the threads finish together. They stop shrinking at the second fraction of its whole share.
enum { RUNS_OF_REST = 4, RUNS_OF_WHOLE = 128, LONGEST_RUN = 1 << 20 };

gboolean cpu_work_is_cancelled(const CpuWork *work, CpuDevice *device) {
  return cpu_failure_code(device) && (!work->reports_fault || cpu_is_interrupted(device));
}

void cpu_pool_init(CpuPool *pool, CpuDevice *device, guint size, pthread_mutex_t *lock,
                   CpuWorkFinished on_finished, void *data) {
  *pool = (CpuPool){device, lock, on_finished, data, .threads = g_ptr_array_new(), .size = size};
}

void cpu_pool_clear(CpuPool *pool) {
  pthread_mutex_lock(pool->lock);
  pool->is_closing = TRUE;
  pthread_mutex_unlock(pool->lock);
  cpu_beacon_wake_all(&pool->beacon);
  for (guint i = 0; i < pool->threads->len; i++)
    g_thread_join(pool->threads->pdata[i]);
  g_ptr_array_unref(pool->threads);
}

void cpu_pool_add(CpuPool *pool, CpuWork *work) {
  g_queue_push_tail_link(&pool->ready, &work->link);
}

static guint64 unclaimed(const CpuWork *work) { return work->count - work->next; }

static guint64 claim(const CpuPool *pool, CpuWork *work, guint64 *first) {
  guint64 count = 0;
  *first = work->next;
  do {
    guint64 rest = work->count - *first;
    if (rest == 0 || cpu_work_is_cancelled(work, pool->device)) {
      work->next = work->count;
      return 0;
    }
    count = MAX(rest / RUNS_OF_REST, work->count / RUNS_OF_WHOLE) / pool->size;
    count = work->items_wait ? 1 : CLAMP(count, 1, MIN(rest, LONGEST_RUN));
  } while (!atomic_compare_exchange_weak(&work->next, first, *first + count));
  return count;
}

// Returns early if a thread that stood in for a waiting one is no longer needed.
static void run_items(CpuPool *pool, CpuWorker *worker, CpuWork *work) {
  for (guint64 first = 0, count = 0; (count = claim(pool, work, &first));) {
    cpu_worker_run(worker, work, first, count);
    if (!worker->is_stalled)
      continue;
    worker->is_stalled = FALSE;
    if (++pool->running > pool->size)
      return;
  }
}

static CpuWork *find_work(CpuPool *pool) {
  if (pool->running >= pool->size)
    return NULL;
  for (GList *link = pool->ready.head; link; link = link->next)
    if (unclaimed(link->data))
      return link->data;
  return NULL;
}

static void staff_and_unlock(CpuPool *pool, guint most) {
  CpuWakeUp wake_up = cpu_pool_staff(pool, most);
  pthread_mutex_unlock(pool->lock);
  cpu_pool_wake(pool, wake_up);
}

static void help(CpuPool *pool, CpuWorker *worker, CpuWork *work) {
  pool->idle--;
  pool->running++;
  work->workers++;
  // Only the first to arrive calls for others.
  staff_and_unlock(pool, work->workers == 1 ? G_MAXUINT : 0);
  run_items(pool, worker, work);
  pthread_mutex_lock(pool->lock);
  pool->running--;
  pool->idle++;
  if (--work->workers == 0 && !unclaimed(work)) {
    g_queue_unlink(&pool->ready, &work->link);
    pool->on_finished(work, pool->data);
  }
}

static void *serve(void *data) {
  CpuPool *pool = data;
  CpuWorker worker;
  cpu_worker_init(&worker, pool->device, pool);
  pthread_mutex_lock(pool->lock);
  while (!pool->is_closing) {
    CpuWork *work = find_work(pool);
    if (work) {
      help(pool, &worker, work);
      continue;
    }
    guint seen = pool->beacon.epoch;
    gboolean spins = pool->running < pool->size;
    pthread_mutex_unlock(pool->lock);
    cpu_beacon_wait(&pool->beacon, seen, spins ? IDLE_SPIN_MICROSECONDS : 0);
    pthread_mutex_lock(pool->lock);
  }
  pthread_mutex_unlock(pool->lock);
  cpu_worker_clear(&worker);
  return NULL;
}

// Signals from outside are for the program's own threads, so the new one inherits them blocked.
// It keeps those that its own faults and writes raise.
static gboolean start_thread(CpuPool *pool) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  const int kept[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGPROF, SIGPIPE, SIGXFSZ};
  for (gsize i = 0; i < G_N_ELEMENTS(kept); i++)
    sigdelset(&blocked, kept[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  GThread *thread = g_thread_try_new("tandem-device", serve, pool, NULL);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (thread) {
    g_ptr_array_add(pool->threads, thread);
    pool->idle++;
  }
  return thread != NULL;
}

// With no thread at all, the work can only fail.
static void abandon_ready_work(CpuPool *pool) {
  cpu_fail(pool->device, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, NULL,
           "cannot start a thread, for want of memory or under a limit on processes");
  for (GList *link = NULL; (link = g_queue_pop_head_link(&pool->ready));)
    pool->on_finished(link->data, pool->data);
}

CpuWakeUp cpu_pool_staff(CpuPool *pool, guint most) {
  guint running = pool->running;
  guint64 room = MIN(most, pool->size - MIN(running, pool->size)), wanted = 0;
  // A thread that has just joined a piece of work has yet to claim its first item.
  for (GList *link = pool->ready.head; link && wanted < room; link = link->next) {
    const CpuWork *work = link->data;
    guint64 rest = unclaimed(work);
    wanted += rest == work->count ? rest - MIN(rest, work->workers) : rest;
  }
  wanted = MIN(wanted, room);
  guint limit = MAX(MIN_THREAD_LIMIT, pool->device->multiprocessors * CPU_MAX_RESIDENT_BLOCKS);
  while (pool->idle < wanted && pool->threads->len < limit && start_thread(pool))
    continue;
  if (wanted && pool->threads->len == 0)
    abandon_ready_work(pool);
  return (CpuWakeUp){MIN(wanted, pool->idle), pool->idle};
}

void cpu_pool_wake(CpuPool *pool, CpuWakeUp wake_up) {
  if (wake_up.wanted)
    cpu_beacon_wake(&pool->beacon, wake_up.wanted, wake_up.idle);
}

void cpu_pool_stall(CpuWorker *worker) {
  if (worker->is_stalled)
    return;
  worker->is_stalled = TRUE;
  pthread_mutex_lock(worker->pool->lock);
  worker->pool->running--;
  staff_and_unlock(worker->pool, G_MAXUINT);
}
