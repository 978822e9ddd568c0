// The interface through which the CPU device runs kernels under a tool, which is the checker or the
// profiler. While a tool is in use, a kernel is lowered a second time with calls to the tool in it.
// device/tools implements this interface.
#pragma once
#include "device/cpu/builds.h"
#include "device/cpu/lowering.h"

typedef struct CpuToolOps CpuToolOps;

// The first member of a checker or a profiler.
typedef struct {
  const CpuToolOps *ops;
  GStrv library_folders; // Files under these are not the user's. Each ends with a slash.
  // The tool runs a sample of each launch's blocks, on one worker, and the others never run. That
  // does not apply to a launch whose blocks may wait for each other, or form clusters.
  gboolean takes_samples;
} CpuTool;

// The PTX that a module was loaded from. The module owns all of it.
typedef struct {
  GPtrArray *texts;
  char *name; // The file name of instructions that have no .loc directive.
  // The address of one of the module's variables, or 0 if it has none of that name.
  guint64 (*find_variable)(const void *variables, const char *name);
  const void *variables;
} CpuPtxModule;

// A kernel as it is lowered for one kind of tool. The uninstrumented kernel owns a list of these.
typedef struct CpuInstrumented {
  const CpuToolOps *ops;
  gboolean is_thorough;
  LLVMContextRef context;
  gboolean has_independent_blocks; // The tool has found that no block can wait for another.
  CpuLowered lowered;
  guint instruction_count; // Of the SIMT form.
  CpuBuilds builds;
  struct CpuInstrumented *next;
} CpuInstrumented;

// The execution configuration of a launch.
typedef struct {
  guint32 grid_size[3], block_size[3], dynamic_shared_bytes;
} CpuShape;

// A launch that is about to be submitted. The pointers stay valid until it ends.
typedef struct {
  CpuWork *work;
  CpuShape shape;
  const char *parameters;
  guint parameter_bytes;
  guint instructions_to_build; // A measure of how long the tool's build would delay it, or 0.
} CpuToolRequest;

// What a tool that is not thorough remembers about a kernel's launches. The kernel owns it.
typedef struct {
  guint64 run;
  guint64 launches, launches_in_run, offers_in_run;
  guint32 digests[16];
} CpuToolHistory;

// A thorough tool has this many bytes after the block's shared memory, where an access does not
// fault.
enum { CPU_TOOL_SPARE_BYTES = 4096 };

struct CpuToolOps {
  NativeResolver resolve;  // Finds the tool's functions, and the kernel's other helpers.
  gboolean has_gang_calls; // The tool's calls are gang calls, so the wide engine can make them.
  // `build` may be called on any thread, and takes ownership of the NVPTX module.
  // `ptx` is what that was translated from, or NULL.
  CpuInstrumented *(*build)(const CpuTool *tool, CpuDevice *device, LLVMModuleRef module,
                            const CpuPtxModule *ptx, GError **error);
  void (*free)(CpuInstrumented *kernel, CpuDevice *device);

  // Called on the launching thread. Its result is the `launch` argument of the others.
  void *(*begin_launch)(CpuTool *tool, const CpuInstrumented *kernel,
                        const CpuToolRequest *request);
  // Called on a worker before each batch of blocks. Its result is the worker's `observer`.
  // A tool that is not thorough may call cpu_worker_give_up, once it has undone what the batch did,
  // and the kernel's own code then runs the batch.
  ExactObserver *(*begin_run)(void *launch, CpuWorker *worker, const SimtBlocks *blocks,
                              gboolean is_exact);
  // Optional. Called after the batch, unless it has faulted.
  void (*end_run)(ExactObserver *observer, const SimtBlocks *blocks);
  // Called under the queue's lock, when the launch has finished or been cancelled.
  void (*end_launch)(void *launch);
  // For a tool that takes samples: chooses the next block to run, or returns FALSE.
  gboolean (*next_sample)(void *launch, guint64 *block);

  // A thorough tool sees every block of every launch. The rest is NULL for a tool that always is.
  gboolean (*is_thorough)(const CpuTool *tool);
  // Whether to run a launch under the tool. `request` is NULL for a launch that cannot be.
  gboolean (*admits)(CpuTool *tool, CpuToolHistory *history, const CpuToolRequest *request);
  // Whether a small kernel's first launch would now be admitted.
  gboolean (*has_budget)(const CpuTool *tool);
  // Tells the tool how long its code has delayed a launch, in processor time.
  void (*charge_build)(CpuTool *tool, gint64 nanoseconds);
  // Says whether to run block `first` under the tool, and returns how many of the `count` blocks
  // from there go the same way.
  guint64 (*choose_blocks)(void *launch, guint64 first, guint64 count, gboolean *is_chosen);
};

static inline gboolean cpu_tool_is_thorough(const CpuTool *tool) {
  return !tool->ops->is_thorough || tool->ops->is_thorough(tool);
}
