// Stream-ordered memory: pools, and the allocations that belong to graphs. Allocating is cheap on
// the CPU device, so a pool keeps nothing back, and only counts what has been taken from it.
#pragma once
#include "device/driver/cpu/entries.h"

typedef struct CpuPools CpuPools;

CpuPools *cpu_pools_new(int devices);
void cpu_pools_free(CpuPools *pools);

// With no pool, from the current one of the stream's device.
CUresult cpu_pools_allocate(CpuDevice *device, CUmemoryPool pool, CUdeviceptr *address,
                            size_t bytes, CUstream stream);
// These free any device memory, and keep the pools' and the graphs' accounts.
CUresult cpu_pools_free_now(CpuDevice *device, CUdeviceptr address);
CUresult cpu_pools_free_async(CpuDevice *device, CUdeviceptr address, CUstream stream);

// A graph's allocation has one address for all launches. It lasts while a node holds it, and from
// the launch that allocates it until it is freed. A new one has one holder.
CUresult cpu_graph_memory_new(CpuDevice *device, size_t bytes, int ordinal, CUdeviceptr *address);
// For a new node that frees it. The graph that allocates it may have one, or others may.
CUresult cpu_graph_memory_plan_free(CpuDevice *device, CUdeviceptr address, gboolean is_owner);
void cpu_graph_memory_retain(CpuDevice *device, CUdeviceptr address);
void cpu_graph_memory_release(CpuDevice *device, CUdeviceptr address);
gboolean cpu_graph_memory_is_allocated(CpuDevice *device, CUdeviceptr address);
void cpu_graph_memory_allocate(CpuDevice *device, CUdeviceptr address);
