// Works out which definitions must be compiled before some names can be used, and whether to
// optimise them.
#include "base/ir/constant.h"
#include "base/ir/graph.h"
#include "base/ir/outdated.h"
#include "base/util/error.h"
#include "host/link/private.h"

// Functions and constants up to these sizes are copied into optimised code, so that they can be
// inlined and folded. Larger ones are used where they are.
enum { COPIED_INSTRUCTIONS = 300, COPIED_BYTES = 4096 };

typedef struct {
  Executor *executor;
  GError *error;
  GPtrArray *functions;     // Every function that the names reach.
  GPtrArray *new_variables; // Reached, and without storage.
  GHashTable *pointed_at;   // The names whose addresses are taken.
  GHashTable *exported;     // The functions whose stubs need code.
  GPtrArray *included;
  gboolean optimise;
} Link;

static gboolean is_weak_reference(const IrDefinition *from, const char *name) {
  LLVMModuleRef module = LLVMGetGlobalParent(from->value);
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  return LLVMGetLinkage(function ? function : LLVMGetNamedGlobal(module, name)) ==
         LLVMExternalWeakLinkage;
}

static void report_missing(Link *link, const char *name, const IrDefinition *from) {
  gboolean is_outdated = from && g_str_has_prefix(name, IR_OUTDATED_PREFIX);
  g_autofree char *what = ir_demangle(is_outdated ? from->name : name);
  g_autofree char *user = from ? ir_demangle(from->name) : NULL;
  if (is_outdated)
    error_set(&link->error, "'%s' is out of date: it, or something that it uses, has been replaced",
              what);
  else if (user && !from->is_anonymous && !strstr(user, "__tandem_cell") &&
           !g_str_has_prefix(user, "_Z"))
    error_set(&link->error, "undefined reference to '%s', from '%s'", what, user);
  else
    error_set(&link->error, "undefined reference to '%s'", what);
}

static gboolean is_in_library(Executor *executor, const IrDefinition *definition) {
  return definition->is_copy && symbols_external(executor, definition->name, NULL);
}

static gboolean check_variable(Link *link, const IrDefinition *definition) {
  Symbol *symbol = symbols_variable(link->executor, definition);
  if (!symbol) {
    g_ptr_array_add(link->new_variables, (void *)definition);
  } else if (symbol->refusal) {
    g_autofree char *name = ir_demangle(definition->name);
    return error_set(&link->error, "'%s' %s", name, symbol->refusal);
  }
  return TRUE;
}

static gboolean note_reached(const char *name, const IrDefinition *definition,
                             const IrDefinition *from, void *data) {
  Link *link = data;
  Executor *executor = link->executor;
  if (link->error || g_hash_table_contains(executor->mappings, name))
    return FALSE;
  if (!definition) {
    if (!symbols_external(executor, name, &link->error) && !link->error &&
        !(from && is_weak_reference(from, name)))
      report_missing(link, name, from);
    return FALSE;
  }
  if (!executor->hooks.check(name, executor->hooks.data, &link->error))
    return FALSE;
  if (!LLVMIsAFunction(definition->value) && !check_variable(link, definition))
    return FALSE;
  if (LLVMIsAFunction(definition->value))
    g_ptr_array_add(link->functions, (void *)definition);
  GArray *references = ir_definition_references(definition);
  for (guint i = 0; i < references->len; i++)
    if (g_array_index(references, IrReference, i).takes_address)
      g_hash_table_add(link->pointed_at, (char *)g_array_index(references, IrReference, i).name);
  return TRUE;
}

static gboolean is_small(LLVMValueRef function) {
  int count = 0;
  IR_EACH_BLOCK (block, function)
    IR_EACH_INSTRUCTION (instruction, block)
      if (++count > COPIED_INSTRUCTIONS)
        return FALSE;
  return TRUE;
}

static gboolean include(const char *name, const IrDefinition *definition,
                        G_GNUC_UNUSED const IrDefinition *from, void *data) {
  Link *link = data;
  if (!definition || g_hash_table_contains(link->executor->mappings, name))
    return FALSE;
  gboolean is_wanted = FALSE;
  if (!LLVMIsAFunction(definition->value))
    is_wanted = link->optimise && LLVMIsGlobalConstant(definition->value) &&
                !LLVMIsThreadLocal(definition->value) &&
                !LLVMIsExternallyInitialized(definition->value) &&
                !LLVMIsUndef(LLVMGetInitializer(definition->value)) &&
                ir_variable_size(definition->value) <= COPIED_BYTES;
  else if (is_in_library(link->executor, definition))
    is_wanted = link->optimise;
  else
    is_wanted = definition->is_inline || g_hash_table_contains(link->exported, definition) ||
                (link->optimise && is_small(definition->value));
  if (is_wanted)
    g_ptr_array_add(link->included, (void *)definition);
  return is_wanted && LLVMIsAFunction(definition->value);
}

