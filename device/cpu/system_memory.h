// Measures how much memory the process can use. Linux overcommits, and kills a process that touches
// more memory than there is, so the CPU device has to measure before it allocates.
#pragma once
#include <glib.h>

// All sizes are in bytes.
typedef struct {
  guint64 total;     // The machine's memory, or the lowest limit of a control group or of ulimit.
  guint64 available; // Free memory and file cache, within the limits of the control groups.
  guint64 mappable;  // What can still be mapped under 'ulimit -v' and 'ulimit -d'.
} CpuSystemMemory;

// Reads several small files under `root`, which is "/" or a folder with its own proc and sys.
CpuSystemMemory cpu_system_memory_measure(const char *root);
// Whether 'ulimit -v' is in force.
gboolean cpu_address_space_is_limited(void);
