// Modules, their kernels, and launches. A module holds one kernel, so one object is both handles.
#include "device/cpu/foreign.h"
#include "device/cpu/kernel.h"
#include "device/driver/cpu/entries.h"
#include "device/simt/address.h"

// So few that registers never limit occupancy.
enum { NOMINAL_REGISTERS = 32, GRID_WORKSPACE_BYTES = 8 };

typedef struct {
  CpuWork work;
  const CpuKernel *kernel;
  CpuShape shape;
  const CpuBuild *build; // Or, under the checker or profiler, the next two.
  const CpuProbed *probed;
  void *probe;
  guint64 grid_workspace;
  gsize stack_limit;
  char parameters[];
} Launch;

static void free_kernel(G_GNUC_UNUSED CpuDevice *device, void *kernel) { cpu_kernel_free(kernel); }

static const CpuHandleType kernel_type = {free_kernel};

static CUresult check_kernel(CpuDevice *device, const void *handle) {
  return cpu_handle_is(device, &kernel_type, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static void write_log(const char *message, unsigned count, const CUjit_option *options,
                      void **values) {
  char *log = NULL;
  gsize size = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      log = values[i];
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      size = GPOINTER_TO_UINT(values[i]);
  }
  if (log)
    g_strlcpy(log, message, size);
}

CUresult cpu_cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                                CUjit_option *options, void **values) {
  CPU_ENTER_CONTEXT();
  CPU_REQUIRE(module && image && (!count || (options && values)), CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(memcmp(image, &(uint32_t){DRIVER_IMAGE_MAGIC}, sizeof(uint32_t)) == 0,
              CUDA_ERROR_INVALID_IMAGE);
  g_autoptr(GError) error = NULL;
  CpuKernel *kernel = cpu_kernel_new(device, image, &error);
  if (!kernel) {
    write_log(error->message, count, options, values);
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  cpu_handle_add(device, &kernel_type, kernel);
  *module = (CUmodule)kernel;
  return CUDA_SUCCESS;
}

CUresult cpu_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  CPU_ENTER();
  CPU_REQUIRE(function && name, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(check_kernel(device, module));
  CPU_REQUIRE(g_str_equal(((CpuKernel *)module)->lowered.name, name), CUDA_ERROR_NOT_FOUND);
  *function = (CpuKernel *)module;
  return CUDA_SUCCESS;
}

CUresult cpu_cuModuleUnload(CUmodule module) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_synchronize(device, NULL) != CUDA_ERROR_NOT_PERMITTED, CUDA_ERROR_NOT_PERMITTED);
  return cpu_handle_destroy(device, &kernel_type, module);
}

