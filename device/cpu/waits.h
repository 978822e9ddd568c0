// Where a block's warps wait. A kernel that waits at mbarriers or at its cluster's barrier notes
// each of its waits here (device/simt/lower/waits.c).
#pragma once
#include "device/ptx/operations.h"
#include "device/simt/host.h"
#include "device/target/capacity.h"

// The last wait that a warp has begun.
typedef struct {
  PtxWait wait;
  guint lane;      // One that takes part.
  guint64 barrier; // An mbarrier's address, or a block barrier's number.
  // What the copies that an mbarrier tracks would bring it.
  guint64 copied_bytes;
  guint copy_arrivals;
} CpuWait;

typedef struct {
  CpuWait warps[CPU_MAX_BLOCK_THREADS / SIMT_WARP_SIZE];
  guint32 exited_lanes[CPU_MAX_BLOCK_THREADS / SIMT_WARP_SIZE];
  guint32 noted; // A bit for each warp that has waited or exited.
  // In this round, a thread has found a barrier's phase incomplete, or polled anything else.
  gboolean has_tested, has_polled;
  guint hopeless_rounds;
} CpuWaits;

// A cluster barrier's second word counts phases. Its first and third count arrivals for the
// checker.
enum { CPU_CLUSTER_BARRIER_BYTES = 16 };

typedef struct {
  guint64 words;
  guint live, arrived; // Counts of threads.
  // For each thread, one more than the phase in which it last arrived, or 0.
  guint32 phases[CPU_MAX_CLUSTER_BLOCKS][CPU_MAX_BLOCK_THREADS];
} CpuClusterBarrier;
