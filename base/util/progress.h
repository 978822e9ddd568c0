// Keeps track of the time spent compiling, wherever that happens: in a compiler process, in the
// host's JIT, or in a launch that has to build its kernel first.
#pragma once
#include "base/util/no_throw.h"

#include <glib.h>

typedef struct Progress Progress;

// show is called from a thread of the meter's own, about four times a second, while its thread is
// compiling and has done so for a second in all. It is called with 0 before that thread goes on.
Progress *progress_new(void (*show)(double seconds, void *data), void *data);
void progress_free(Progress *progress);
// Counts this thread's compiling, from zero, on a meter or with NULL on none. Returns the meter
// that it displaces.
Progress *progress_attach(Progress *progress);

// Until the end of the enclosing block, this thread is compiling. Such blocks may nest.
#define PROGRESS_COMPILING                                                                         \
  NO_THROW;                                                                                        \
  G_GNUC_UNUSED g_auto(ProgressScope) compiling = progress_enter()
typedef struct {
  Progress *progress;
} ProgressScope;
ProgressScope progress_enter(void);
void progress_leave(ProgressScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgressScope, progress_leave)

// A stopwatch, which is told when its thread begins and ends compiling.
typedef struct {
  void (*notify)(gboolean begins, void *data);
  void *data;
  guint depth;
} ProgressObserver;
// Sets this thread's, or with NULL takes it away.
void progress_observe(ProgressObserver *observer);
gboolean progress_has_observer(void);

// How many such blocks this thread is in, counting any that a fault took it out of.
guint progress_depth(void);
// Whether any thread is compiling. Async-signal-safe.
gboolean progress_is_compiling(void);
