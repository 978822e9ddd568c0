// The linker's state, and the search of the store that finds what a kernel needs.
#include "device/program/link/link.h"

#include "base/ir/library.h"
#include "base/ir/outdated.h"
#include "base/jit/outlines.h"
#include "device/program/link/indirect.h"
#include "device/target/device_runtime.h"

// Ids are small so that the switch is dense, and start above 0 so that no id is a null pointer.
// They are even, because the low bit of a pointer to a member function marks a virtual function.
#define FUNCTION_ID_STEP 2

struct Linker {
  IrStore *store;
  GQueue units;
  GHashTable *function_ids; // Name → id.
  GHashTable *call_types;   // IrDefinition → what indirect_call_types() gave for it.
  IrTools tools;
};

Linker *linker_new(void) {
  Linker *linker = g_new0(Linker, 1);
  linker->store = ir_store_new();
  linker->function_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  linker->call_types = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
  return linker;
}

void linker_free(Linker *linker) {
  g_hash_table_unref(linker->call_types);
  g_hash_table_unref(linker->function_ids);
  g_queue_clear(&linker->units);
  ir_store_free(linker->store);
  g_free(linker);
}

IrStore *linker_store(Linker *linker) { return linker->store; }

IrTools *linker_tools(Linker *linker) { return &linker->tools; }

IrUnit *linker_add(Linker *linker, LLVMModuleRef module) {
  IrUnit *unit = ir_store_add(linker->store, module);
  g_queue_push_tail(&linker->units, unit);
  outlines_add(&linker->tools, linker->store, module, TRUE);
  return unit;
}

void linker_remove(Linker *linker, IrUnit *unit) {
  g_hash_table_remove_all(linker->call_types);
  g_queue_remove(&linker->units, unit);
  ir_store_remove(linker->store, unit);
}

typedef struct {
  Linker *linker;
  void (*freeing)(IrUnit *unit, void *data);
  void *data;
} Collection;

// Whether a definition may be in use even though no IR refers to it. The host launches kernels,
// memory may hold a function's id, and a later cell may call a library's function.
static gboolean is_used_outside_ir(const IrDefinition *definition, void *collection) {
  return link_is_kernel(definition->value) || ir_is_librarys(definition->value) ||
         g_hash_table_contains(((Collection *)collection)->linker->function_ids, definition->name);
}

static void note_freeing(IrUnit *unit, void *data) {
  Collection *collection = data;
  collection->freeing(unit, collection->data);
  g_queue_remove(&collection->linker->units, unit);
}

void linker_make_permanent(Linker *linker, IrUnit *unit, void (*freeing)(IrUnit *unit, void *data),
                           void *data) {
  g_hash_table_remove_all(linker->call_types);
  Collection collection = {.linker = linker, .freeing = freeing, .data = data};
  IrCollector collector = {
      .keeps = is_used_outside_ir, .freeing = note_freeing, .data = &collection};
  ir_store_make_permanent(linker->store, unit, &collector);
}

GPtrArray *linker_definitions(Linker *linker) {
  GPtrArray *newest = g_ptr_array_new();
  for (GList *unit = linker->units.head; unit; unit = unit->next) {
    GPtrArray *definitions = ir_unit_definitions(unit->data);
    for (guint i = 0; i < definitions->len; i++) {
      IrDefinition *definition = definitions->pdata[i];
      if (ir_store_find(linker->store, definition->name) == definition)
        g_ptr_array_add(newest, definition);
    }
  }
  return newest;
}

guint64 linker_function_id(Linker *linker, const char *name) {
  gsize id = GPOINTER_TO_SIZE(g_hash_table_lookup(linker->function_ids, name));
  if (!id) {
    id = ((gsize)g_hash_table_size(linker->function_ids) + 1) * FUNCTION_ID_STEP;
    g_hash_table_insert(linker->function_ids, g_strdup(name), GSIZE_TO_POINTER(id));
  }
  return id;
}

gboolean link_is_kernel(LLVMValueRef global) {
  return LLVMIsAFunction(global) && LLVMGetFunctionCallConv(global) == LLVMPTXKernelCallConv;
}

