// Creates and frees the executor, and keeps its code up to date as the store changes.
#include "base/jit/outlines.h"
#include "host/link/symbols.h"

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
  g_hash_table_insert(executor->built_in, g_strdup(name), stub);
}

static int add_exit_handler(Lifetime *lifetime, void *function) {
  // An object, so that it is not taken for the destructor of an array.
  return lifetime_add_destructor(lifetime, function, lifetime);
}

static void fail_assertion(const char *condition, const char *file, unsigned line) {
  guard_fail("assertion failed: %s", condition);
  g_error("%s:%u: assertion failed: %s", file, line, condition);
}

static void define_built_ins(Executor *executor) {
  const struct {
    const char *name;
    void *address;
    gboolean takes_lifetime;
  } table[] = {
      {"__cxa_atexit", lifetime_add_destructor, TRUE},
      {"__cxa_thread_atexit", lifetime_add_thread_destructor, TRUE},
      {"atexit", add_exit_handler, TRUE},
      {"exit", lifetime_exit, TRUE},
      {"pthread_create", lifetime_create_thread, TRUE},
      {"_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE",
       lifetime_start_standard_thread, TRUE},
      {"__dso_handle", executor},
      {"__assert_fail", fail_assertion},
      {"__cxa_guard_acquire", guard_begin_static},
      {"__cxa_guard_release", guard_end_static},
      {"__cxa_guard_abort", guard_abandon_static},
      {THREAD_LOCAL_ADDRESS, lifetime_thread_local},
      {LIBRARY_THREAD_LOCAL_ADDRESS, lifetime_library_thread_local},
      {PLACED_ADDRESS, placed_address},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
    if (table[i].takes_lifetime)
      executor_bind(executor, table[i].name, table[i].address, executor->lifetime);
    else
      g_hash_table_insert(executor->built_in, g_strdup(table[i].name), table[i].address);
}

Executor *executor_new(IrStore *store, Libraries *libraries, int level,
                       const ExecutorHooks *hooks) {
  Executor *executor = g_new0(Executor, 1);
  *executor = (Executor){store,
                         level,
                         *hooks,
                         native_jit_new(),
                         stubs_new(),
                         storage_new(),
                         lifetime_new(hooks->data),
                         libraries};
  executor->mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  executor->built_in = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  executor->symbols =
      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)symbol_free);
  executor->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
  executor->outdated = g_hash_table_new(NULL, NULL);
  define_built_ins(executor);
  return executor;
}

void executor_free(Executor *executor) {
  g_ptr_array_unref(executor->batches);
  GHashTable *tables[] = {executor->outdated, executor->symbols, executor->built_in,
                          executor->mappings};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    g_hash_table_unref(tables[i]);
  native_jit_free(executor->jit);

  lifetime_free(executor->lifetime);
  storage_free(executor->storage);
  stubs_free(executor->stubs);
  g_free(executor);
}

Lifetime *executor_lifetime(Executor *executor) { return executor->lifetime; }

void executor_use_tools(Executor *executor, const IrTools *tools, int level) {
  executor->tools = *tools;
  executor->level = level;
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
  if (!module)
    return NULL;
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
  if (!executor->has_unused_batch || lifetime_has_threads(executor->lifetime))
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
    return lifetime_thread_local(symbol->address);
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

GBytes *executor_object_at(Executor *executor, const void *address, guint64 *offset) {
  for (guint i = 0; i < executor->batches->len; i++) {
    NativeCode *code = ((Batch *)executor->batches->pdata[i])->code;
    if (native_code_offset(code, address, offset))
      return native_code_object(code);
  }
  return NULL;
}
