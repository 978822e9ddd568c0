#include "base/util/progress.h"

#include <signal.h>

enum { QUIET_MICROSECONDS = G_USEC_PER_SEC, TICK_MICROSECONDS = G_USEC_PER_SEC / 4 };

struct Progress {
  void (*show)(double seconds, void *data);
  void *data;
  GMutex lock;
  GCond changed;
  GThread *ticker;
  guint depth;
  gint64 spent, entered;
  gboolean is_shown, is_closing;
};

// These are thread-local because code is also compiled inside calls that user code makes, such as a
// kernel launch, where no interpreter is at hand.
static _Thread_local Progress *attached;
static _Thread_local ProgressObserver *thread_observer;
static _Thread_local guint scopes_entered;
static int scopes_open; // The total over all threads.

static void *tick(void *data) {
  Progress *progress = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
  while (!progress->is_closing) {
    gint64 now = g_get_monotonic_time(), spent = progress->spent + now - progress->entered;
    if (progress->depth == 0) {
      g_cond_wait(&progress->changed, &progress->lock);
    } else if (spent < QUIET_MICROSECONDS) {
      g_cond_wait_until(&progress->changed, &progress->lock, now + QUIET_MICROSECONDS - spent);
    } else {
      progress->show((double)spent / G_USEC_PER_SEC, progress->data);
      progress->is_shown = TRUE;
      g_cond_wait_until(&progress->changed, &progress->lock, now + TICK_MICROSECONDS);
    }
  }
  return NULL;
}

Progress *progress_new(void (*show)(double seconds, void *data), void *data) {
  Progress *progress = g_new(Progress, 1);
  *progress = (Progress){.show = show, .data = data};
  // Start the thread with every signal blocked, so that signals go to the program's own threads.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  progress->ticker = g_thread_try_new("tandem-progress", tick, progress, NULL);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return progress;
}

void progress_free(Progress *progress) {
  g_mutex_lock(&progress->lock);
  progress->is_closing = TRUE;
  g_cond_signal(&progress->changed);
  g_mutex_unlock(&progress->lock);
  g_clear_pointer(&progress->ticker, g_thread_join);
  g_free(progress);
}

Progress *progress_attach(Progress *progress) {
  Progress *displaced = attached;
  attached = progress;
  if (progress) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    progress->spent = 0;
  }
  return displaced;
}

void progress_observe(ProgressObserver *observer) { thread_observer = observer; }

gboolean progress_has_observer(void) { return thread_observer != NULL; }

ProgressScope progress_enter(void) {
  if (thread_observer && thread_observer->depth++ == 0)
    thread_observer->notify(TRUE, thread_observer->data);
  scopes_entered++;
  g_atomic_int_inc(&scopes_open);
  Progress *progress = attached;
  if (progress) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    if (progress->depth++ == 0) {
      progress->entered = g_get_monotonic_time();
      g_cond_signal(&progress->changed);
    }
  }
  return (ProgressScope){.progress = progress};
}

static void leave_meter(Progress *progress) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
  if (--progress->depth > 0)
    return;
  progress->spent += g_get_monotonic_time() - progress->entered;
  if (progress->is_shown)
    progress->show(0, progress->data);
  progress->is_shown = FALSE;
}

void progress_leave(ProgressScope *scope) {
  scopes_entered--;
  g_atomic_int_add(&scopes_open, -1);
  if (scope->progress)
    leave_meter(scope->progress);
  if (thread_observer && --thread_observer->depth == 0)
    thread_observer->notify(FALSE, thread_observer->data);
}

guint progress_depth(void) { return scopes_entered; }

gboolean progress_is_compiling(void) { return g_atomic_int_get(&scopes_open) > 0; }
