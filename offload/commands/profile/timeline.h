// Times each launch, copy and fill that cells ask for, by recording an event before and after it in
// its stream. It wraps the driver table that the runtime calls, so it works on any device.
#pragma once
#include "device/runtime/runtime.h"
#include "device/tools/profile/profile.h"

typedef struct Timeline Timeline;

typedef struct {
  const char *what; // Interned: equal texts have the same address.
  guint64 bytes;    // The size of a copy or fill.
  double seconds;   // Negative if the time could not be read from the device.
} TimelineEntry;

// profiler is the CPU device's, or NULL.
Timeline *timeline_start(Runtime *runtime, Profiler *profiler);
// The device should be idle. Returns the TimelineEntries, which belong to the timeline.
const GArray *timeline_stop(Timeline *timeline);
// No thread may still be in a call that began before it was stopped.
void timeline_free(Timeline *timeline);

// A kernel's name without its parameters, and without its template arguments if they are long. The
// caller frees it.
char *timeline_kernel_name(const char *linker_name);