gboolean link_calls_device_runtime(LLVMModuleRef module) {
  IR_EACH_FUNCTION (function, module)
    if (LLVMGetFirstUse(function) && g_str_has_prefix(ir_name(function), DEVICE_RUNTIME_PREFIX))
      return TRUE;
  return FALSE;
}

#define CONSTANT_MARK "tandem.constant"

void link_mark_constant(LLVMValueRef variable) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(variable));
  // Clang takes a static variable for unchanging if its own cell's host code does not name it, but
  // a later cell can still write it.
  LLVMSetExternallyInitialized(variable, TRUE);
  LLVMGlobalSetMetadata(variable, ir_metadata_kind(variable, CONSTANT_MARK),
                        LLVMMDNodeInContext2(context, NULL, 0));
}

gboolean link_is_constant(LLVMValueRef global) {
  return LLVMIsAGlobalVariable(global) &&
         LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == IR_SPACE_CONSTANT &&
         ir_global_has_flag(global, CONSTANT_MARK);
}

gboolean link_is_outdated(const IrDefinition *definition) {
  GArray *references = ir_definition_references(definition);
  return references->len == 1 &&
         g_str_has_prefix(g_array_index(references, IrReference, 0).name, IR_OUTDATED_PREFIX);
}

static gboolean is_shared(LLVMValueRef global) {
  return LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == IR_SPACE_SHARED;
}

gboolean link_needs_storage(const IrDefinition *definition) {
  LLVMValueRef value = definition->value;
  return !LLVMIsAFunction(value) && !is_shared(value) &&
         !(definition->is_anonymous && LLVMIsGlobalConstant(value));
}

gboolean link_is_supplied(const IrReference *reference) {
  static const char *const names[] = {"vprintf",
                                      "__assertfail",
                                      "malloc",
                                      "free",
                                      "__nvvm_reflect",
                                      "__cxa_pure_virtual",
                                      "__cxa_deleted_virtual",
                                      NULL};
  if (!LLVMIsAFunction(reference->value))
    return is_shared(reference->value) ||
           LLVMGetLinkage(reference->value) == LLVMExternalWeakLinkage;
  return g_str_has_prefix(reference->name, "__nv_") || device_runtime_has(reference->name) ||
         g_strv_contains(names, reference->name);
}

typedef struct {
  Linker *linker;
  LinkPlan *plan;
  GHashTable *reached;    // Of IrDefinitions.
  GHashTable *call_types; // The call types whose targets have been added to the plan.
  GPtrArray *address_taken;
} Walk;

static void reach(Walk *walk, const IrDefinition *definition) {
  if (g_hash_table_add(walk->reached, (void *)definition))
    g_ptr_array_add(walk->plan->definitions, (void *)definition);
}

static void add_taken(GHashTable *names, const IrDefinition *definition) {
  GArray *references = ir_definition_references(definition);
  for (guint i = 0; i < references->len; i++)
    if (g_array_index(references, IrReference, i).takes_address)
      g_hash_table_add(names, (char *)g_array_index(references, IrReference, i).name);
}

// The functions whose address is taken by any cell, including cells that have been removed, because
// a pointer can reach a kernel through memory.
static GPtrArray *find_address_taken(Linker *linker) {
  g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GPtrArray) definitions = linker_definitions(linker);
  for (guint i = 0; i < definitions->len; i++)
    add_taken(taken, definitions->pdata[i]);
  GPtrArray *functions = g_ptr_array_new();
  for (guint i = 0; i < definitions->len; i++) {
    IrDefinition *function = definitions->pdata[i];
    if (LLVMIsAFunction(function->value) && !link_is_kernel(function->value) &&
        (g_hash_table_contains(taken, function->name) ||
         g_hash_table_contains(linker->function_ids, function->name)))
      g_ptr_array_add(functions, function);
  }
  return functions;
}

static gboolean find_outdated(G_GNUC_UNUSED const char *name, const IrDefinition *definition,
                              G_GNUC_UNUSED const IrDefinition *from, void *has_found) {
  *(gboolean *)has_found |= definition && link_is_outdated(definition);
  return !*(gboolean *)has_found;
}

