// CUDA's error codes in words. The runtime API's cudaError_t and the Driver API's CUresult give the
// same number to the same failure, and the runtime has more of them, so one table serves both.
#pragma once

// As cudaGetErrorName and cudaGetErrorString.
const char *status_name(int code);
const char *status_description(int code);
// As cuGetErrorName, for the codes that the CPU device can give, and else NULL.
const char *status_driver_name(int code);
