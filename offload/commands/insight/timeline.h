// Times each launch, copy and fill that cells ask for, by events on either side of it in its
// stream. It stands between the runtime and the driver table, so it works on any device.
#pragma once
#include "device/runtime/runtime.h"
#include "device/tools/profile/profile.h"

typedef struct Timeline Timeline;

typedef struct {
  const char *what; // Equal texts are equal pointers.
  guint64 bytes;    // Of a copy or fill.
  double seconds;   // Negative if the device has failed to say.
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
