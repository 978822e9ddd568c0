// Builds kernels, one to a module, and keeps each until something that it reaches changes.
#include "device/program/private.h"

#include "base/util/error.h"
#include "base/util/progress.h"
#include "device/driver/status.h"
#include "device/program/link/patch.h"

#define LOG_SIZE 8192

struct DeviceKernel {
  DeviceProgram *program;
  char *name;
  CUmodule module; // NULL once it has been evicted.
  CUfunction function;
  GBytes *fingerprint;    // Of the plan that it was built from.
  GHashTable *units;      // The IrUnits that the plan drew on.
  GHashTable *attributes; // What the user set: CUfunction_attribute → value.
  guint64 epoch;          // When it was last found to be current.
  guint moves;            // The program's when it was built.
  gboolean uses_managed;
  int holders; // Atomic.
};

static GBytes *build_for_cpu(DeviceProgram *program, const LinkPlan *plan, GError **error) {
  g_auto(LLVMModuleRef) module = link_module_for_cpu(program->linker, plan, error);
  if (!module)
    return NULL;
  patch_prepare(module);
  return patch_addresses(module, program_address_of, program, error) ? ir_write_bitcode(module)
                                                                     : NULL;
}

// Addresses go in last, since the optimiser can tell variables apart but not numbers.
static GBytes *build_for_gpu(DeviceProgram *program, const LinkPlan *plan, GError **error) {
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module = program_link_in(program, plan, context, error);
  if (!module)
    return NULL;
  patch_prepare(module);
  if (!ptx_optimize(program->ptx, module, error) ||
      !patch_addresses(module, program_address_of, program, error))
    return NULL;
  return ptx_generate_fatbin(program->ptx, module, error);
}

static gboolean load(DeviceKernel *kernel, const void *image, const char *entry, GError **error) {
  const Driver *driver = device_driver(kernel->program->device);
  DEVICE_RELAX_CAPTURE(kernel->program->device);
  char log[LOG_SIZE] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, GSIZE_TO_POINTER(sizeof log - 1)};
  CUresult result =
      driver->cuModuleLoadDataEx(&kernel->module, image, G_N_ELEMENTS(options), options, values);
  if (!result && (result = driver->cuModuleGetFunction(&kernel->function, kernel->module, entry)))
    driver->cuModuleUnload(kernel->module);
  if (result)
    g_set_error_literal(error, ERROR_DOMAIN, result,
                        *log ? g_strchomp(log) : status_description(result));
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    g_prefix_error(error, "the NVIDIA driver is too old for its PTX, so update the driver or use "
                          "--cuda-path with an older toolkit: ");
  return !result;
}

static gboolean build(DeviceKernel *kernel, const LinkPlan *plan, GError **error) {
  DeviceProgram *program = kernel->program;
  if (device_is_gpu(program->device)) {
    g_autoptr(GBytes) fatbin = build_for_gpu(program, plan, error);
    g_autofree char *entry = ptx_name(kernel->name);
    return fatbin && load(kernel, g_bytes_get_data(fatbin, NULL), entry, error);
  }
  g_autoptr(GBytes) bitcode = build_for_cpu(program, plan, error);
  if (!bitcode)
    return FALSE;
  DriverImage image = {.magic = DRIVER_IMAGE_MAGIC, .level = program->level};
  image.library_folders = linker_tools(program->linker)->library_folders;
  image.bitcode = g_bytes_get_data(bitcode, &image.size);
  return load(kernel, &image, kernel->name, error);
}

void program_free_kernel(void *data) {
  DeviceKernel *kernel = data;
  g_hash_table_unref(kernel->attributes);
  g_hash_table_unref(kernel->units);
  g_bytes_unref(kernel->fingerprint);
  g_free(kernel->name);
  g_free(kernel);
}

static DeviceKernel *kernel_new(DeviceProgram *program, const char *name, GError **error) {
  PROGRESS_COMPILING;
  const IrDefinition *root = program_find_kernel(program, name, error);
  if (!root || !device_check_arch(program->device, error))
    return NULL;
  g_autoptr(LinkPlan) plan = link_plan_new(program->linker, &root, 1);
  DeviceKernel *kernel = g_new(DeviceKernel, 1);
  *kernel = (DeviceKernel){.program = program,
                           .name = g_strdup(name),
                           .fingerprint = link_plan_fingerprint(plan),
                           .units = g_hash_table_new(NULL, NULL),
                           .attributes = g_hash_table_new(NULL, NULL),
                           .epoch = program->epoch,
                           .moves = program->moves};
  for (guint i = 0; i < plan->definitions->len; i++) {
    const IrDefinition *definition = plan->definitions->pdata[i];
    g_hash_table_add(kernel->units, definition->unit);
    kernel->uses_managed |= g_hash_table_contains(program->managed, definition);
  }
  if (!build(kernel, plan, error))
    g_clear_pointer(&kernel, program_free_kernel);
  return kernel;
}

