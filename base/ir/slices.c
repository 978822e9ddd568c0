#include "base/ir/slices.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>

// A clone is wasted if it keeps less than a quarter of the definitions. Cutting a slice costs about
// as much as several of those, so it waits for them.
enum { WASTED_CLONES = 6, WASTE_RATIO = 4, SMALLEST_TO_CUT = 16 };

// A module that has a range of the definitions, or else two halves that have them.
struct IrSlices {
  LLVMModuleRef module;
  gboolean owns_module;
  guint wasted_clones;
  IrSlices *halves[2];
  GHashTable *first_names; // The definitions of the first half.
};

IrSlices *ir_slices_new(LLVMModuleRef module) {
  return g_memdup2(&(IrSlices){.module = module}, sizeof(IrSlices));
}

static void release_module(IrSlices *slices) {
  if (slices->owns_module && slices->module)
    LLVMDisposeModule(slices->module);
  slices->module = NULL;
}

void ir_slices_free(IrSlices *slices) {
  release_module(slices);
  g_clear_pointer(&slices->halves[0], ir_slices_free);
  g_clear_pointer(&slices->halves[1], ir_slices_free);
  g_clear_pointer(&slices->first_names, g_hash_table_unref);
  g_free(slices);
}

static GPtrArray *definitions_of(LLVMModuleRef module) {
  g_autoptr(GPtrArray) globals = ir_globals(module);
  GPtrArray *definitions = g_ptr_array_new();
  for (guint i = 0; i < globals->len; i++)
    if (!LLVMIsDeclaration(globals->pdata[i]))
      g_ptr_array_add(definitions, globals->pdata[i]);
  return definitions;
}

// A function's body while it is out of its module.
typedef struct {
  LLVMValueRef function;
  LLVMMetadataRef subprogram;
  guint end; // The index after that of its last block, in the list of all such blocks.
} Body;

// A variable may hold the addresses of such a function's blocks.
static gboolean has_computed_goto(LLVMValueRef function) {
  IR_EACH_BLOCK (block, function)
    if (LLVMIsAIndirectBrInst(LLVMGetLastInstruction(block)))
      return TRUE;
  return FALSE;
}

static Body take_body(LLVMValueRef function, GPtrArray *blocks) {
  IR_EACH_BLOCK (block, function) {
    LLVMRemoveBasicBlockFromParent(block);
    g_ptr_array_add(blocks, block);
  }
  Body body = {.function = function, .subprogram = LLVMGetSubprogram(function), .end = blocks->len};
  LLVMSetSubprogram(function, NULL);
  return body;
}

// Unwanted functions lose their bodies for the moment, so that they are cloned as declarations.
static LLVMModuleRef clone_wanted(LLVMModuleRef module, GHashTable *names, gboolean keeps_named) {
  g_autoptr(GArray) bodies = g_array_new(FALSE, FALSE, sizeof(Body));
  g_autoptr(GPtrArray) blocks = g_ptr_array_new();
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) &&
        g_hash_table_contains(names, ir_name(function)) != keeps_named &&
        !has_computed_goto(function))
      g_array_append_vals(bodies, (Body[]){take_body(function, blocks)}, 1);
  LLVMModuleRef clone = LLVMCloneModule(module);
  for (guint i = 0, next = 0; i < bodies->len; i++) {
    const Body *body = &g_array_index(bodies, Body, i);
    while (next < body->end)
      LLVMAppendExistingBasicBlock(body->function, blocks->pdata[next++]);
    LLVMSetSubprogram(body->function, body->subprogram);
  }
  return clone;
}

// Links the definitions that are among the names, or those that are not. Linking leaves out the
// declarations that they do not use.
static gboolean link_clone(LLVMModuleRef module, GHashTable *names, gboolean keeps_named,
                           LLVMModuleRef destination) {
  LLVMModuleRef clone = clone_wanted(module, names, keeps_named);
  g_autoptr(GPtrArray) definitions = definitions_of(clone);
  for (guint i = 0; i < definitions->len; i++)
    if (g_hash_table_contains(names, ir_name(definitions->pdata[i])) != keeps_named)
      ir_drop_definition(definitions->pdata[i]);
  return !LLVMLinkModules2(destination, clone);
}

// Both halves would have the module's aliases and assembly, and so would not link together.
static gboolean can_cut(LLVMModuleRef module) {
  size_t assembly = 0;
  LLVMGetModuleInlineAsm(module, &assembly);
  return !assembly && !LLVMGetFirstGlobalAlias(module) && !LLVMGetFirstGlobalIFunc(module);
}

static void cut_if_wasteful(IrSlices *slices, guint wanted) {
  g_autoptr(GPtrArray) definitions = definitions_of(slices->module);
  if (definitions->len < MAX(SMALLEST_TO_CUT, wanted * WASTE_RATIO) || !can_cut(slices->module) ||
      slices->wasted_clones++ < WASTED_CLONES)
    return;
  slices->first_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; i < definitions->len / 2; i++)
    g_hash_table_add(slices->first_names, g_strdup(ir_name(definitions->pdata[i])));
  for (int i = 0; i < 2; i++) {
    LLVMModuleRef half =
        LLVMModuleCreateWithNameInContext("slice", LLVMGetModuleContext(slices->module));
    link_clone(slices->module, slices->first_names, i == 0, half);
    slices->halves[i] = ir_slices_new(half);
    slices->halves[i]->owns_module = TRUE;
  }
  release_module(slices);
}

static gboolean link_from_halves(IrSlices *slices, const GPtrArray *names,
                                 LLVMModuleRef destination) {
  g_autoptr(GPtrArray) first = g_ptr_array_new(), second = g_ptr_array_new();
  for (guint i = 0; i < names->len; i++)
    g_ptr_array_add(g_hash_table_contains(slices->first_names, names->pdata[i]) ? first : second,
                    names->pdata[i]);
  return (!first->len || ir_slices_link(slices->halves[0], first, destination)) &&
         (!second->len || ir_slices_link(slices->halves[1], second, destination));
}

gboolean ir_slices_link(IrSlices *slices, const GPtrArray *names, LLVMModuleRef destination) {
  if (slices->module)
    cut_if_wasteful(slices, names->len);
  if (!slices->module)
    return link_from_halves(slices, names, destination);
  g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < names->len; i++)
    g_hash_table_add(wanted, names->pdata[i]);
  return link_clone(slices->module, wanted, TRUE, destination);
}
