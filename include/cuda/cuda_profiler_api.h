// Marks the part of a run that a profiler should record.
#pragma once
#include "driver_types.h"

extern "C" {
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
}