CUresult cpu_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  CPU_ENTER();
  CPU_TRY(check_kernel(device, function));
  // The attributes after these are about clusters, which no kernel here has.
  const int values[16] = {
      [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = function->lowered.max_threads,
      [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = function->lowered.shared_bytes,
      [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = function->lowered.local_bytes,
      [CU_FUNC_ATTRIBUTE_NUM_REGS] = NOMINAL_REGISTERS,
      [CU_FUNC_ATTRIBUTE_PTX_VERSION] = device->arch,
      [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = device->arch,
      [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = function->dynamic_shared_limit,
      [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = function->carveout,
  };
  CPU_REQUIRE(value && attribute < G_N_ELEMENTS(values), CUDA_ERROR_INVALID_VALUE);
  *value = values[attribute];
  return CUDA_SUCCESS;
}

CUresult cpu_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  CPU_ENTER();
  CPU_TRY(check_kernel(device, function));
  int room = cpu_block_shared_bytes(device) - function->lowered.shared_bytes;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= room)
    function->dynamic_shared_limit = value;
  else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
           value <= 100)
    function->carveout = value;
  else
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

static guint resident_blocks(const CpuKernel *kernel, guint threads, gsize dynamic_shared_bytes) {
  if (threads > kernel->lowered.max_threads ||
      dynamic_shared_bytes > (gsize)kernel->dynamic_shared_limit)
    return 0;
  gsize shared_bytes = MAX(kernel->lowered.shared_bytes + dynamic_shared_bytes, 1);
  guint by_threads = CPU_MAX_RESIDENT_THREADS / cpu_round_up(threads, SIMT_WARP_SIZE);
  guint by_memory = cpu_multiprocessor_shared_bytes(kernel->device) / shared_bytes;
  guint blocks = MIN(by_threads, by_memory);
  return MIN(blocks, CPU_MAX_RESIDENT_BLOCKS);
}

CUresult cpu_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                         int block_size, size_t shared_bytes) {
  CPU_ENTER();
  CPU_TRY(check_kernel(device, function));
  CPU_REQUIRE(blocks && block_size > 0, CUDA_ERROR_INVALID_VALUE);
  *blocks = resident_blocks(function, block_size, shared_bytes);
  return CUDA_SUCCESS;
}

static void run_blocks(CpuWork *work, CpuWorker *worker, guint64 first, guint64 count) {
  const Launch *launch = (Launch *)work;
  const CpuLowered *lowered = &launch->kernel->lowered;
  const CpuBuild *build = launch->build;
  const guint32 *grid = launch->shape.grid_size;
  worker->kernel = lowered->name;
  worker->grid_workspace = launch->grid_workspace;
  // The checker's gaps come on top of what a block may have.
  gsize shared_bytes =
      CPU_SHARED_SPAN +
      (launch->probed ? launch->probed->lowered.shared_bytes + 2 * CPU_PROBE_SPARE_BYTES : 0);
  SimtBlocks blocks = {
      .parameters = cpu_worker_reserve(worker, &worker->parameters, CPU_MAX_PARAMETER_BYTES),
      .shared = cpu_worker_reserve(worker, &worker->shared, WIDE_SHARED_MARGIN + shared_bytes) +
                WIDE_SHARED_MARGIN,
      .context = (guint64)worker,
      .stop = &worker->device->failure,
      .grid_size = {grid[0], grid[1], grid[2]},
      .dynamic_shared_size = launch->shape.dynamic_shared_bytes,
      .first = {first % grid[0], first / grid[0] % grid[1], first / grid[0] / grid[1]},
      .count = count,
  };
  memcpy(cpu_backing(blocks.parameters), launch->parameters, lowered->parameter_bytes);
  if (launch->probed) {
    worker->probe = launch->probed->probe->begin_run(launch->probe, worker, &blocks);
    exact_code_run(launch->probed->code, &blocks, launch->shape.block_size, launch->stack_limit);
  } else if (build->wide) {
    blocks.scratch =
        cpu_worker_reserve(worker, &worker->local, wide_code_scratch_size(build->wide));
    wide_code_run(build->wide, &blocks);
  } else {
    exact_code_run(build->exact, &blocks, launch->shape.block_size, launch->stack_limit);
  }
}

static void finish_launch(CpuWork *work, CpuDevice *device) {
  const Launch *launch = (Launch *)work;
  if (launch->probed)
    launch->probed->probe->end_launch(launch->probe);
  if (launch->grid_workspace)
    cpu_memory_release(device->memory, CPU_MEMORY_INTERNAL, launch->grid_workspace);
}

// Cooperative groups keep the grid's barrier in memory that the driver provides.
static CUresult make_cooperative(CpuDevice *device, Launch *launch) {
  const guint32 *size = launch->shape.block_size;
  guint resident = resident_blocks(launch->kernel, size[0] * size[1] * size[2],
                                   launch->shape.dynamic_shared_bytes);
  CPU_REQUIRE(launch->work.count <= resident * device->multiprocessors,
              CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  launch->grid_workspace =
      cpu_memory_allocate(device->memory, CPU_MEMORY_INTERNAL, GRID_WORKSPACE_BYTES);
  CPU_REQUIRE(launch->grid_workspace, CUDA_ERROR_OUT_OF_MEMORY);
  memset(cpu_backing(launch->grid_workspace), 0, GRID_WORKSPACE_BYTES);
  return CUDA_SUCCESS;
}

static gboolean is_within(guint64 value, guint64 most) { return value >= 1 && value <= most; }

static gboolean has_valid_shape(const CUlaunchConfig *config, const CpuKernel *kernel) {
  return is_within(config->gridDimX, CPU_MAX_GRID_X) &&
         is_within(config->gridDimY, CPU_MAX_GRID_YZ) &&
         is_within(config->gridDimZ, CPU_MAX_GRID_YZ) &&
         is_within(config->blockDimX, CPU_MAX_BLOCK_THREADS) &&
         is_within(config->blockDimZ, CPU_MAX_BLOCK_Z) &&
         is_within((guint64)config->blockDimX * config->blockDimY * config->blockDimZ,
                   kernel->lowered.max_threads) &&
         config->sharedMemBytes <= (unsigned)kernel->dynamic_shared_limit;
}

// Attributes other than these are hints.
static CUresult read_attributes(const CUlaunchConfig *config, gboolean *is_cooperative) {
  CPU_REQUIRE(config->attrs || !config->numAttrs, CUDA_ERROR_INVALID_VALUE);
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const __typeof__(config->attrs->value) *value = &config->attrs[i].value;
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      *is_cooperative = value->cooperative != 0;
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      CPU_REQUIRE((value->clusterDim.x | value->clusterDim.y | value->clusterDim.z) <= 1,
                  CUDA_ERROR_NOT_SUPPORTED);
  }
  return CUDA_SUCCESS;
}

static CUresult pack_arguments(Launch *launch, void **arguments) {
  const GArray *parameters = launch->kernel->lowered.parameters;
  for (guint i = 0; i < parameters->len; i++) {
    const CpuParameter *parameter = &g_array_index(parameters, CpuParameter, i);
    CPU_REQUIRE(arguments && arguments[i], CUDA_ERROR_INVALID_VALUE);
    memcpy(launch->parameters + parameter->offset, arguments[i], parameter->size);
  }
  return CUDA_SUCCESS;
}

CUresult cpu_check_launch(CpuDevice *device, const CUlaunchConfig *config, CUfunction function,
                          void **extra, gboolean *is_cooperative) {
  CPU_TRY(check_kernel(device, function));
  CPU_REQUIRE(config && !extra && has_valid_shape(config, function), CUDA_ERROR_INVALID_VALUE);
  return read_attributes(config, is_cooperative);
}

static gboolean choose_code(Launch *launch, CpuKernel *kernel, const CpuTool *tool,
                            GError **error) {
  if (tool)
    launch->probed = cpu_kernel_probe(kernel, tool, error);
  else
    launch->build =
        cpu_kernel_build(kernel, launch->shape.grid_size, launch->shape.block_size, error);
  if (!launch->probed && !launch->build)
    return FALSE;
  const ExactCode *exact = launch->probed ? launch->probed->code : launch->build->exact;
  launch->work.items_wait = exact && exact_code_may_wait(exact);
  return TRUE;
}

CUresult cpu_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                              void **extra) {
  CPU_ENTER();
  gboolean is_cooperative = FALSE;
  CPU_TRY(cpu_check_launch(device, config, function, extra, &is_cooperative));
  CpuStream *stream = NULL;
  CPU_TRY(cpu_find_stream(device, config->hStream, &stream));
  g_autoptr(CpuWork) work = cpu_work_new(sizeof(Launch) + function->lowered.parameter_bytes);
  Launch *launch = (Launch *)work;
  CpuContext *context = cpu_handle_context(device, function);
  *launch = (Launch){{run_blocks, finish_launch, .context = context},
                     function,
                     {{config->gridDimX, config->gridDimY, config->gridDimZ},
                      {config->blockDimX, config->blockDimY, config->blockDimZ},
                      config->sharedMemBytes},
                     .stack_limit = context->stack_limit};
  // Each starts with its CpuTool.
  CpuTool *tool = device->profiler ? (CpuTool *)device->profiler : (CpuTool *)device->checker;
  g_autoptr(GError) error = NULL;
  if (!choose_code(launch, function, tool, &error))
    return cpu_fail(device, CUDA_ERROR_NOT_SUPPORTED, function->lowered.name, "%s", error->message);
  work->count = (guint64)config->gridDimX * config->gridDimY * config->gridDimZ;
  CPU_TRY(pack_arguments(launch, arguments));
  // The checker has more to say about them than a fault does.
  if (device->count > 1 && (!tool || device->profiler))
    cpu_withhold_foreign_pointers(context, function->lowered.followed_pointers, launch->parameters,
                                  function->lowered.parameter_bytes);
  if (is_cooperative)
    CPU_TRY(make_cooperative(device, launch));
  if (tool)
    launch->probe = tool->probe->begin_launch(tool, launch->probed, &launch->shape);
  if (function->limits)
    context->fixed_limits |= function->limits;
  cpu_queue_submit(device->queue, stream, work, NULL);
  return CUDA_SUCCESS;
}

CUresult cpu_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, CUstream stream, void **arguments,
                            void **extra) {
  CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream};
  return cpu_cuLaunchKernelEx(&config, function, arguments, extra);
}
