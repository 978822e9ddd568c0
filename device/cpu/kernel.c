// Each kernel has an LLVM context of its own, so that unloading it leaves nothing behind. A
// kernel's builds form a list that only grows, so launches can search it without a lock.
#include "device/cpu/kernel.h"

#include "base/ir/debug.h"
#include "base/util/error.h"
#include "base/util/progress.h"

enum { TYPICAL_BLOCK_THREADS = 256 };

static gboolean calls(const CpuKernel *kernel, const char *helper) {
  LLVMValueRef function = LLVMGetNamedFunction(kernel->lowered.simt.module, helper);
  return function && LLVMGetFirstUse(function);
}

CpuKernel *cpu_kernel_new(CpuDevice *device, const CpuKernelSource *source, GError **error) {
  CpuKernel *kernel = g_new0(CpuKernel, 1);
  kernel->device = device;
  kernel->context = LLVMGetModuleContext(source->module);
  kernel->level = source->level;
  kernel->bitcode = g_bytes_ref(source->bitcode);
  kernel->lowered.library_folders = source->library_folders;
  kernel->lowered.simt.module = source->module;
  if (!cpu_lower(&kernel->lowered, device->memory, error)) {
    cpu_kernel_free(kernel);
    return NULL;
  }
  kernel->dynamic_shared_limit = CPU_DEFAULT_SHARED_BYTES - (int)kernel->lowered.shared_bytes;
  kernel->carveout = -1;
  if (calls(kernel, "cpu_printf"))
    kernel->limits |= 1U << CU_LIMIT_PRINTF_FIFO_SIZE;
  if (calls(kernel, "cpu_malloc") || calls(kernel, "cpu_free"))
    kernel->limits |= 1U << CU_LIMIT_MALLOC_HEAP_SIZE;
  return kernel;
}

void cpu_kernel_free(CpuKernel *kernel) {
  g_mutex_lock(&kernel->device->build_lock);
  for (CpuBuild *build = kernel->builds, *next = NULL; build; build = next) {
    next = build->next;
    g_clear_pointer(&build->wide, wide_code_free);
    g_free(build->reason);
    g_free(build);
  }
  g_clear_pointer(&kernel->exact, exact_code_free);
  for (CpuInstrumented *instrumented = kernel->instrumented, *next = NULL; instrumented;
       instrumented = next) {
    next = instrumented->next;
    instrumented->ops->free(instrumented, kernel->device);
  }
  g_mutex_unlock(&kernel->device->build_lock);
  cpu_lowered_clear(&kernel->lowered, kernel->device->memory);
  LLVMContextDispose(kernel->context);
  g_bytes_unref(kernel->bitcode);
  g_free(kernel);
}

static CpuBuild *find_build(CpuKernel *kernel, const WideVariant *variant) {
  CpuBuild *build = kernel->builds;
  while (build && memcmp(&build->variant, variant, sizeof *variant) != 0)
    build = build->next;
  return build;
}

static gboolean fall_back(CpuKernel *kernel, const GError *reason, GError **error) {
  if (kernel->device->engine == CPU_ENGINE_WIDE)
    return error_set(error, "TANDEM_CPU_ENGINE is 'wide', but %s", reason->message);
  if (!kernel->exact)
    kernel->exact = exact_code_new(&kernel->lowered.simt, kernel->level, kernel->device->jit,
                                   kernel->device->resolve_helper, NULL, error);
  return kernel->exact != NULL;
}

static CpuBuild *add_build(CpuKernel *kernel, const WideVariant *variant,
                           const guint32 grid_size[3], GError **error) {
  CpuBuild build = {.variant = *variant, .next = kernel->builds};
  WideTools tools = {.jit = kernel->device->jit,
                     .resolve = kernel->device->resolve_helper,
                     .lock = &kernel->device->build_lock};
  g_autoptr(GError) reason = NULL;
  if (kernel->device->engine == CPU_ENGINE_EXACT)
    error_set(&reason, "TANDEM_CPU_ENGINE is 'exact'");
  else if (debug_is_prepared(kernel->lowered.simt.module))
    error_set(&reason, "with -g, each thread runs by itself for the debugger");
  else
    build.wide = wide_code_new(&kernel->lowered.simt, variant, grid_size, &tools, &reason);
  if (!build.wide) {
    if (!fall_back(kernel, reason, error))
      return NULL;
    build.exact = kernel->exact;
    build.reason = g_strdup(reason->message);
  }
  return kernel->builds = g_memdup2(&build, sizeof build);
}

const CpuBuild *cpu_kernel_build(CpuKernel *kernel, const guint32 grid_size[3],
                                 const guint32 block_size[3], GError **error) {
  WideVariant variant =
      wide_variant(grid_size, block_size, cpu_memory_largest(kernel->device->memory));
  CpuBuild *build = find_build(kernel, &variant);
  if (!build) {
    PROGRESS_COMPILING;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&kernel->device->build_lock);
    if (!(build = find_build(kernel, &variant)))
      build = add_build(kernel, &variant, grid_size, error);
  }
  if (build && build->wide && kernel->device->is_timed)
    wide_code_optimize(build->wide);
  if (build != kernel->last_used)
    kernel->last_used = build;
  return build;
}

const CpuInstrumented *cpu_kernel_instrument(CpuKernel *kernel, const CpuTool *tool,
                                             GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&kernel->device->build_lock);
  CpuInstrumented **instrumented = &kernel->instrumented;
  while (*instrumented && (*instrumented)->ops != tool->ops)
    instrumented = &(*instrumented)->next;
  if (*instrumented)
    return *instrumented;
  PROGRESS_COMPILING;
  LLVMModuleRef module = ir_read_bitcode(kernel->context, kernel->bitcode, error);
  return *instrumented =
             module ? tool->ops->build(tool, kernel->device, module, kernel->level, error) : NULL;
}

const CpuBuild *cpu_kernel_typical_build(CpuKernel *kernel) {
  const guint32 block_size[3] = {MIN(TYPICAL_BLOCK_THREADS, kernel->lowered.max_threads), 1, 1};
  const CpuBuild *build = kernel->last_used;
  return build ? build : cpu_kernel_build(kernel, (guint32[]){1, 1, 1}, block_size, NULL);
}
