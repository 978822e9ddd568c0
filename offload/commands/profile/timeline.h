// Times each launch, copy and fill that cells ask for, by recording an event before and after it in
// its stream. It wraps the driver table that the runtime calls, so it works on any device.
#pragma once
#include "device/runtime/runtime.h"

typedef struct Timeline Timeline;

typedef struct {
  const char *what; // Interned: equal texts have the same address.
  // Interned too: a launch's linker name, or else "a kernel" or "graph". NULL for other work.
  const char *kernel;
  guint64 bytes;  // The size of a copy or fill.
  double seconds; // Negative if the time could not be read from the device.
} TimelineEntry;

typedef struct {
  const char *kernel; // The linker name, or NULL for a kernel that the program has loaded itself.
  CUfunction function;
  const CUlaunchConfig *config;
  void **arguments;
} TimelineLaunch;

// It is called before each launch that is timed, and its own time is left out.
typedef void (*TimelineObserver)(const TimelineLaunch *launch, void *data);

// The observer may be NULL.
Timeline *timeline_start(Runtime *runtime, TimelineObserver observer, void *data);
// The device should be idle.
void timeline_stop(Timeline *timeline);
// The TimelineEntries of a timeline that has been stopped, which belong to it.
const GArray *timeline_entries(const Timeline *timeline);
// No thread may still be in a call that began before it was stopped.
void timeline_free(Timeline *timeline);

// A kernel's name without its parameters, and without its template arguments if they are long. The
// caller frees it.
char *timeline_kernel_name(const char *linker_name);