// Whether a function reaches one that is out of date. The virtual functions of a replaced class are
// kept for its existing objects, although what they call may be gone. Such a function is not made a
// target, or every kernel with an indirect call of its type would fail to link.
static gboolean reaches_outdated(Linker *linker, const IrDefinition *function) {
  gboolean has_found = FALSE;
  ir_store_walk(linker->store, &function->name, 1, find_outdated, &has_found);
  return has_found;
}

static void reach_targets(Walk *walk, const char *call_type) {
  walk->plan->calls_indirectly = TRUE;
  if (!g_hash_table_add(walk->call_types, (char *)call_type))
    return;
  if (!walk->address_taken)
    walk->address_taken = find_address_taken(walk->linker);
  for (guint i = 0; i < walk->address_taken->len; i++) {
    IrDefinition *function = walk->address_taken->pdata[i];
    g_autofree char *type = indirect_type_key(LLVMGlobalGetValueType(function->value));
    if (g_str_equal(type, call_type) && !reaches_outdated(walk->linker, function)) {
      g_ptr_array_add(walk->plan->targets, function);
      reach(walk, function);
    }
  }
}

static void follow(Walk *walk, const IrDefinition *from) {
  GArray *references = ir_definition_references(from);
  for (guint i = 0; i < references->len; i++) {
    const IrReference *reference = &g_array_index(references, IrReference, i);
    const IrDefinition *definition = ir_store_find(walk->linker->store, reference->name);
    if (definition)
      reach(walk, definition);
    else if (!link_is_supplied(reference))
      g_hash_table_insert(walk->plan->missing, (char *)reference->name, (void *)from);
  }
  if (!LLVMIsAFunction(from->value))
    return;
  GPtrArray *types = g_hash_table_lookup(walk->linker->call_types, from);
  if (!types) {
    types = indirect_call_types(from->value);
    g_hash_table_insert(walk->linker->call_types, (void *)from, types);
  }
  for (guint i = 0; i < types->len; i++)
    reach_targets(walk, types->pdata[i]);
}

LinkPlan *link_plan_new(Linker *linker, const IrDefinition *const *roots, guint count) {
  LinkPlan *plan = g_new0(LinkPlan, 1);
  plan->definitions = g_ptr_array_new();
  plan->targets = g_ptr_array_new();
  plan->missing = g_hash_table_new(g_str_hash, g_str_equal);
  plan->extension_changes = extensions_changes(linker->tools.extensions, TANDEM_SIDE_DEVICE);
  g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) call_types = g_hash_table_new(g_str_hash, g_str_equal);
  Walk walk = {.linker = linker, .plan = plan, .reached = reached, .call_types = call_types};
  for (guint i = 0; i < count; i++)
    reach(&walk, roots[i]);
  plan->root_count = plan->definitions->len;
  for (guint i = 0; i < plan->definitions->len; i++)
    follow(&walk, plan->definitions->pdata[i]);
  g_clear_pointer(&walk.address_taken, g_ptr_array_unref);
  return plan;
}

void link_plan_free(LinkPlan *plan) {
  g_ptr_array_unref(plan->definitions);
  g_ptr_array_unref(plan->targets);
  g_hash_table_unref(plan->missing);
  g_free(plan);
}

static void append_serials(GByteArray *bytes, GPtrArray *definitions) {
  for (guint i = 0; i < definitions->len; i++) {
    const IrDefinition *definition = definitions->pdata[i];
    g_byte_array_append(bytes, (const guint8 *)&definition->serial, sizeof definition->serial);
  }
}

GBytes *link_plan_fingerprint(const LinkPlan *plan) {
  GByteArray *bytes = g_byte_array_new();
  append_serials(bytes, plan->definitions);
  append_serials(bytes, plan->targets);
  g_byte_array_append(bytes, (const guint8 *)&plan->extension_changes,
                      sizeof plan->extension_changes);
  return g_byte_array_free_to_bytes(bytes);
}
