// Tandem's own versions of NVIDIA's libraries, which serve cells on the CPU device.
#pragma once
#include "device/runtime/runtime.h"

// Tells a new runtime of each library. None is loaded until a cell names one of its functions.
void libraries_register(Runtime *runtime);
