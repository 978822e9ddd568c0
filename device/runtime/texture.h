// What copies need to know about the formats of arrays.
#pragma once
#include "device/runtime/call.h"

// The size of one element of the array, in bytes.
gsize runtime_element_size(const CUDA_ARRAY3D_DESCRIPTOR *array);
