// The storage of device variables. It is allocated when a variable is first needed, and keeps its
// address however often the kernels that use it are rebuilt.
#include "device/program/private.h"

#include "base/util/error.h"

// The alignment that the driver guarantees for every allocation.
#define ALLOCATION_ALIGNMENT 256

typedef struct {
  CUdeviceptr allocation;
  CUdeviceptr address;
} Storage;

static CUresult upload(DeviceProgram *program, CUdeviceptr address, const void *bytes, gsize size) {
  const Driver *driver = device_driver(program->device);
  CUstream *stream = &program_current_contents(program)->upload_stream;
  CUresult result = CUDA_SUCCESS;
  if (!*stream)
    result = driver->cuStreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING, 0);
  if (result)
    return result;
  result = bytes ? driver->cuMemcpyAsync(address, (CUdeviceptr)bytes, size, *stream)
                 : driver->cuMemsetD8Async(address, 0, size, *stream);
  return result ? result : driver->cuStreamSynchronize(*stream);
}

static gboolean check(CUresult result, const char *verb, const IrDefinition *variable,
                      GError **error) {
  if (result == CUDA_SUCCESS)
    return TRUE;
  g_autofree char *name = ir_demangle(variable->name);
  g_autofree char *action = g_strdup_printf("%s the device variable '%s'", verb, name);
  return device_check(result, action, error);
}

// The IrAddressOf for initial values. If a variable of another context points to a __managed__ one,
// the pointer would survive a reset that moves the __managed__ variable. So that variable is
// pinned.
static gboolean pin_address(LLVMValueRef global, guint64 *address, void *data, GError **error) {
  DeviceProgram *program = data;
  IrPlace *place = g_hash_table_lookup(
      program->managed, ir_store_find(linker_store(program->linker), ir_name(global)));
  if (place && device_context(program->device) != program_managed_context(program))
    place->is_pinned = TRUE;
  return program_address_of(global, address, program, error);
}

static gboolean initialize(DeviceProgram *program, const IrDefinition *variable,
                           CUdeviceptr address, GError **error) {
  gsize size = ir_variable_size(variable->value);
  if (!size)
    return TRUE;
  g_autofree void *bytes = ir_variable_is_zero(variable->value) ? NULL : g_malloc0(size);
  if (bytes && !ir_variable_write(variable->value, bytes, pin_address, program, error))
    return FALSE;
  return check(upload(program, address, bytes, size), "initialise", variable, error);
}

static Storage *allocate(DeviceProgram *program, const IrDefinition *variable, GError **error) {
  gsize alignment = ir_variable_alignment(variable->value);
  gsize size = MAX(ir_variable_size(variable->value), 1);
  if (alignment > ALLOCATION_ALIGNMENT)
    size += alignment - ALLOCATION_ALIGNMENT;
  const Driver *driver = device_driver(program->device);
  CUdeviceptr allocation = 0;
  CUresult result = g_hash_table_contains(program->managed, variable)
                        ? driver->cuMemAllocManaged(&allocation, size, CU_MEM_ATTACH_GLOBAL)
                        : driver->cuMemAlloc_v2(&allocation, size);
  if (!check(result, "allocate", variable, error))
    return NULL;
  Storage *storage = g_new(Storage, 1);
  *storage = (Storage){.allocation = allocation,
                       .address = (allocation + alignment - 1) & ~(CUdeviceptr)(alignment - 1)};
  return storage;
}

gboolean program_locate(DeviceProgram *program, const IrDefinition *variable, guint64 *address,
                        GError **error) {
  Device *device = program->device;
  IrPlace *place = g_hash_table_lookup(program->managed, variable);
  ContextContents *contents = place ? program_contents_of(program, program_managed_context(program))
                                    : program_current_contents(program);
  if (!contents->context)
    return check(CUDA_ERROR_CONTEXT_IS_DESTROYED, "allocate", variable, error);
  Storage *storage = g_hash_table_lookup(contents->storage, variable);
  if (!storage) {
    DEVICE_USE(device, contents->context->handle);
    DEVICE_RELAX_CAPTURE(device);
    if (!(storage = allocate(program, variable, error)))
      return FALSE;
    // The storage is recorded before it is initialised, because initial values may point to each
    // other.
    g_hash_table_insert(contents->storage, (void *)variable, storage);
    if (device_is_gpu(device) && link_is_constant(variable->value))
      g_hash_table_insert(contents->constants, (void *)storage->address, GINT_TO_POINTER(FALSE));
    if (!initialize(program, variable, storage->address, error)) {
      program_discard_storage(contents, variable);
      return FALSE;
    }
  }
  *address = storage->address;
  if (place)
    ir_place_move(place, (void *)storage->address, ir_variable_size(variable->value));
  return TRUE;
}

