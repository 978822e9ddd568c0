// Lets a tool, such as the profiler's timeline, see the work that cells queue. The tool copies the
// driver table, replaces the entries that interest it, and has the runtime call the copy.
#pragma once
#include "cuda/driver_types.h"
#include "device/runtime/runtime.h"

// The table that the runtime calls now.
const Driver *runtime_driver(Runtime *runtime);
// Makes the runtime call this table. The caller owns it, and puts the earlier table back before it
// frees this one.
void runtime_set_driver(Runtime *runtime, const Driver *driver);
Device *runtime_device(const Runtime *runtime);

// The rest may be called only from an entry of such a table, while a cell's CUDA call is running.

// The runtime that is serving the call.
Runtime *runtime_intercepted(void);
// The linker name of the kernel that is being launched, or NULL if the cells did not define it.
const char *runtime_intercepted_kernel(CUfunction function);
// The kind of memory at an address that the call was given.
enum cudaMemoryType runtime_intercepted_memory_type(const void *pointer);
