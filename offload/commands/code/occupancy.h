// How many blocks of a kernel fit on one multiprocessor of an architecture at a time, with as much
// of its memory given to shared memory as can be.
#pragma once
#include <glib.h>

typedef struct {
  guint blocks, warps, most_warps;
  const char *limit; // What keeps more blocks out, such as "registers".
} Occupancy;

// capability is as in Arch's number. shared_bytes is static and dynamic together.
Occupancy occupancy_of(int capability, guint threads, guint registers, guint64 shared_bytes);
