// A line of device code.
#pragma once

typedef struct {
  const char *file; // Interned, so equal names are equal pointers. NULL if the place is unknown.
  unsigned line;
} CpuPlace;
