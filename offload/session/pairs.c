// Host code names a kernel by its launcher and a device variable by a shadow. These hooks register
// each with the runtime as it gets its address, and check a kernel before code that launches it
// runs.
#include "offload/session/interpreter.h"

typedef struct {
  gboolean is_kernel;
  char device_name[];
} Pair;

GHashTable *pairs_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void pairs_add(TandemInterpreter *self, const CompiledCell *cell, GPtrArray *added) {
  for (gsize i = 0; i < cell->device_symbol_count; i++) {
    const DeviceSymbol *symbol = &cell->device_symbols[i];
    gsize size = strlen(symbol->device_name) + 1;
    Pair *pair = g_malloc(sizeof(Pair) + size);
    pair->is_kernel = symbol->is_kernel;
    memcpy(pair->device_name, symbol->device_name, size);
    if (g_hash_table_insert(self->pairs, g_strdup(symbol->host_name), pair))
      g_ptr_array_add(added, g_strdup(symbol->host_name));
  }
}

static void *find(const char *name, void *data, GError **error) {
  return runtime_lookup(((TandemInterpreter *)data)->runtime, name, error);
}

static IrPlace *place(const char *name, void *data, GError **error) {
  TandemInterpreter *self = data;
  Pair *pair = g_hash_table_lookup(self->pairs, name);
  return pair ? device_program_place(self->program, pair->device_name, error) : NULL;
}

static gboolean check(const char *name, void *data, GError **error) {
  TandemInterpreter *self = data;
  Pair *pair = g_hash_table_lookup(self->pairs, name);
  return !pair || !pair->is_kernel || device_program_check(self->program, pair->device_name, error);
}

static void placed(const char *name, void *address, void *data) {
  TandemInterpreter *self = data;
  Pair *pair = name ? g_hash_table_lookup(self->pairs, name) : NULL;
  if (!name)
    runtime_unregister(self->runtime, address);
  else if (pair)
    (pair->is_kernel ? runtime_register_kernel : runtime_register_variable)(self->runtime, address,
                                                                            pair->device_name);
}

ExecutorHooks pairs_hooks(TandemInterpreter *self) {
  return (ExecutorHooks){find, place, check, placed, self};
}
