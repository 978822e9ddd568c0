// The device's clock, which both kernels and events read.
#pragma once
#include <glib.h>
#include <time.h>

static inline guint64 cpu_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (guint64)now.tv_sec * 1000000000 + now.tv_nsec;
}
