// Builds kernels, each in a module of its own, and keeps each until something that it reaches
// changes.
#include "device/program/private.h"

#include "base/util/error.h"
#include "base/util/progress.h"
#include "device/codegen/patch.h"
#include "device/driver/image/image.h"
#include "device/driver/table/status.h"
#include "device/program/link/gpu_linker.h"

#define LOG_SIZE 8192

// The error for a kernel that the driver refused. log is the driver's explanation, and may be
// empty.
static gboolean fail_load(CUresult result, char *log, GError **error) {
  g_set_error_literal(error, ERROR_DOMAIN, result,
                      *log ? g_strchomp(log) : status_description(result));
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    g_prefix_error(error, "the NVIDIA driver is too old for its PTX, so update the driver or use "
                          "--cuda-path with an older toolkit: ");
  return FALSE;
}

// Sets the kernel's module and function.
static gboolean load(DeviceKernel *kernel, Device *device, const void *image, const char *entry,
                     GError **error) {
  const Driver *driver = device_driver(device);
  DEVICE_RELAX_CAPTURE(device);
  char log[LOG_SIZE] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, GSIZE_TO_POINTER(sizeof log - 1)};
  CUresult result =
      driver->cuModuleLoadDataEx(&kernel->module, image, G_N_ELEMENTS(options), options, values);
  if (result)
    return fail_load(result, log, error);
  if (!(result = driver->cuModuleGetFunction(&kernel->function, kernel->module, entry)))
    return TRUE;
  const char *reason = device_function_error(device, kernel->module, entry);
  if (reason)
    g_strlcpy(log, reason, sizeof log);
  driver->cuModuleUnload(kernel->module);
  return fail_load(result, log, error);
}

static gboolean build_for_gpu(DeviceKernel *kernel, const LinkPlan *plan, GError **error) {
  DeviceProgram *program = kernel->program;
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module = program_gpu_module(program, plan, context, FALSE, error);
  if (!module)
    return FALSE;
  g_autoptr(GPtrArray) constants = program_constants_in(program, module);
  g_autoptr(GBytes) fatbin = ptx_generate_fatbin(program->ptx, module, error);
  g_autoptr(GBytes) linked = NULL;
  if (!fatbin ||
      (link_calls_device_runtime(module) &&
       !(linked = gpu_linker_add_runtime(program->device, program->toolkit, fatbin, error))))
    return FALSE;
  g_autofree char *entry = ptx_name(kernel->name);
  if (!load(kernel, program->device, g_bytes_get_data(linked ? linked : fatbin, NULL), entry,
            error))
    return FALSE;
  if (program_fill_constants(kernel, constants, error))
    return TRUE;
  device_driver(program->device)->cuModuleUnload(kernel->module);
  return FALSE;
}

static gboolean build_for_cpu(DeviceKernel *kernel, const LinkPlan *plan, Device *cpu,
                              IrAddressOf address_of, void *data, GError **error) {
  DeviceProgram *program = kernel->program;
  g_auto(LLVMModuleRef) module = link_module_for_cpu(program->linker, plan, error);
  if (!module)
    return FALSE;
  patch_prepare(module);
  if (!patch_addresses(module, address_of, data, error))
    return FALSE;
  g_autoptr(GBytes) bitcode = ir_write_bitcode(module);
  g_clear_pointer(&module, LLVMDisposeModule);
  DriverImage image = {.magic = DRIVER_IMAGE_MAGIC, .level = program->level};
  image.library_folders = linker_tools(program->linker)->library_folders;
  image.bitcode = g_bytes_get_data(bitcode, &image.size);
  return load(kernel, cpu, &image, kernel->name, error);
}

static gboolean build(DeviceKernel *kernel, const LinkPlan *plan, GError **error) {
  DeviceProgram *program = kernel->program;
  if (!program_check_constants(plan->definitions, error))
    return FALSE;
  if (device_is_gpu(program->device))
    return build_for_gpu(kernel, plan, error);
  return build_for_cpu(kernel, plan, program->device, program_address_of, program, error);
}

typedef struct {
  DeviceProgram *program;
  DeviceRelocation relocate;
  void *data;
} Relocator;

static gboolean address_of_copy(LLVMValueRef global, guint64 *address, void *data, GError **error) {
  const Relocator *relocator = data;
  return program_address_of(global, address, relocator->program, error) &&
         (LLVMIsAFunction(global) || relocator->relocate(address, relocator->data, error));
}

