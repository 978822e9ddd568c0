// What the probe plugin shares with a test that has it open. On the host it turns the constant 1000
// into 2000 and, after optimisation, that into 3000. On the device the steps are 5000 and 6000.
#pragma once
#include <tandem/plugin.h>

typedef struct {
  TandemPlugin plugin;
  TandemExtension ids[4]; // Of those four steps.
  int calls;              // Of host functions with "counted" in their names.
  void (*note)(const char *event);
} Probe;
