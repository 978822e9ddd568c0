// Finds the host code that runs only while the device has no work: at the start of main and after
// cudaDeviceSynchronize, until a call that may start some. Most accesses to managed memory are
// there, and watching them would add half to the time that their code takes to generate. Other
// threads and other devices are not considered, so thorough checking does not use this.
#include "base/ir/emit.h"
#include "base/ir/graph.h"
#include "host/link/private.h"

#include <dlfcn.h>

static gboolean declaration_may_start_work(const char *name) {
  const char *const harmless[] = {"llvm.",    "__tandem_", "cudaMalloc", "cudaHostAlloc",
                                  "cudaFree", "cudaGet",   "cudaPeekAt", "cudaDeviceSynchronize"};
  for (gsize i = 0; i < G_N_ELEMENTS(harmless); i++)
    if (g_str_has_prefix(name, harmless[i]))
      return FALSE;
  Dl_info library;
  void *address = strstr(name, "thread") ? NULL : dlsym(RTLD_DEFAULT, name);
  return !address || !dladdr(address, &library) ||
         !(strstr(library.dli_fname, "/libc.so") || strstr(library.dli_fname, "/libm.so") ||
           strstr(library.dli_fname, "/libstdc++.so"));
}

// `known` maps a function to 1 if it may start work, and to 0 if not or while it is being examined.
static gboolean may_start_work(GHashTable *known, LLVMValueRef instruction) {
  if (!LLVMIsACallInst(instruction) && !LLVMIsAInvokeInst(instruction))
    return FALSE;
  LLVMValueRef function = LLVMIsAFunction(LLVMGetCalledValue(instruction));
  void *answer = NULL;
  if (!function || g_hash_table_lookup_extended(known, function, NULL, &answer))
    return !function || answer;
  g_hash_table_insert(known, function, NULL);
  gboolean starts = LLVMIsDeclaration(function) && declaration_may_start_work(ir_name(function));
  IR_EACH_INSTRUCTION_OF (inner, function)
    starts = starts || may_start_work(known, inner);
  g_hash_table_insert(known, function, GINT_TO_POINTER(starts));
  return starts;
}

static gboolean is_idle_after(GHashTable *known, LLVMValueRef instruction, gboolean is_idle) {
  if (may_start_work(known, instruction))
    return FALSE;
  return is_idle ||
         ((LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction)) &&
          g_str_equal(ir_name(LLVMGetCalledValue(instruction)), "cudaDeviceSynchronize"));
}

// Each block starts as idle, and becomes busy once a predecessor may end so.
static void add_function(GHashTable *idle, GHashTable *known, LLVMValueRef function) {
  g_autoptr(IrGraph) graph = ir_graph_new(function);
  g_autofree gboolean *is_busy = g_new0(gboolean, graph->blocks->len);
  is_busy[0] =
      !g_strv_contains((const char *[]){"main", "main" BODY_SUFFIX, NULL}, ir_name(function));
  for (gboolean changed = TRUE; changed;) {
    changed = FALSE;
    IR_EACH_OF (IrBlock, block, graph->blocks) {
      gboolean is_idle = !is_busy[block->order];
      IR_EACH_INSTRUCTION (instruction, block->basic) {
        if (is_idle)
          g_hash_table_add(idle, instruction);
        else
          g_hash_table_remove(idle, instruction);
        is_idle = is_idle_after(known, instruction, is_idle);
      }
      IR_EACH_OF (IrBlock, successor, block->successors) {
        changed |= !is_idle && !is_busy[successor->order] && successor->order <= block->order;
        is_busy[successor->order] |= !is_idle;
      }
    }
  }
}

GHashTable *find_idle_instructions(LLVMModuleRef module) {
  GHashTable *idle = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      add_function(idle, known, function);
  return idle;
}