static gboolean is_current(DeviceKernel *kernel) {
  DeviceProgram *program = kernel->program;
  if (kernel->uses_managed && kernel->moves != program->moves)
    return FALSE;
  if (kernel->epoch == program->epoch)
    return TRUE;
  const IrDefinition *root = program_find_kernel(program, kernel->name, NULL);
  if (!root)
    return FALSE;
  g_autoptr(LinkPlan) plan = link_plan_new(program->linker, &root, 1);
  g_autoptr(GBytes) fingerprint = link_plan_fingerprint(plan);
  if (!g_bytes_equal(fingerprint, kernel->fingerprint))
    return FALSE;
  kernel->epoch = program->epoch;
  return TRUE;
}

static CUresult set_attribute(DeviceKernel *kernel, CUfunction_attribute attribute, int value) {
  const Driver *driver = device_driver(kernel->program->device);
  CUresult result = driver->cuFuncSetAttribute(kernel->function, attribute, value);
  if (result == CUDA_SUCCESS)
    g_hash_table_insert(kernel->attributes, GINT_TO_POINTER(attribute), GINT_TO_POINTER(value));
  return result;
}

// One that no longer fits the new code is dropped, and the launch that relied on it says why.
static void inherit_attribute(void *attribute, void *value, void *kernel) {
  set_attribute(kernel, GPOINTER_TO_INT(attribute), GPOINTER_TO_INT(value));
}

DeviceKernel *device_program_kernel(DeviceProgram *program, const char *kernel, GError **error) {
  PROGRAM_LOCK(program);
  Residence *residence = program_residence(program);
  DeviceKernel *earlier = g_hash_table_lookup(residence->kernels, kernel);
  if (earlier && is_current(earlier))
    return device_kernel_retain(earlier);
  DeviceKernel *built = kernel_new(program, kernel, error);
  if (!built)
    return NULL;
  if (earlier) {
    g_hash_table_foreach(earlier->attributes, inherit_attribute, built);
    g_ptr_array_add(residence->dead_kernels, earlier);
  }
  g_hash_table_replace(residence->kernels, built->name, built);
  return device_kernel_retain(built);
}

DeviceKernel *device_kernel_retain(DeviceKernel *kernel) {
  g_atomic_int_inc(&kernel->holders);
  return kernel;
}

void device_kernel_release(DeviceKernel *kernel) { g_atomic_int_add(&kernel->holders, -1); }

CUfunction device_kernel_function(const DeviceKernel *kernel) { return kernel->function; }

const char *device_kernel_name(const DeviceKernel *kernel) { return kernel->name; }

gboolean device_kernel_is_loaded(DeviceKernel *kernel) {
  PROGRAM_LOCK(kernel->program);
  return kernel->module != NULL;
}

gboolean device_kernel_is_current(DeviceKernel *kernel) {
  PROGRAM_LOCK(kernel->program);
  return kernel->module && is_current(kernel);
}

CUresult device_kernel_set_attribute(DeviceKernel *kernel, CUfunction_attribute attribute,
                                     int value) {
  PROGRAM_LOCK(kernel->program);
  return set_attribute(kernel, attribute, value);
}

void program_retire_kernels(Residence *residence, IrUnit *unit) {
  GHashTableIter iterator;
  DeviceKernel *kernel = NULL;
  g_hash_table_iter_init(&iterator, residence->kernels);
  while (g_hash_table_iter_next(&iterator, NULL, (void **)&kernel))
    if (!unit || g_hash_table_contains(kernel->units, unit)) {
      g_ptr_array_add(residence->dead_kernels, kernel);
      g_hash_table_iter_remove(&iterator);
    }
}

// Unless forced, one that someone holds stays. Returns the modules of the rest.
static GArray *take_dead_modules(DeviceProgram *program, Residence *residence, gboolean force) {
  GArray *modules = g_array_new(FALSE, FALSE, sizeof(CUmodule));
  for (guint i = residence->dead_kernels->len; i-- > 0;) {
    DeviceKernel *kernel = residence->dead_kernels->pdata[i];
    gboolean is_held = g_atomic_int_get(&kernel->holders) > 0;
    if (is_held && !force)
      continue;
    g_array_append_val(modules, kernel->module);
    kernel->module = NULL;
    if (is_held)
      g_ptr_array_add(program->evicted, g_ptr_array_steal_index_fast(residence->dead_kernels, i));
    else
      g_ptr_array_remove_index_fast(residence->dead_kernels, i);
  }
  return modules;
}

void program_drop_dead_kernels(DeviceProgram *program, Residence *residence) {
  g_array_unref(take_dead_modules(program, residence, TRUE));
}

void program_unload_dead_kernels(DeviceProgram *program, gboolean force) {
  const Driver *driver = device_driver(program->device);
  // Who holds what is read before the wait: a holder may launch until the moment it lets go.
  g_autoptr(GArray) modules = take_dead_modules(program, program_residence(program), force);
  driver->cuCtxSynchronize();
  for (guint i = 0; i < modules->len; i++)
    driver->cuModuleUnload(g_array_index(modules, CUmodule, i));
}