static void choose_contents(Link *link, GPtrArray *names) {
  g_autoptr(GHashTable) roots = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < names->len; i++)
    g_hash_table_add(roots, names->pdata[i]);
  g_autoptr(GPtrArray) needed = g_ptr_array_new();
  for (guint i = 0; i < link->functions->len; i++) {
    const IrDefinition *function = link->functions->pdata[i];
    Symbol *symbol = g_hash_table_lookup(link->executor->symbols, function->name);
    Batch *batch = symbol ? symbol->batch : NULL;
    gboolean needs_stub = !function->is_inline || g_hash_table_contains(roots, function->name) ||
                          g_hash_table_contains(link->pointed_at, function->name);
    gboolean has_code = batch && !batch->is_stale && (batch->is_optimised || !link->optimise);
    if (needs_stub && !has_code && !is_in_library(link->executor, function)) {
      g_hash_table_add(link->exported, (void *)function);
      g_ptr_array_add(needed, (char *)function->name);
    }
  }
  g_ptr_array_set_size(link->included, 0);
  ir_store_walk(link->executor->store, (const char *const *)needed->pdata, needed->len, include,
                link);
}

// states maps a function to TRUE while it is being searched, and to FALSE after.
static gboolean has_recursion(IrStore *store, const IrDefinition *function, GHashTable *states) {
  void *is_open = NULL;
  if (!function || !LLVMIsAFunction(function->value) ||
      g_hash_table_lookup_extended(states, function, NULL, &is_open))
    return is_open != NULL;
  g_hash_table_insert(states, (void *)function, GINT_TO_POINTER(TRUE));
  GArray *references = ir_definition_references(function);
  for (guint i = 0; i < references->len; i++) {
    IrReference *reference = &g_array_index(references, IrReference, i);
    if (!reference->takes_address &&
        has_recursion(store, ir_store_find(store, reference->name), states))
      return TRUE;
  }
  g_hash_table_insert(states, (void *)function, GINT_TO_POINTER(FALSE));
  return FALSE;
}

// Optimising costs milliseconds, which is more than it can save in code that runs straight through
// once. A function whose address is taken may be called from any loop, unless it only launches a
// kernel.
static gboolean may_repeat(Link *link) {
  g_autoptr(GHashTable) states = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < link->included->len; i++) {
    const IrDefinition *function = link->included->pdata[i];
    gboolean is_callback = g_hash_table_contains(link->pointed_at, function->name) &&
                           g_hash_table_contains(link->exported, function) &&
                           !strstr(function->name, "__device_stub__");
    if (is_callback || ir_has_loop(function->value) ||
        has_recursion(link->executor->store, function, states))
      return TRUE;
  }
  return FALSE;
}

static gboolean expose(const char *name, const IrDefinition *definition,
                       G_GNUC_UNUSED const IrDefinition *from, void *data) {
  Symbol *symbol = g_hash_table_lookup(((Executor *)data)->symbols, name);
  if (symbol)
    symbol->is_exposed = TRUE;
  return definition != NULL;
}

static gboolean build(Link *link, GPtrArray *names, gboolean keeps) {
  Executor *executor = link->executor;
  for (guint i = 0; keeps && i < names->len; i++)
    g_hash_table_add(link->pointed_at, names->pdata[i]);
  choose_contents(link, names);
  link->optimise = executor->level > 0 && may_repeat(link);
  if (link->optimise)
    choose_contents(link, names);
  if (!symbols_place_variables(executor, link->new_variables, &link->error) ||
      (link->included->len > 0 &&
       !batch_build(executor, link->included, link->exported, link->optimise, &link->error)))
    return FALSE;
  // A function that an exposed function now calls can be reached through that pointer too.
  for (guint i = 0; i < link->functions->len; i++) {
    const IrDefinition *function = link->functions->pdata[i];
    Symbol *symbol = g_hash_table_lookup(executor->symbols, function->name);
    if (symbol && symbol->is_exposed)
      g_hash_table_add(link->pointed_at, (char *)function->name);
  }
  guint count = 0;
  g_autofree void **pointed_at = g_hash_table_get_keys_as_array(link->pointed_at, &count);
  ir_store_walk(executor->store, (const char *const *)pointed_at, count, expose, executor);
  return TRUE;
}

static gboolean link_names(Executor *executor, GPtrArray *names, gboolean builds, gboolean keeps,
                           GError **error) {
  g_autoptr(GPtrArray) functions = g_ptr_array_new();
  g_autoptr(GPtrArray) new_variables = g_ptr_array_new();
  g_autoptr(GPtrArray) included = g_ptr_array_new();
  g_autoptr(GHashTable) pointed_at = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) exported = g_hash_table_new(NULL, NULL);
  Link link = {.executor = executor,
               .functions = functions,
               .new_variables = new_variables,
               .pointed_at = pointed_at,
               .exported = exported,
               .included = included};
  ir_store_walk(executor->store, (const char *const *)names->pdata, names->len, note_reached,
                &link);
  if (!link.error && (!builds || build(&link, names, keeps)))
    return TRUE;
  g_propagate_error(error, link.error);
  return FALSE;
}

gboolean executor_link(Executor *executor, GPtrArray *names, gboolean keeps, GError **error) {
  return link_names(executor, names, TRUE, keeps, error);
}

gboolean executor_can_link(Executor *executor, GPtrArray *names) {
  return link_names(executor, names, FALSE, FALSE, NULL);
}
