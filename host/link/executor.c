// Creates and frees the executor, and keeps its code up to date as the store changes.
#include "base/jit/outlines.h"
#include "host/link/private.h"
#include <dlfcn.h>

static void symbol_free(Symbol *symbol) {
  g_free(symbol->name);
  g_free(symbol->refusal);
  g_free(symbol);
}

void executor_bind(Executor *executor, const char *name, void *function, void *data) {
  if (g_hash_table_contains(executor->built_in, name))
    return;
  void *stub = stubs_allocate(executor->stubs);
  stub_bind(stub, function, data);
  executor_define(executor, name, stub);
}

void executor_define(Executor *executor, const char *name, void *address) {
  g_hash_table_insert(executor->built_in, g_strdup(name), address);
}

// For a thread-local variable, dlsym gives the calling thread's copy.
static void *library_thread_local_address(const char *name) { return dlsym(RTLD_DEFAULT, name); }

Executor *executor_new(IrStore *store, Libraries *libraries, int level, const ExecutorHooks *hooks,
                       const ExecutorProcess *process) {
  Executor *executor = g_new(Executor, 1);
  *executor = (Executor){.store = store,
                         .level = level,
                         .hooks = *hooks,
                         .process = *process,
                         .jit = native_jit_new(),
                         .stubs = stubs_new(),
                         .storage = storage_new(),
                         .libraries = libraries};
  executor->mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  executor->built_in = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  executor->symbols =
      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)symbol_free);
  executor->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
  executor->outdated = g_hash_table_new(NULL, NULL);
  executor_define(executor, "__dso_handle", executor);
  executor_define(executor, THREAD_LOCAL_ADDRESS, process->thread_local_address);
  executor_define(executor, LIBRARY_THREAD_LOCAL_ADDRESS, library_thread_local_address);
  executor_define(executor, PLACED_ADDRESS, placed_address);
  return executor;
}

void executor_free(Executor *executor) {
  g_ptr_array_unref(executor->batches);
  GHashTable *tables[] = {executor->outdated, executor->symbols, executor->built_in,
                          executor->mappings};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    g_hash_table_unref(tables[i]);
  native_jit_free(executor->jit);
  storage_free(executor->storage);
  stubs_free(executor->stubs);
  g_free(executor);
}

void executor_use_tools(Executor *executor, const IrTools *tools, int level) {
  executor->tools = *tools;
  executor->level = level;
}

void executor_watch(Executor *executor, const ExecutorWatch *watch) {
  executor->watch = *watch;
  executor_define(executor, WATCHED_ACCESS, watch->on_access);
  executor_define(executor, WATCH_FLAGS, (void *)watch->flags);
  executor_define(executor, WATCH_OBSERVER, watch->observer);
}

static void mark_stale(Executor *executor, Batch *batch) {
  batch->is_stale = TRUE;
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, batch->sources);
  for (void *name = NULL; g_hash_table_iter_next(&iterator, &name, NULL);) {
    Symbol *symbol = g_hash_table_lookup(executor->symbols, name);
    if (symbol && symbol->batch == batch)
      g_hash_table_add(executor->outdated, symbol);
  }
}

static void invalidate(Executor *executor, const char *name) {
  for (guint i = 0; i < executor->batches->len; i++) {
    Batch *batch = executor->batches->pdata[i];
    if (!batch->is_stale && g_hash_table_contains(batch->sources, name))
      mark_stale(executor, batch);
  }
}

void executor_map(Executor *executor, const char *name, void *address) {
  g_hash_table_insert(executor->mappings, g_strdup(name), address);
  invalidate(executor, name);
  Symbol *symbol = g_hash_table_lookup(executor->symbols, name);
  if (symbol && !symbol->serial) {
    symbols_refuse(executor, symbol, "");
    stub_point(symbol->address, address);
    g_hash_table_remove(executor->outdated, symbol);
  }
}

static void invalidate_unit(Executor *executor, IrUnit *unit) {
  GPtrArray *definitions = ir_unit_definitions(unit);
  for (guint i = 0; i < definitions->len; i++) {
    const IrDefinition *definition = definitions->pdata[i];
    if (!definition->is_anonymous)
      invalidate(executor, definition->name);
  }
}

IrUnit *executor_add(Executor *executor, GBytes *bitcode, GError **error) {
  LLVMModuleRef module = ir_read_bitcode(ir_store_context(executor->store), bitcode, error);
  return module ? executor_add_module(executor, module) : NULL;
}

IrUnit *executor_add_module(Executor *executor, LLVMModuleRef module) {
  IrUnit *unit = ir_store_add(executor->store, module);
  invalidate_unit(executor, unit);
  outlines_add(&executor->tools, executor->store, module, FALSE);
  return unit;
}

void executor_remove(Executor *executor, IrUnit *unit) {
  invalidate_unit(executor, unit);
  ir_store_remove(executor->store, unit);
}

