// One thread of the CPU device: the device memory in which it runs blocks, and the place that it
// jumps back to when a kernel faults. Helpers get their worker as simt.context.
#pragma once
#include "device/driver/cpu/cpu.h"

typedef struct CpuPool CpuPool;
typedef struct CpuWork CpuWork;
typedef struct ExactBlock ExactBlock;
typedef struct ExactWatcher ExactWatcher;

typedef struct {
  guint64 address, size;
} CpuScratch;

typedef struct {
  CpuDevice *device;
  CpuPool *pool;
  gboolean is_stalled;

  // What it runs now.
  CpuWork *work;
  guint64 first_item, item_count;
  const char *kernel;     // Its linker name, or NULL if no kernel is running.
  guint64 grid_workspace; // For a cooperative launch.
  ExactWatcher *probe;    // The checker's or profiler's state for this run, or NULL.

  CpuScratch parameters, shared, local;
  ExactBlock *exact; // Made when first needed.
  GString *printed;
  GString *texts[3]; // For helpers, which must own nothing when a fault ends them.

  void *recovery;
  gboolean has_left;
  struct {
    int signal, code;
    guint64 address;
    gboolean is_write;
  } fault;
  stack_t signal_stack, previous_signal_stack;
} CpuWorker;

// Both are called on the worker's own thread.
void cpu_worker_init(CpuWorker *worker, CpuDevice *device, CpuPool *pool);
void cpu_worker_clear(CpuWorker *worker);

// Runs items of work, and turns a fault in them into the device's failure.
void cpu_worker_run(CpuWorker *worker, CpuWork *work, guint64 first, guint64 count);
// Hands what the kernel has printed to the device's output.
void cpu_worker_pass_output(CpuWorker *worker);

// None of the rest returns if it fails the kernel. The caller must hold no lock or allocation.

// Makes the scratch at least this large, losing its contents if it grows, and returns its address.
guint64 cpu_worker_reserve(CpuWorker *worker, CpuScratch *scratch, guint64 size);
void cpu_worker_fail(CpuWorker *worker, CUresult code, const char *format, ...) G_GNUC_PRINTF(3, 4);
// For a kernel that finds that the device has failed or been interrupted.
void cpu_worker_leave(CpuWorker *worker);

// Tells AddressSanitizer that frames on this stack were left without returning.
void cpu_forget_frames(void *stack, gsize size);
