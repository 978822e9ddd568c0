// A vector clock: for each of a few among millions of keys, a time. Clocks never change and share
// most of their structure, so joining two costs about as much as they differ. NULL is the empty
// clock. Any thread may use any clock.
#pragma once
#include <glib.h>

typedef struct CheckClock CheckClock;

void check_clock_clear(CheckClock **clock);
// 0 for a key that it lacks.
guint64 check_clock_get(const CheckClock *clock, guint64 key);
// These two replace *clock by one that has the later time for each key. Keys are below 2^63.
void check_clock_join(CheckClock **clock, CheckClock *other);
void check_clock_raise(CheckClock **clock, guint64 key, guint64 time);
