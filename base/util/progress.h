// Measures the time spent compiling, wherever that happens: in a compiler process, in the host's
// JIT, or in a launch that has to build its kernel first. A Progress is a meter that reports long
// waits to the user, and its creator owns it.
#pragma once
#include "base/util/no_throw.h"

#include <glib.h>

typedef struct Progress Progress;

// Once the attached thread has compiled for a second in total, show is called about four times a
// second while that thread is compiling. These calls come from the meter's own thread. When the
// compiling thread finishes, it calls show with 0, so that the report can be erased.
Progress *progress_new(void (*show)(double seconds, void *data), void *data);
void progress_free(Progress *progress);
// Resets the meter and makes it count this thread's compile time. NULL detaches the thread's meter.
// Returns the meter that was attached before.
Progress *progress_attach(Progress *progress);

// Marks this thread as compiling until the end of the enclosing block. Such blocks may nest.
#define PROGRESS_COMPILING                                                                         \
  NO_THROW;                                                                                        \
  G_GNUC_UNUSED g_auto(ProgressScope) compiling = progress_enter()
typedef struct {
  Progress *progress;
} ProgressScope;
ProgressScope progress_enter(void);
void progress_leave(ProgressScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgressScope, progress_leave)

// An observer is told when its thread starts and stops compiling, so that a timer can leave that
// time out.
typedef struct {
  void (*notify)(gboolean begins, void *data);
  void *data;
  guint depth;
} ProgressObserver;
// Sets this thread's observer, which the caller owns. NULL removes it.
void progress_observe(ProgressObserver *observer);
gboolean progress_has_observer(void);

// Returns how many PROGRESS_COMPILING blocks this thread has entered and not left. A block that a
// fault jumped out of still counts.
guint progress_depth(void);
// Returns whether any thread is compiling. It is async-signal-safe.
gboolean progress_is_compiling(void);
