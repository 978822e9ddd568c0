// Measures how long code and the device work that it queues take, leaving out any compiling that
// they set off. On a GPU it reads device events, and otherwise the wall clock.
#pragma once
#include "offload/session/interpreter.h"

typedef struct {
  double seconds;
  double host_seconds; // The part before the host began to wait for the device.
} Lap;

typedef struct Stopwatch Stopwatch;

// Until it is freed, it follows what this thread compiles. The device must be idle at each start.
Stopwatch *stopwatch_new(TandemInterpreter *self, GError **error);
void stopwatch_free(Stopwatch *stopwatch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stopwatch, stopwatch_free)

// These two do nothing if it is in that state already. Stopping waits for the device.
void stopwatch_start(Stopwatch *stopwatch);
void stopwatch_stop(Stopwatch *stopwatch);
// The time that it has run since this was last asked. Fails if the device has.
gboolean stopwatch_take_lap(Stopwatch *stopwatch, Lap *lap, GError **error);
// A line that says what clock gave laps such as this one. The caller frees it.
char *stopwatch_describe(const Stopwatch *stopwatch, const Lap *lap);

// Such as "12.3 ms". The caller frees it.
char *stopwatch_format(double seconds);
// A unit in which this time is from 1 to 1000, and how many seconds that is.
const char *stopwatch_unit(double seconds, double *size);
