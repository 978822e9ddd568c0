#include "offload/commands/code/object.h"

#include "base/util/error.h"
#include "offload/commands/code/registration.h"
#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

#define TRIPLE "x86_64-pc-linux-gnu"

// The mangled name of something with internal linkage has an L before its last part, or is in an
// unnamed namespace.
static gboolean is_static_name(const char *name) {
  if (!g_str_has_prefix(name, "_Z"))
    return FALSE;
  if (strstr(name, "_GLOBAL__N"))
    return TRUE;
  char *rest = (char *)name + strlen("_Z");
  rest += g_str_has_prefix(rest, "TW") ? strlen("TW") : 0;
  if (*rest == 'N')
    for (rest++; g_ascii_isdigit(*rest);) {
      gsize length = g_ascii_strtoull(rest, &rest, 10);
      rest += strnlen(rest, length);
    }
  return *rest == 'L';
}

// The compiler changes linkage so that cells can find each other's symbols. This restores the
// linkage that an ordinary linker expects.
static void restore_linkage(LLVMModuleRef module, LLVMValueRef global) {
  const char *name = ir_name(global);
  LLVMLinkage linkage = LLVMGetLinkage(global);
  if (is_static_name(name) && linkage != LLVMPrivateLinkage) {
    LLVMSetLinkage(global, LLVMInternalLinkage);
  } else if (g_str_equal(name, "main")) {
    LLVMSetLinkage(global, LLVMWeakAnyLinkage); // The program's own main takes precedence.
  } else if (linkage == LLVMLinkOnceODRLinkage || linkage == LLVMWeakODRLinkage) {
    LLVMSetComdat(global, LLVMGetOrInsertComdat(module, name));
    if (strstr(name, "__device_stub__"))
      LLVMSetLinkage(global, LLVMWeakODRLinkage);
  }
}

static void add_steps(const ObjectParts *parts, LLVMModuleRef module, LLVMBuilderRef builder) {
  for (gsize i = 0; i < parts->host->step_count; i++) {
    const CompiledStep *step = &parts->host->steps[i];
    LLVMValueRef function = LLVMGetNamedFunction(module, step->function);
    if (function && step->kind == COMPILER_STEP_AT_EXIT)
      registration_emit_at_exit(module, builder, function, LLVMConstNull(LLVMTypeOf(function)));
    else if (function)
      LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, NULL, 0, "");
  }
}

// Through LLVM-C, llvm.global_ctors becomes a .ctors section, which not every linker converts.
static void list_constructor(LLVMModuleRef module, LLVMValueRef constructor) {
  LLVMValueRef entry = LLVMAddGlobal(module, LLVMTypeOf(constructor), "tandem.constructors");
  LLVMSetInitializer(entry, constructor);
  LLVMSetLinkage(entry, LLVMInternalLinkage);
  LLVMSetSection(entry, ".init_array");
  LLVMSetAlignment(entry, sizeof(void *));
  LLVMValueRef list = LLVMConstArray2(LLVMTypeOf(entry), &entry, 1);
  LLVMValueRef used = LLVMAddGlobal(module, LLVMTypeOf(list), "llvm.compiler.used");
  LLVMSetInitializer(used, list);
  LLVMSetLinkage(used, LLVMAppendingLinkage);
  LLVMSetSection(used, "llvm.metadata");
}

static gboolean add_constructor(const ObjectParts *parts, LLVMModuleRef module, GError **error) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef constructor = LLVMAddFunction(
      module, "tandem.start", LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, FALSE));
  LLVMSetLinkage(constructor, LLVMInternalLinkage);
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, constructor, ""));
  if (!registration_emit(parts, module, builder, error))
    return FALSE;
  add_steps(parts, module, builder);
  LLVMBuildRetVoid(builder);
  list_constructor(module, constructor);
  return TRUE;
}

static LLVMModuleRef read_module(const ObjectParts *parts, LLVMContextRef context, GError **error) {
  GBytes *bitcode = parts->host->bitcode;
  LLVMModuleRef module = bitcode ? ir_read_bitcode(context, bitcode, error)
                                 : LLVMModuleCreateWithNameInContext("tandem", context);
  if (!module)
    return NULL;
  LLVMSetTarget(module, TRIPLE);
  LLVMStripModuleDebugInfo(module); // Its line numbers refer to no file on disk.
  g_autoptr(GPtrArray) globals = ir_globals(module);
  for (guint i = 0; i < globals->len; i++) {
    LLVMValueRef global = globals->pdata[i];
    if (g_str_equal(ir_name(global), "llvm.compiler.used") ||
        g_str_equal(ir_name(global), "llvm.global.annotations"))
      LLVMDeleteGlobal(global);
    else if (!LLVMIsDeclaration(global))
      restore_linkage(module, global);
  }
  return module;
}

static gboolean check_references(LLVMModuleRef module, GError **error) {
  IR_EACH_FUNCTION (function, module)
    if (LLVMIsDeclaration(function) && LLVMGetFirstUse(function) &&
        g_str_has_prefix(ir_name(function), "__tandem"))
      return error_set(error, "a definition calls '%s', which only the interpreter has",
                       ir_name(function));
  return TRUE;
}

GBytes *object_build(const ObjectParts *parts, GError **error) {
  ir_initialize();
  // The code must run on any x86-64 processor, not only on this one.
  g_auto(LLVMTargetMachineRef) machine =
      LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), TRIPLE, "x86-64", "",
                              (LLVMCodeGenOptLevel)parts->level, LLVMRelocPIC, LLVMCodeModelSmall);
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module = read_module(parts, context, error);
  g_autofree char *pipeline = g_strdup_printf("default<O%d>,globaldce", parts->level);
  Extensions *extensions = parts->tools->extensions;
  gboolean is_built =
      module && add_constructor(parts, module, error) &&
      extensions_run(extensions, TANDEM_SIDE_HOST, TANDEM_POINT_PIPELINE_START, module, error) &&
      ir_run_passes(module, pipeline, machine, error) &&
      extensions_run(extensions, TANDEM_SIDE_HOST, TANDEM_POINT_AFTER_OPTIMIZATION, module,
                     error) &&
      check_references(module, error);
  return is_built ? ir_emit(module, machine, LLVMObjectFile, error) : NULL;
}