gboolean device_program_load_on(DeviceProgram *program, const char *kernel, Device *cpu,
                                DeviceRelocation relocate, void *data, CUfunction *function,
                                GError **error) {
  PROGRAM_LOCK(program);
  PROGRESS_COMPILING;
  const IrDefinition *root = program_find_kernel(program, kernel, error);
  g_autoptr(LinkPlan) plan = root ? link_plan_new(program->linker, &root, 1) : NULL;
  DeviceKernel built = {.program = program, .name = (char *)kernel};
  gboolean is_loaded = plan && build_for_cpu(&built, plan, cpu, address_of_copy,
                                             &(Relocator){program, relocate, data}, error);
  *function = is_loaded ? built.function : NULL;
  return is_loaded;
}

void program_free_kernel(void *data) {
  DeviceKernel *kernel = data;
  g_array_unref(kernel->constants);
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
                           .constants = g_array_new(FALSE, FALSE, sizeof(DeviceConstant)),
                           .safe_threads = program_safe_threads(program),
                           .epoch = program->epoch,
                           .managed_moves = program->managed_moves};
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
  if (kernel->uses_managed && kernel->managed_moves != program->managed_moves)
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

// If the new code cannot take the value, the attribute is dropped. A launch that needs it then
// fails with its own explanation.
static void inherit_attribute(void *attribute, void *value, void *kernel) {
  set_attribute(kernel, GPOINTER_TO_INT(attribute), GPOINTER_TO_INT(value));
}

DeviceKernel *device_program_built_kernel(DeviceProgram *program, const DeviceContext *context,
                                          const char *kernel) {
  PROGRAM_LOCK(program);
  DeviceKernel *built = g_hash_table_lookup(program_contents_of(program, context)->kernels, kernel);
  return built && is_current(built) ? device_kernel_retain(built) : NULL;
}

DeviceKernel *device_program_kernel(DeviceProgram *program, const char *kernel, GError **error) {
  PROGRAM_LOCK(program);
  ContextContents *contents = program_current_contents(program);
  DeviceKernel *earlier = g_hash_table_lookup(contents->kernels, kernel);
  if (earlier && is_current(earlier))
    return device_kernel_retain(earlier);
  DeviceKernel *built = kernel_new(program, kernel, error);
  if (!built)
    return NULL;
  if (earlier) {
    g_hash_table_foreach(earlier->attributes, inherit_attribute, built);
    g_ptr_array_add(contents->discarded_kernels, earlier);
  }
  g_hash_table_replace(contents->kernels, built->name, built);
  return device_kernel_retain(built);
}

DeviceKernel *device_kernel_retain(DeviceKernel *kernel) {
  g_atomic_int_inc(&kernel->references);
  return kernel;
}

void device_kernel_release(DeviceKernel *kernel) { g_atomic_int_add(&kernel->references, -1); }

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

void program_discard_kernels(ContextContents *contents, IrUnit *unit) {
  GHashTableIter iterator;
  DeviceKernel *kernel = NULL;
  g_hash_table_iter_init(&iterator, contents->kernels);
  while (g_hash_table_iter_next(&iterator, NULL, (void **)&kernel))
    if (!unit || g_hash_table_contains(kernel->units, unit)) {
      g_ptr_array_add(contents->discarded_kernels, kernel);
      g_hash_table_iter_remove(&iterator);
    }
}

// Takes the discarded kernels out of the record, and returns their modules. A kernel that is still
// referenced stays, unless `force` is set.
static GArray *take_discarded_modules(DeviceProgram *program, ContextContents *contents,
                                      gboolean force) {
  GArray *modules = g_array_new(FALSE, FALSE, sizeof(CUmodule));
  for (guint i = contents->discarded_kernels->len; i-- > 0;) {
    DeviceKernel *kernel = contents->discarded_kernels->pdata[i];
    gboolean is_referenced = g_atomic_int_get(&kernel->references) > 0;
    if (is_referenced && !force)
      continue;
    g_array_append_val(modules, kernel->module);
    kernel->module = NULL;
    if (is_referenced)
      g_ptr_array_add(program->evicted,
                      g_ptr_array_steal_index_fast(contents->discarded_kernels, i));
    else
      g_ptr_array_remove_index_fast(contents->discarded_kernels, i);
  }
  return modules;
}

void program_drop_discarded_kernels(DeviceProgram *program, ContextContents *contents) {
  g_array_unref(take_discarded_modules(program, contents, TRUE));
}

void program_unload_discarded_kernels(DeviceProgram *program, gboolean force) {
  const Driver *driver = device_driver(program->device);
  // The references are read before the wait, because a thread may launch a kernel at any time until
  // it releases its reference.
  g_autoptr(GArray) modules =
      take_discarded_modules(program, program_current_contents(program), force);
  driver->cuCtxSynchronize();
  for (guint i = 0; i < modules->len; i++)
    driver->cuModuleUnload(g_array_index(modules, CUmodule, i));
}
