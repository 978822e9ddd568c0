// Keeps each kernel's copies of __constant__ variables up to date, on a GPU. Only a module's own
// variables can be in its constant bank, and a variable has to outlive the modules that use it. So
// a write to the variable is repeated for each copy, in the same stream, and launches cost no more.
#include "device/program/private.h"

static CUresult start_stream(DeviceProgram *program, ContextContents *contents) {
  const Driver *driver = device_enter(program->device);
  CUresult result = CUDA_SUCCESS;
  if (!contents->constants_stream)
    result =
        driver->cuStreamCreateWithPriority(&contents->constants_stream, CU_STREAM_NON_BLOCKING, 0);
  if (!result && !contents->constants_event)
    result = driver->cuEventCreate(&contents->constants_event, CU_EVENT_DISABLE_TIMING);
  return result;
}

// The DeviceConstants of every loaded kernel. A discarded kernel is included, since a graph may
// hold it, and an undo can make it current again.
static GPtrArray *list_copies(ContextContents *contents) {
  g_autoptr(GList) kernels = g_hash_table_get_values(contents->kernels);
  for (guint i = 0; i < contents->discarded_kernels->len; i++)
    kernels = g_list_prepend(kernels, contents->discarded_kernels->pdata[i]);
  GPtrArray *copies = g_ptr_array_new();
  for (GList *each = kernels; each; each = each->next) {
    GArray *constants = ((DeviceKernel *)each->data)->constants;
    for (guint i = 0; i < constants->len; i++)
      g_ptr_array_add(copies, &g_array_index(constants, DeviceConstant, i));
  }
  return copies;
}

void program_forget_constant(ContextContents *contents, guint64 variable) {
  if (!g_hash_table_remove(contents->constants, (void *)variable))
    return;
  g_autoptr(GPtrArray) copies = list_copies(contents);
  for (guint i = 0; i < copies->len; i++) {
    DeviceConstant *constant = copies->pdata[i];
    if (constant->variable != variable)
      continue;
    constant->is_exposed = FALSE;
    constant->variable = 0;
  }
}

// The copies wait for the writes that are still queued, which could not know of a new module.
static gboolean fill(DeviceProgram *program, const GPtrArray *copies, GError **error) {
  if (!copies->len)
    return TRUE;
  DEVICE_RELAX_CAPTURE(program->device);
  const Driver *driver = device_enter(program->device);
  ContextContents *contents = program_current_contents(program);
  CUresult result = start_stream(program, contents);
  for (guint i = 0; !result && i < copies->len; i++) {
    const DeviceConstant *constant = copies->pdata[i];
    if (constant->variable)
      result = driver->cuMemcpyAsync(constant->copy, constant->variable, constant->size,
                                     contents->constants_stream);
  }
  return device_check(result ? result : driver->cuStreamSynchronize(contents->constants_stream),
                      "copy the __constant__ variables", error);
}

gboolean program_fill_constants(DeviceKernel *kernel, GPtrArray *variables, GError **error) {
  DeviceProgram *program = kernel->program;
  g_autoptr(GPtrArray) copies = g_ptr_array_new();
  g_array_set_size(kernel->constants, variables->len);
  for (guint i = 0; i < variables->len; i++) {
    const IrDefinition *variable = variables->pdata[i];
    g_autofree char *name = ptx_name(variable->name);
    guint64 address = 0;
    CUdeviceptr copy = 0;
    if (!program_locate(program, variable, &address, error) ||
        !device_check(
            device_enter(program->device)->cuModuleGetGlobal_v2(&copy, NULL, kernel->module, name),
            "find a __constant__ variable", error))
      return FALSE;
    DeviceConstant *constant = &g_array_index(kernel->constants, DeviceConstant, i);
    *constant = (DeviceConstant){
        .variable = address,
        .copy = copy,
        .size = ir_variable_size(variable->value),
        .is_exposed = g_hash_table_lookup(program_current_contents(program)->constants,
                                          (void *)address) != NULL};
    g_ptr_array_add(copies, constant);
  }
  return fill(program, copies, error);
}

gboolean program_refill_constants(DeviceProgram *program, GError **error) {
  g_autoptr(GPtrArray) copies = list_copies(program_current_contents(program));
  return fill(program, copies, error);
}

gboolean device_program_refill_constants(DeviceProgram *program, GError **error) {
  PROGRAM_LOCK(program);
  return program_refill_constants(program, error);
}

const DeviceConstant *device_kernel_constants(const DeviceKernel *kernel, guint *count) {
  *count = kernel->constants->len;
  return (const DeviceConstant *)kernel->constants->data;
}

static void expose(ContextContents *contents, guint64 variable) {
  g_hash_table_insert(contents->constants, (void *)variable, GINT_TO_POINTER(TRUE));
  g_autoptr(GPtrArray) copies = list_copies(contents);
  for (guint i = 0; i < copies->len; i++) {
    DeviceConstant *constant = copies->pdata[i];
    if (constant->variable == variable)
      constant->is_exposed = TRUE;
  }
}

// The record of the current context, or NULL unless it has a __constant__ variable at this address
// that is not yet exposed.
static ContextContents *find_unexposed(DeviceProgram *program, guint64 variable) {
  if (!device_is_gpu(program->device))
    return NULL;
  ContextContents *contents = program_current_contents(program);
  void *is_exposed = NULL;
  return g_hash_table_lookup_extended(contents->constants, (void *)variable, NULL, &is_exposed) &&
                 !is_exposed
             ? contents
             : NULL;
}

void device_program_expose(DeviceProgram *program, guint64 variable) {
  PROGRAM_LOCK(program);
  ContextContents *contents = find_unexposed(program, variable);
  if (contents)
    expose(contents, variable);
}

void device_program_spread_write(DeviceProgram *program, guint64 variable, gsize offset, gsize size,
                                 CUstream stream) {
  PROGRAM_LOCK(program);
  ContextContents *contents = size ? find_unexposed(program, variable) : NULL;
  if (!contents)
    return;
  const Driver *driver = device_enter(program->device);
  g_autoptr(GPtrArray) copies = list_copies(contents);
  CUresult result = start_stream(program, contents);
  if (!result)
    result = driver->cuEventRecord(contents->constants_event, stream);
  if (!result)
    result = driver->cuStreamWaitEvent(contents->constants_stream, contents->constants_event, 0);
  for (guint i = 0; !result && i < copies->len; i++) {
    const DeviceConstant *constant = copies->pdata[i];
    if (constant->variable == variable)
      result = driver->cuMemcpyAsync(constant->copy + offset, variable + offset, size, stream);
  }
  // If that cannot be done, as in another context's stream, launches have to make the copies.
  if (result)
    expose(contents, variable);
}