static gboolean may_be_called(const IrDefinition *definition, void *executor) {
  Symbol *symbol = g_hash_table_lookup(((Executor *)executor)->symbols, definition->name);
  return symbol && symbol->is_exposed && LLVMIsAFunction(definition->value);
}

void executor_make_permanent(Executor *executor, IrUnit *unit) {
  ir_store_make_permanent(executor->store, unit,
                          &(IrCollector){.keeps = may_be_called, .data = executor});
}

void executor_discard(Executor *executor, const char *variable) {
  Symbol *symbol = g_hash_table_lookup(executor->symbols, variable);
  if (symbol && symbol->serial && !symbol->is_borrowed)
    storage_discard(symbol->address, symbol->size);
}

static gboolean relink(Executor *executor, Symbol **symbols, guint count, GError **error) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  for (guint i = 0; i < count; i++)
    g_ptr_array_add(names, symbols[i]->name);
  return executor_link(executor, names, TRUE, error);
}

static void refresh_outdated(Executor *executor) {
  g_autoptr(GList) outdated = g_hash_table_get_keys(executor->outdated);
  g_autoptr(GPtrArray) exposed = g_ptr_array_new();
  for (GList *link = outdated; link; link = link->next) {
    Symbol *symbol = link->data;
    const IrDefinition *definition = ir_store_find(executor->store, symbol->name);
    // A function that no pointer reaches is rebuilt only when a link reaches it. It keeps its stub,
    // whose address is in its callers' code.
    if (symbol->is_exposed && definition && LLVMIsAFunction(definition->value))
      g_ptr_array_add(exposed, symbol);
    else
      symbols_refuse(executor, symbol, "called a function that is no longer defined");
    if (!symbol->is_exposed)
      g_hash_table_remove(executor->outdated, symbol);
  }
  if (exposed->len == 0 || relink(executor, (Symbol **)exposed->pdata, exposed->len, NULL))
    return;
  for (guint i = 0; i < exposed->len; i++) {
    g_autoptr(GError) error = NULL;
    if (!relink(executor, (Symbol **)&exposed->pdata[i], 1, &error))
      symbols_refuse(executor, exposed->pdata[i], error->message);
  }
}

void executor_refresh(Executor *executor) {
  refresh_outdated(executor);
  // A thread that a cell started may still be running code that no stub points to.
  if (!executor->has_unused_batch || executor->process.has_threads(executor->process.data))
    return;
  executor->has_unused_batch = FALSE;
  for (guint i = executor->batches->len; i-- > 0;)
    if (((Batch *)executor->batches->pdata[i])->users == 0)
      g_ptr_array_remove_index_fast(executor->batches, i);
}

void executor_rebuild(Executor *executor) {
  for (guint i = 0; i < executor->batches->len; i++)
    mark_stale(executor, executor->batches->pdata[i]);
  executor_refresh(executor);
}

void *executor_address(Executor *executor, const char *name, gsize *size) {
  Symbol *symbol = g_hash_table_lookup(executor->symbols, name);
  const IrDefinition *definition = ir_store_find(executor->store, name);
  if (size)
    *size = symbol ? symbol->size : 0;
  if (symbol && symbol->serial && definition && LLVMIsThreadLocal(definition->value))
    return executor->process.thread_local_address(symbol->address);
  return symbols_resolve(name, executor);
}

void executor_release(Executor *executor, const char *name) {
  Symbol *symbol = g_hash_table_lookup(executor->symbols, name);
  const IrDefinition *definition = ir_store_find(executor->store, name);
  if (symbol && !symbol->is_exposed && definition && definition->is_inline)
    symbols_forget(executor, symbol);
}

void executor_forbid(Executor *executor, const char *variable, const char *reason) {
  Symbol *symbol = g_hash_table_lookup(executor->symbols, variable);
  if (symbol && !symbol->refusal)
    symbol->refusal = g_strdup(reason);
}

ExecutorVariable executor_variable_at(Executor *executor, const void *address) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, executor->symbols);
  for (Symbol *symbol = NULL; g_hash_table_iter_next(&iterator, NULL, (void **)&symbol);)
    if (symbol->serial && (gsize)address - (gsize)symbol->address < symbol->size)
      return (ExecutorVariable){.name = symbol->name,
                                .address = symbol->address,
                                .size = symbol->size,
                                .is_borrowed = symbol->is_borrowed};
  return (ExecutorVariable){0};
}

GBytes *executor_object_at(Executor *executor, const void *address, guint64 *offset) {
  for (guint i = 0; i < executor->batches->len; i++) {
    NativeCode *code = ((Batch *)executor->batches->pdata[i])->code;
    if (native_code_offset(code, address, offset))
      return native_code_object(code);
  }
  return NULL;
}