static const IrDefinition *find_variable(DeviceProgram *program, const char *name, GError **error) {
  const IrDefinition *variable = ir_store_find(linker_store(program->linker), name);
  if (variable && !LLVMIsAFunction(variable->value) &&
      LLVMGetPointerAddressSpace(LLVMTypeOf(variable->value)) != IR_SPACE_SHARED)
    return variable;
  g_autofree char *plain = ir_demangle(name);
  error_set(error, "'%s' is not a variable in the device's global or constant memory", plain);
  return NULL;
}

gboolean program_address_of(LLVMValueRef global, guint64 *address, void *data, GError **error) {
  DeviceProgram *program = data;
  if (LLVMIsAFunction(global)) {
    *address = linker_function_id(program->linker, ir_name(global));
    return TRUE;
  }
  const IrDefinition *variable = find_variable(program, ir_name(global), error);
  return variable && program_locate(program, variable, address, error);
}

void program_discard_storage(ContextContents *contents, const IrDefinition *definition) {
  Storage *storage = g_hash_table_lookup(contents->storage, definition);
  if (!storage)
    return;
  g_array_append_val(contents->discarded_storage, storage->allocation);
  program_forget_constant(contents, storage->address);
  g_hash_table_remove(contents->storage, definition);
}

gboolean device_program_variable(DeviceProgram *program, const char *variable, guint64 *address,
                                 gsize *size, GError **error) {
  PROGRAM_LOCK(program);
  const IrDefinition *definition = find_variable(program, variable, error);
  if (definition && size)
    *size = ir_variable_size(definition->value);
  return definition && program_locate(program, definition, address, error);
}

static gboolean starts_at(G_GNUC_UNUSED void *variable, void *storage, void *address) {
  return ((Storage *)storage)->address == *(guint64 *)address;
}

gboolean device_program_owns(DeviceProgram *program, guint64 address) {
  PROGRAM_LOCK(program);
  for (ContextContents *contents = program->contents; contents; contents = contents->next) {
    if (g_hash_table_find(contents->storage, starts_at, &address))
      return TRUE;
  }
  return FALSE;
}

char *device_program_variable_at(DeviceProgram *program, guint64 allocation) {
  PROGRAM_LOCK(program);
  for (ContextContents *contents = program->contents; contents; contents = contents->next) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, contents->storage);
    for (void *variable = NULL, *storage = NULL;
         g_hash_table_iter_next(&iterator, &variable, &storage);)
      if (((Storage *)storage)->allocation == allocation)
        return ir_demangle(((IrDefinition *)variable)->name);
  }
  return NULL;
}

static void add_address(G_GNUC_UNUSED void *variable, void *storage, void *addresses) {
  g_array_append_val((GArray *)addresses, ((Storage *)storage)->address);
}

void device_program_list_variables(DeviceProgram *program, GArray *addresses) {
  PROGRAM_LOCK(program);
  for (ContextContents *contents = program->contents; contents; contents = contents->next)
    g_hash_table_foreach(contents->storage, add_address, addresses);
}

gboolean device_program_reset(DeviceProgram *program, GError **error) {
  PROGRAM_LOCK(program);
  ContextContents *contents = program_current_contents(program);
  g_autoptr(GList) variables = g_hash_table_get_keys(contents->storage);
  for (GList *variable = variables; variable; variable = variable->next) {
    Storage *storage = g_hash_table_lookup(contents->storage, variable->data);
    if (!initialize(program, variable->data, storage->address, error))
      return FALSE;
  }
  return program_refill_constants(program, error);
}
