// How a tool learns of the accesses that native code makes for a kernel: those of bulk copies and
// of wgmma. A tool that wants them sets its worker's `async_observer` for each batch.
#pragma once
#include "device/cpu/work.h"

typedef enum {
  CPU_ASYNC_READS_GLOBAL,
  CPU_ASYNC_WRITES_GLOBAL,
  CPU_ASYNC_WRITES_SHARED, // Until `land` is called for the same bytes.
  // These two last until the thread has waited for their group.
  CPU_ASYNC_COPY_READS_SHARED,
  CPU_ASYNC_PRODUCT_READS_SHARED,
} CpuAsyncKind;

typedef struct {
  CpuAsyncKind kind;
  guint thread;     // The issuer's number in its block. For a wgmma, the first of the warp.
  guint32 group;    // How many groups of that kind the thread has committed so far.
  CpuWorker *owner; // For shared memory, the worker that runs its block.
  guint64 address, size;
  guint64 barrier;     // For a write to shared memory, the mbarrier that tracks it.
  gboolean is_grouped; // FALSE for a read that an mbarrier tracks, whose end is not reported.
  gboolean reduces;    // A write is an atomic reduction.
} CpuAsyncAccess;

typedef struct CpuAsyncObserver {
  // Called when an instruction is issued, for each range of bytes that it will access. Returns
  // whether the range is valid; if not, the tool has reported it, and the copy moves no data.
  gboolean (*issue)(CpuWorker *worker, const CpuAsyncAccess *access);
  void (*land)(CpuWorker *owner, guint64 address, guint64 size);
  // The thread has waited for its groups whose numbers are below `group`, modulo 2^32.
  void (*wait)(CpuWorker *worker, guint thread, gboolean is_for_products, guint32 group);
} CpuAsyncObserver;
