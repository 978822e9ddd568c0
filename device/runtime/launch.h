// The conversion of launch configurations, which the occupancy calls share with launches.
#pragma once
#include "device/runtime/call.h"

// The result points to the same attributes as the argument.
CUlaunchConfig runtime_convert_launch(const cudaLaunchConfig_t *config);
