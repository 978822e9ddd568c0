// A source line of device code, as the checker and the profiler report it.
#pragma once

typedef struct {
  const char *file; // Interned, so equal names are equal pointers. NULL if the place is unknown.
  unsigned line;
} CpuPlace;
