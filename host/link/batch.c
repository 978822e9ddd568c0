// Turns the definitions that a link chose into one object file, and loads it.
#include "base/ir/debug.h"
#include "base/jit/code_cache.h"
#include "base/util/progress.h"
#include "host/link/callers.h"
#include "host/link/private.h"

// Makes direct calls go to the body, where they can be inlined, and every other use of the
// function's address get its stub.
static void split_from_stub(LLVMValueRef function) {
  g_autofree char *name = g_strdup(ir_name(function));
  g_autofree char *body_name = g_strconcat(name, BODY_SUFFIX, NULL);
  g_autoptr(GPtrArray) calls = g_ptr_array_new();
  gboolean has_other_uses = FALSE;
  IR_EACH_USE (use, function)
    if (ir_is_callee(use))
      g_ptr_array_add(calls, LLVMGetUser(use));
    else
      has_other_uses = TRUE;
  ir_rename(function, body_name);
  if (!has_other_uses)
    return;
  LLVMReplaceAllUsesWith(function, LLVMAddFunction(LLVMGetGlobalParent(function), name,
                                                   LLVMGlobalGetValueType(function)));
  for (guint i = 0; i < calls->len; i++)
    LLVMSetOperand(calls->pdata[i], LLVMGetNumOperands(calls->pdata[i]) - 1, function);
}

static void set_linkage(Executor *executor, LLVMModuleRef module, const IrDefinition *definition,
                        gboolean is_exported) {
  LLVMValueRef function = LLVMGetNamedFunction(module, definition->name);
  if (!function || (definition->is_copy && symbols_external(executor, definition->name, NULL))) {
    LLVMSetLinkage(function ? function : LLVMGetNamedGlobal(module, definition->name),
                   LLVMAvailableExternallyLinkage);
    return;
  }
  split_from_stub(function);
  LLVMSetLinkage(function, is_exported ? LLVMExternalLinkage : LLVMInternalLinkage);
}

// Code that reaches an `unreachable` must trap, instead of running on into the next function.
static void trap_unreachable(LLVMModuleRef module) {
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  LLVMValueRef trap = LLVMGetIntrinsicDeclaration(module, ir_intrinsic_id("llvm.trap"), NULL, 0);
  IR_EACH_FUNCTION (function, module)
    IR_EACH_BLOCK (block, function)
      if (LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block))) {
        LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(block));
        LLVMBuildCall2(builder, LLVMGlobalGetValueType(trap), trap, NULL, 0, "");
      }
}

static gboolean run_plugin_passes(Executor *executor, TandemPoint point, LLVMModuleRef module,
                                  GError **error) {
  return extensions_run(executor->tools.extensions, TANDEM_SIDE_HOST, point, module, error);
}

static void *resolve(const char *name, void *executor) {
  void *address = symbols_resolve(name, executor);
  return address ? address : extensions_find_symbol(((Executor *)executor)->tools.extensions, name);
}

// The optimiser may replace the module.
static NativeCode *generate(Executor *executor, LLVMModuleRef *owned, int level, GError **error) {
  LLVMModuleRef module = *owned;
  g_autofree char *pipeline =
      level > 0 ? g_strdup_printf("default<O%d>", level) : g_strdup("default<O0>,globaldce");
  lower_thread_locals(module, executor->store);
  lower_placed(module, executor);
  keep_callers_of_cuda(module);
  if (!code_cache_optimize(owned, pipeline, native_jit_machine(executor->jit, level), error))
    return NULL;
  module = *owned;
  if (!run_plugin_passes(executor, TANDEM_POINT_AFTER_OPTIMIZATION, module, error))
    return NULL;
  const ExecutorWatch *watch = &executor->watch;
  gboolean has_places = LLVMGetNamedFunction(module, PLACED_ADDRESS) != NULL;
  ExecutorWatching watching =
      watch->wants ? watch->wants(module, has_places, watch->data) : EXECUTOR_WATCH_NOTHING;
  if (watching != EXECUTOR_WATCH_NOTHING)
    watch_accesses(module, watch, watching);
  trap_unreachable(module);
  return native_jit_load(executor->jit, module, level, resolve, executor, error);
}

static void note_source(Batch *batch, const IrDefinition *definition) {
  g_hash_table_insert(batch->sources, g_strdup(definition->name),
                      GSIZE_TO_POINTER(definition->serial));
}

static void note_sources(Executor *executor, Batch *batch, const IrDefinition *definition) {
  note_source(batch, definition);
  GArray *references = ir_definition_references(definition);
  for (guint i = 0; i < references->len; i++) {
    const char *name = g_array_index(references, IrReference, i).name;
    const IrDefinition *used = ir_store_find(executor->store, name);
    if (!used) // A later cell may define it in place of a library's.
      g_hash_table_insert(batch->sources, g_strdup(name), NULL);
    else if (!LLVMIsAFunction(used->value))
      note_source(batch, used);
  }
}

gboolean batch_build(Executor *executor, GPtrArray *included, GHashTable *exported,
                     gboolean optimise, GError **error) {
  PROGRESS_COMPILING;
  g_auto(LLVMModuleRef) module = ir_store_extract(executor->store, included, error);
  if (module && executor->hooks.prepare)
    executor->hooks.prepare(module, executor->hooks.data);
  if (!module || !run_plugin_passes(executor, TANDEM_POINT_PIPELINE_START, module, error))
    return FALSE;
  if (executor->tools.cell_folder)
    debug_prepare(&executor->tools, executor->store, module, FALSE);
  for (guint i = 0; i < included->len; i++)
    set_linkage(executor, module, included->pdata[i],
                g_hash_table_contains(exported, included->pdata[i]));
  NativeCode *code = generate(executor, &module, optimise ? executor->level : 0, error);
  if (!code)
    return FALSE;
  Batch *batch = g_new(Batch, 1);
  *batch = (Batch){.code = code,
                   .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   .is_optimised = optimise};
  g_ptr_array_add(executor->batches, batch);
  for (guint i = 0; i < included->len; i++) {
    const IrDefinition *definition = included->pdata[i];
    note_sources(executor, batch, definition);
    if (!g_hash_table_contains(exported, definition))
      continue;
    g_autofree char *body = g_strconcat(definition->name, BODY_SUFFIX, NULL);
    symbols_set_code(executor, symbols_function(executor, definition->name), batch,
                     native_code_lookup(code, body));
  }
  return TRUE;
}

void batch_free(Batch *batch) {
  native_code_free(batch->code);
  g_hash_table_unref(batch->sources);
  g_free(batch);
}
