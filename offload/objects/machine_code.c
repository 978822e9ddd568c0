#include "offload/objects/machine_code.h"

#include <llvm-c/Comdat.h>

#define TRIPLE "x86_64-pc-linux-gnu"

static const struct {
  const char *name, *section;
} constructors[] = {[CONSTRUCTOR_EARLY] = {"tandem.register", ".init_array.100"},
                    [CONSTRUCTOR_ORDINARY] = {"tandem.start", ".init_array"}};

LLVMModuleRef machine_code_read(const CompiledCell *cell, LLVMContextRef context, GError **error) {
  LLVMModuleRef module = cell && cell->bitcode
                             ? ir_read_bitcode(context, cell->bitcode, error)
                             : LLVMModuleCreateWithNameInContext("tandem", context);
  if (!module)
    return NULL;
  LLVMSetTarget(module, TRIPLE);
  LLVMValueRef annotations = LLVMGetNamedGlobal(module, "llvm.global.annotations");
  if (annotations)
    LLVMDeleteGlobal(annotations);
  return module;
}

void machine_code_begin_constructor(Emitter *emit, ConstructorTime time) {
  emit_begin_function(emit, LLVMAddFunction(emit->module, constructors[time].name,
                                            LLVMFunctionType(emit->none, NULL, 0, FALSE)));
}

void machine_code_emit_at_exit(Emitter *emit, LLVMValueRef function, LLVMValueRef argument) {
  LLVMValueRef owner = LLVMGetNamedGlobal(emit->module, "__dso_handle");
  if (!owner) {
    owner = LLVMAddGlobal(emit->module, emit->i8, "__dso_handle");
    LLVMSetVisibility(owner, LLVMHiddenVisibility);
  }
  EMIT_CALL(emit, "__cxa_atexit", emit->i32, function, argument, owner);
}

void machine_code_emit_steps(Emitter *emit, const CompiledCell *cell) {
  for (gsize i = 0; i < cell->step_count; i++) {
    const CompiledStep *step = &cell->steps[i];
    LLVMValueRef function = LLVMGetNamedFunction(emit->module, step->function);
    if (function && step->kind == COMPILER_STEP_AT_EXIT)
      machine_code_emit_at_exit(emit, function, LLVMConstNull(emit->pointer));
    else if (function)
      LLVMBuildCall2(emit->builder, LLVMGlobalGetValueType(function), function, NULL, 0, "");
  }
}

// The code must run on any x86-64 processor, unless a function's attributes ask for more.
static LLVMTargetMachineRef new_machine(int level) {
  ir_initialize();
  return LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), TRIPLE, "x86-64", "",
                                 (LLVMCodeGenOptLevel)level, LLVMRelocPIC, LLVMCodeModelSmall);
}

gboolean machine_code_optimize(LLVMModuleRef module, int level, Extensions *extensions,
                               GError **error) {
  g_auto(LLVMTargetMachineRef) machine = new_machine(level);
  g_autofree char *pipeline = g_strdup_printf("default<O%d>,globaldce", level);
  return extensions_run(extensions, TANDEM_SIDE_HOST, TANDEM_POINT_PIPELINE_START, module, error) &&
         ir_run_passes(module, pipeline, machine, error) &&
         extensions_run(extensions, TANDEM_SIDE_HOST, TANDEM_POINT_AFTER_OPTIMIZATION, module,
                        error);
}

// Through LLVM-C, llvm.global_ctors becomes a .ctors section, which not every linker converts.
static void list_constructors(LLVMModuleRef module) {
  for (gsize i = 0; i < G_N_ELEMENTS(constructors); i++) {
    LLVMValueRef function = LLVMGetNamedFunction(module, constructors[i].name);
    if (!function)
      continue;
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMValueRef entry = LLVMAddGlobal(module, LLVMTypeOf(function), "tandem.constructor");
    LLVMSetInitializer(entry, function);
    LLVMSetLinkage(entry, LLVMInternalLinkage);
    LLVMSetSection(entry, constructors[i].section);
    LLVMSetAlignment(entry, sizeof(void *));
  }
}

void machine_code_add_groups(LLVMModuleRef module) {
  g_autoptr(GPtrArray) globals = ir_globals(module);
  for (guint i = 0; i < globals->len; i++) {
    LLVMLinkage linkage = LLVMGetLinkage(globals->pdata[i]);
    if (linkage == LLVMLinkOnceODRLinkage || linkage == LLVMWeakODRLinkage)
      LLVMSetComdat(globals->pdata[i], LLVMGetOrInsertComdat(module, ir_name(globals->pdata[i])));
  }
}

GBytes *machine_code_generate(LLVMModuleRef module, int level, GError **error) {
  g_auto(LLVMTargetMachineRef) machine = new_machine(level);
  list_constructors(module);
  return ir_emit(module, machine, LLVMObjectFile, error);
}
