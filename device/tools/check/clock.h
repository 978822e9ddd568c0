// A vector clock: a sparse map from keys, of which there can be millions, to times. Clocks are
// immutable and reference counted, and share most of their structure, so the cost of joining two
// depends on how much they differ. NULL is the empty clock. Any thread may use any clock.
#pragma once
#include <glib.h>

typedef struct CheckClock CheckClock;

void check_clock_clear(CheckClock **clock);
// Returns 0 if the clock has no entry for the key.
guint64 check_clock_get(const CheckClock *clock, guint64 key);
// Both replace *clock with a clock that has the later of the two times for each key. Keys must be
// less than 2^63.
void check_clock_join(CheckClock **clock, CheckClock *other);
void check_clock_raise(CheckClock **clock, guint64 key, guint64 time);
