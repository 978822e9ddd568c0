// Each kernel, and each copy of it for a tool, has an LLVM context of its own. So unloading it
// leaves nothing behind, and they can be lowered at the same time.
#include "device/cpu/kernel.h"

#include "base/ir/debug.h"
#include "base/util/progress.h"
#include "device/cpu/clock.h"
#include "device/cpu/pool.h"
#include "device/simt/accesses.h"

enum { TYPICAL_BLOCK_THREADS = 256 };
// Default checking seldom has time for a kernel with more unoptimised instructions than this.
enum { MOST_LIKELY_CHECKED = 1200 };

static gboolean calls(const CpuKernel *kernel, const char *helper) {
  LLVMValueRef function = LLVMGetNamedFunction(kernel->lowered.simt.module, helper);
  return function && LLVMGetFirstUse(function);
}

static CpuInstrumented *add_instrumented(CpuKernel *kernel, const CpuTool *tool, GError **error) {
  LLVMContextRef context = ir_context_new();
  LLVMModuleRef module = ir_read_bitcode(context, kernel->bitcode, error);
  CpuInstrumented *instrumented =
      module ? tool->ops->build(tool, kernel->device, module, kernel->ptx, error) : NULL;
  if (!instrumented) {
    LLVMContextDispose(context);
    return NULL;
  }
  instrumented->context = context;
  instrumented->instruction_count = ir_count_instructions(instrumented->lowered.simt.module);
  instrumented->is_thorough = cpu_tool_is_thorough(tool);
  instrumented->builds = (CpuBuilds){.device = kernel->device,
                                     .simt = &instrumented->lowered.simt,
                                     .resolve = tool->ops->resolve,
                                     .level = kernel->builds.level,
                                     .needs_exact = !tool->ops->has_gang_calls};
  instrumented->next = kernel->instrumented;
  return kernel->instrumented = instrumented;
}

typedef struct {
  CpuKernel *kernel;
  CpuTool *tool;
  gint64 nanoseconds;
} Preparation;

// A failure is found again, and reported, when a launch needs the copy.
static void *prepare_for_tool(void *data) {
  Preparation *preparation = data;
  NO_THROW;
  add_instrumented(preparation->kernel, preparation->tool, NULL);
  preparation->nanoseconds = cpu_thread_nanoseconds();
  return NULL;
}

static gboolean is_likely_checked(const CpuKernelSource *source) {
  const CpuTool *tool = source->checker;
  if (!tool || debug_is_prepared(source->module))
    return FALSE;
  return cpu_tool_is_thorough(tool) ||
         (ir_count_instructions(source->module) <= MOST_LIKELY_CHECKED &&
          tool->ops->has_budget(tool));
}

// The checker's copy is lowered on another thread meanwhile, so that the user hardly waits for it.
static gboolean lower(CpuKernel *kernel, const CpuKernelSource *source, GError **error) {
  Preparation preparation = {.kernel = kernel, .tool = source->checker};
  GThread *thread = cpu_has_spare_processor(kernel->device) && is_likely_checked(source)
                        ? cpu_start_thread(prepare_for_tool, &preparation)
                        : NULL;
  gint64 start = cpu_thread_nanoseconds();
  gboolean is_lowered = cpu_lower(&kernel->lowered, kernel->device->memory, error);
  if (!thread)
    return is_lowered;
  gint64 own = cpu_thread_nanoseconds() - start;
  g_thread_join(thread);
  source->checker->ops->charge_build(source->checker, MAX(preparation.nanoseconds - own, 0));
  return is_lowered;
}

CpuKernel *cpu_kernel_new(CpuDevice *device, const CpuKernelSource *source, GError **error) {
  CpuKernel *kernel = g_new0(CpuKernel, 1);
  kernel->device = device;
  kernel->context = LLVMGetModuleContext(source->module);
  kernel->builds = (CpuBuilds){.device = device,
                               .simt = &kernel->lowered.simt,
                               .resolve = device->resolve_helper,
                               .level = source->level};
  kernel->bitcode = g_bytes_ref(source->bitcode);
  kernel->ptx = source->ptx;
  kernel->lowered.library_folders = source->library_folders;
  kernel->lowered.simt.module = source->module;
  if (!lower(kernel, source, error)) {
    cpu_kernel_free(kernel);
    return NULL;
  }
  kernel->dynamic_shared_limit = CPU_DEFAULT_SHARED_BYTES - (int)kernel->lowered.shared_bytes;
  kernel->carveout = -1;
  kernel->is_debugged = debug_is_prepared(kernel->lowered.simt.module);
  kernel->instruction_count = ir_count_instructions(kernel->lowered.simt.module);
  EMIT_EACH_INSTRUCTION (instruction, kernel->lowered.simt.module)
    kernel->may_poll |= simt_is_ordered_access(instruction) || LLVMIsAFenceInst(instruction);
  kernel->calls_runtime = calls(kernel, "cpu_runtime_call");
  if (calls(kernel, "cpu_printf"))
    kernel->limits |= 1U << CU_LIMIT_PRINTF_FIFO_SIZE;
  if (calls(kernel, "cpu_malloc") || calls(kernel, "cpu_free"))
    kernel->limits |= 1U << CU_LIMIT_MALLOC_HEAP_SIZE;
  return kernel;
}

void cpu_kernel_free(CpuKernel *kernel) {
  cpu_builds_clear(&kernel->builds);
  for (CpuInstrumented *instrumented = kernel->instrumented, *next = NULL; instrumented;
       instrumented = next) {
    next = instrumented->next;
    cpu_builds_clear(&instrumented->builds);
    LLVMContextRef context = instrumented->context;
    instrumented->ops->free(instrumented, kernel->device);
    LLVMContextDispose(context);
  }
  g_mutex_clear(&kernel->instrumenting);
  cpu_lowered_clear(&kernel->lowered, kernel->device->memory);
  LLVMContextDispose(kernel->context);
  g_bytes_unref(kernel->bitcode);
  g_free(kernel);
}

CpuInstrumented *cpu_kernel_find_instrumented(CpuKernel *kernel, const CpuTool *tool) {
  CpuInstrumented *instrumented = kernel->instrumented;
  while (instrumented && (instrumented->ops != tool->ops ||
                          instrumented->is_thorough != cpu_tool_is_thorough(tool)))
    instrumented = instrumented->next;
  return instrumented;
}

CpuInstrumented *cpu_kernel_instrument(CpuKernel *kernel, const CpuTool *tool, GError **error) {
  CpuInstrumented *instrumented = cpu_kernel_find_instrumented(kernel, tool);
  if (instrumented)
    return instrumented;
  PROGRESS_COMPILING;
  guint64 start = cpu_nanoseconds();
  g_mutex_lock(&kernel->instrumenting);
  if (!(instrumented = cpu_kernel_find_instrumented(kernel, tool)))
    instrumented = add_instrumented(kernel, tool, error);
  g_mutex_unlock(&kernel->instrumenting);
  cpu_queue_discount_build(kernel->device->queue, start);
  return instrumented;
}

const CpuBuild *cpu_kernel_typical_build(CpuKernel *kernel) {
  guint64 last = kernel->last_block_size;
  const guint32 typical[3] = {MIN(TYPICAL_BLOCK_THREADS, kernel->lowered.max_threads), 1, 1};
  const guint32 launched[3] = {last & 0xffff, last >> 16 & 0xffff, last >> 32};
  return cpu_builds_get(&kernel->builds, (guint32[]){1, 1, 1}, last ? launched : typical, FALSE,
                        NULL);
}
