// The CPU device's allocations, all in one window of addresses that follows address.h. Thread-safe.
#pragma once
#include "cuda/tandem/driver_api_types.h"

#include <glib.h>

typedef struct CpuMemory CpuMemory;

enum { CPU_HEAP_ALIGNMENT = 16 };

typedef enum {
  CPU_MEMORY_DEVICE,
  CPU_MEMORY_MANAGED,
  CPU_MEMORY_PINNED,
  CPU_MEMORY_REGISTERED, // The host's own, outside the window.
  CPU_MEMORY_INTERNAL,   // Device memory that the program cannot free: constants, arrays.
  CPU_MEMORY_HEAP,       // What a kernel's malloc gives.
  CPU_MEMORY_SCRATCH,    // A worker's shared, local or parameter memory, between guard pages.
} CpuMemoryKind;

typedef struct {
  guint64 address, size;
  CpuMemoryKind kind;
  gboolean is_mapped; // Whether kernels can reach it. Only registered memory can lack this.
  gboolean is_pooled; // From a pool or a graph, where access does not go by peers.
  CUcontext context;  // That it goes with, or NULL.
  int ordinal;        // Of the device that it was allocated on.
  unsigned flags;     // What the program allocated or registered host memory with.
  guint gap;          // Bytes after it that are kept unused.
  guint64 id;         // Not 0, and never given to another allocation of the process.
} CpuAllocation;

typedef enum { CPU_MEMORY_FOUND, CPU_MEMORY_MADE, CPU_MEMORY_FREED, CPU_MEMORY_REUSED } CpuChange;
// Called under the memory's lock, on the thread that made the change.
typedef void (*CpuMemoryObserver)(void *data, CpuChange change, const CpuAllocation *allocation);

// Each of the devices can have an equal part as CPU_MEMORY_DEVICE.
CpuMemory *cpu_memory_new(guint devices, GError **error);
// Frees all that is still allocated.
void cpu_memory_free(CpuMemory *memory);
// Whether the address is in the window. Async-signal-safe.
gboolean cpu_memory_owns(const CpuMemory *memory, guint64 address);
gboolean cpu_memory_is_scratch(const CpuMemory *memory, guint64 address);
// Turns an address in the window into one that faults when a kernel uses it, and that
// cpu_memory_is_withheld recognises.
guint64 cpu_memory_withhold(guint64 address);
gboolean cpu_memory_is_withheld(const CpuMemory *memory, guint64 address);
void cpu_memory_usage(CpuMemory *memory, int ordinal, size_t *available, size_t *total);
// The size of the largest allocation that there has been.
guint64 cpu_memory_largest(const CpuMemory *memory);

// Tells the observer of each allocation that there is, and then of each change. Until it is called
// with NULL, allocations are kept apart, and freed addresses are not used again for a long time.
void cpu_memory_observe(CpuMemory *memory, CpuMemoryObserver observer, void *data);

// Returns 0 if there is no room. The contents are undefined.
guint64 cpu_memory_allocate(CpuMemory *memory, CpuMemoryKind kind, guint64 size);
// The same for an allocation that is described in full, but for its address.
guint64 cpu_memory_allocate_as(CpuMemory *memory, CpuAllocation wanted);
// Frees or unregisters. Returns whether an allocation of that kind started at the address.
gboolean cpu_memory_release(CpuMemory *memory, CpuMemoryKind kind, guint64 address);
// The same for all of a context's allocations whose CpuMemoryKind has its bit set in `kinds`.
void cpu_memory_release_all(CpuMemory *memory, CUcontext context, guint kinds);
// Finds the allocation that holds the address.
gboolean cpu_memory_find(CpuMemory *memory, guint64 address, CpuAllocation *found);

CUresult cpu_memory_register(CpuMemory *memory, CpuAllocation wanted);
// Lets kernels reach the registered memory that holds the address.
gboolean cpu_memory_map_registered(CpuMemory *memory, guint64 address);
