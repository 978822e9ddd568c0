// An eventcount: a counter that threads wait on until it changes. Unlike with a condition variable,
// a waiter holds no lock and spins briefly before it sleeps, so a short launch and its
// synchronisation make no system call. A zeroed struct is ready for use.
#pragma once
#include <glib.h>
#include <stdatomic.h>

typedef struct {
  atomic_uint epoch;
  atomic_int sleepers;
  atomic_int processor; // The processor on which the waking thread last ran.
} CpuEventCount;

// Returns when the epoch differs from `seen`, and may also return spuriously. The caller reads
// `seen` from the epoch before it tests the condition that it is waiting for.
void cpu_eventcount_wait(CpuEventCount *counter, guint seen, gint64 spin_microseconds);
// Records that the calling thread is the one that will wake the waiters. A waiter on the same
// processor then sleeps at once, since spinning would only keep the calling thread from running.
void cpu_eventcount_note_waker(CpuEventCount *counter);
// Makes at least `wanted` of the `waiters` waiting threads return. Every spinning thread returns.
void cpu_eventcount_wake(CpuEventCount *counter, int wanted, int waiters);
void cpu_eventcount_wake_all(CpuEventCount *counter);
