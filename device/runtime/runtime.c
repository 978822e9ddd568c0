// The runtime's life, and what host code's addresses stand for on the device.
#include "device/runtime/graph.h"

#include "base/ir/ir.h"
#include "device/libraries/blas.h"
#include "device/target/toolkit.h"
#include <dlfcn.h>

static void close_library(void *library) { dlclose(library); }

Runtime *runtime_new(Device *device, DeviceProgram *program, const char *toolkit) {
  Runtime *runtime = g_new0(Runtime, 1);
  runtime->device = device;
  runtime->program = program;
  const DeviceContext *context = device_context(device);
  if (!context || context->kind != CONTEXT_FOREIGN)
    device_select(device, device_first(device));
  runtime->driver = device_driver(device);
  runtime->toolkit = g_strdup(toolkit);
  g_mutex_init(&runtime->reset_lock);
  g_mutex_init(&runtime->lock);
  runtime->trampolines = trampolines_new();
  runtime->entries = g_hash_table_new(g_str_hash, g_str_equal);
  runtime->libraries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, close_library);
  runtime->names = g_string_chunk_new(4096);
  runtime->kernels = g_hash_table_new(NULL, NULL);
  runtime->variables = g_hash_table_new(NULL, NULL);
  for (int kind = 0; kind < RESOURCE_KINDS; kind++)
    runtime->resources[kind] = g_hash_table_new(NULL, NULL);
  runtime->mapping_sizes = g_hash_table_new(NULL, NULL);
  runtime->reservation_sizes = g_hash_table_new(NULL, NULL);
  runtime->peer_copies = g_hash_table_new(NULL, NULL);
  runtime->limits = g_array_new(FALSE, FALSE, sizeof(RuntimeLimit));
  runtime_graphs_init(runtime);
  runtime_errors_init(runtime);
  return runtime;
}

void runtime_free(Runtime *runtime) {
  runtime_notice_resets(runtime);
  for (int ordinal = 0; ordinal < device_count(runtime->device); ordinal++)
    if (runtime_holds_any(runtime, device_primary(runtime->device, ordinal)))
      device_start(runtime->device, ordinal);
  // Graphs go with the primary contexts, before any context whose kernels they may hold.
  DEVICE_EACH_CONTEXT (each, runtime->device)
    runtime_release_all(runtime, each.context, TRUE);
  DeviceContext *context = NULL;
  while ((context = device_newest_created(runtime->device)))
    runtime_destroy_context(runtime, context);
  // That may have uncovered an embedding program's own.
  if ((context = device_context(runtime->device)) && context->kind == CONTEXT_FOREIGN)
    runtime_release_all(runtime, context, TRUE);
  g_array_unref(runtime->limits);
  g_clear_pointer(&runtime->blas, blas_free);
  runtime_errors_clear(runtime);
  runtime_graphs_clear(runtime);
  runtime_resources_clear(runtime);
  g_hash_table_unref(runtime->peer_copies);
  g_hash_table_unref(runtime->variables);
  g_hash_table_unref(runtime->kernels);
  g_hash_table_unref(runtime->libraries);
  g_hash_table_unref(runtime->entries);
  g_string_chunk_free(runtime->names);
  trampolines_free(runtime->trampolines);
  g_mutex_clear(&runtime->lock);
  g_mutex_clear(&runtime->reset_lock);
  g_free(runtime->toolkit);
  g_free(runtime);
}

int runtime_api_version(Runtime *runtime) {
  if (!g_atomic_int_get(&runtime->api_version))
    g_atomic_int_set(&runtime->api_version, toolkit_version(runtime->toolkit));
  return g_atomic_int_get(&runtime->api_version);
}

static void add_pair(Runtime *runtime, GHashTable *table, const void *address, const char *name) {
  RUNTIME_LOCK(runtime);
  g_hash_table_insert(table, (void *)address, g_string_chunk_insert_const(runtime->names, name));
}

