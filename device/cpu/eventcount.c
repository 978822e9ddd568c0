// Implements the eventcount with a futex. Sleepers are counted, so that a wake-up needs no system
// call when no thread is asleep.
#include "device/cpu/eventcount.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SPINS_PER_CLOCK_READING = 32 };

void cpu_eventcount_wait(CpuEventCount *counter, guint seen, gint64 spin_microseconds) {
  if (counter->processor == sched_getcpu())
    spin_microseconds = 0;
  for (gint64 end = g_get_monotonic_time() + spin_microseconds; g_get_monotonic_time() < end;) {
    for (int i = 0; i < SPINS_PER_CLOCK_READING; i++) {
      if (counter->epoch != seen)
        return;
      __builtin_ia32_pause();
    }
  }
  counter->sleepers++;
  syscall(SYS_futex, &counter->epoch, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
  counter->sleepers--;
}

void cpu_eventcount_note_waker(CpuEventCount *counter) {
  int processor = sched_getcpu();
  if (counter->processor != processor)
    counter->processor = processor;
}

void cpu_eventcount_wake(CpuEventCount *counter, int wanted, int waiters) {
  counter->epoch++;
  int sleepers = counter->sleepers, missing = wanted - MAX(waiters - sleepers, 0);
  if (sleepers > 0 && missing > 0)
    syscall(SYS_futex, &counter->epoch, FUTEX_WAKE_PRIVATE, missing, NULL, NULL, 0);
}

void cpu_eventcount_wake_all(CpuEventCount *counter) { cpu_eventcount_wake(counter, G_MAXINT, 0); }
