// The names and descriptions of CUDA's error codes. The runtime API's cudaError_t and the Driver
// API's CUresult use the same number for the same failure, and the runtime API has more codes, so
// one table of descriptions serves both. The strings are static.
#pragma once

// As cudaGetErrorName and cudaGetErrorString.
const char *status_name(int code);
const char *status_description(int code);
// As cuGetErrorName for the codes that the CPU device can return, and NULL for any other code.
const char *status_driver_name(int code);