static const char *find_name(Runtime *runtime, GHashTable *table, const void *address) {
  RUNTIME_LOCK(runtime);
  return g_hash_table_lookup(table, address);
}

void runtime_register_kernel(Runtime *runtime, const void *host_address, const char *name) {
  add_pair(runtime, runtime->kernels, host_address, name);
}

void runtime_register_variable(Runtime *runtime, const void *host_address, const char *name) {
  add_pair(runtime, runtime->variables, host_address, name);
}

void runtime_unregister(Runtime *runtime, const void *host_address) {
  RUNTIME_LOCK(runtime);
  g_hash_table_remove(runtime->kernels, host_address);
  g_hash_table_remove(runtime->variables, host_address);
}

gboolean runtime_is_kernel(Runtime *runtime, const void *host_address) {
  return find_name(runtime, runtime->kernels, host_address) != NULL;
}

cudaError_t runtime_find_kernel_name(const void *host_address, const char **name) {
  Runtime *runtime = runtime_current();
  *name = find_name(runtime, runtime->kernels, host_address);
  RUNTIME_REQUIRE(*name, cudaErrorInvalidDeviceFunction, "%p is not a kernel's address",
                  host_address);
  return cudaSuccess;
}

cudaError_t runtime_find_kernel(const void *host_address, DeviceKernel **kernel) {
  Runtime *runtime = runtime_current();
  const char *name = NULL;
  RUNTIME_TRY(runtime_find_kernel_name(host_address, &name));
  RUNTIME_TRY(runtime_result(runtime_context() ? cudaSuccess : cudaErrorContextIsDestroyed));
  g_autoptr(GError) error = NULL;
  if ((*kernel = device_program_kernel(runtime->program, name, &error))) {
    g_atomic_pointer_set(&runtime->last_kernels[runtime_ordinal()], name);
    return cudaSuccess;
  }
  g_autofree char *plain = ir_demangle(name);
  g_autofree char *message =
      g_strdup_printf("cannot build the kernel '%s': %s", plain, error->message);
  return runtime_fail_cell(error->code ? error->code : cudaErrorInvalidDeviceFunction, message);
}

static cudaError_t find_variable(const void *host_address, guint64 *address, gsize *size) {
  Runtime *runtime = runtime_current();
  const char *name = find_name(runtime, runtime->variables, host_address);
  g_autofree char *managed =
      name ? NULL : device_program_managed_at(runtime->program, host_address);
  name = name ? name : managed;
  RUNTIME_REQUIRE(name, cudaErrorInvalidSymbol,
                  "the symbol is not a __device__, __constant__ or __managed__ variable");
  g_autoptr(GError) error = NULL;
  if (device_program_variable(runtime->program, name, address, size, &error))
    return cudaSuccess;
  return runtime_fail(error->code ? error->code : cudaErrorInvalidSymbol, "%s", error->message);
}

cudaError_t runtime_find_symbol(const void *host_address, size_t offset, size_t size,
                                void **address) {
  guint64 start = 0;
  gsize capacity = 0;
  RUNTIME_TRY(find_variable(host_address, &start, &capacity));
  RUNTIME_REQUIRE(offset <= capacity && size <= capacity - offset, cudaErrorInvalidValue,
                  "%zu bytes at offset %zu do not fit in a variable of %zu", size, offset,
                  capacity);
  *address = (void *)(start + offset);
  return cudaSuccess;
}

static cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
  RUNTIME_NOT_NULL(address);
  return runtime_find_symbol(symbol, 0, 0, address);
}

static cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
  RUNTIME_NOT_NULL(size);
  guint64 address = 0;
  gsize found = 0; // User memory is never touched under a lock: a fault would leave it held.
  RUNTIME_TRY(find_variable(symbol, &address, &found));
  *size = found;
  return cudaSuccess;
}

const RuntimeEntry runtime_symbol_entries[] = {
    RUNTIME_ENTRY(cudaGetSymbolAddress),
    RUNTIME_ENTRY(cudaGetSymbolSize),
    {NULL},
};
