#include "offload/commands/code/object.h"

#include "base/util/error.h"
#include "offload/commands/code/registration.h"
#include "offload/objects/machine_code.h"
#include <llvm-c/DebugInfo.h>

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
static void restore_linkage(LLVMValueRef global) {
  const char *name = ir_name(global);
  LLVMLinkage linkage = LLVMGetLinkage(global);
  if (is_static_name(name) && linkage != LLVMPrivateLinkage) {
    LLVMSetLinkage(global, LLVMInternalLinkage);
  } else if (g_str_equal(name, "main")) {
    LLVMSetLinkage(global, LLVMWeakAnyLinkage); // The program's own main takes precedence.
  } else if (linkage == LLVMLinkOnceODRLinkage && strstr(name, "__device_stub__")) {
    LLVMSetLinkage(global, LLVMWeakODRLinkage);
  }
}

static gboolean add_constructor(const ObjectParts *parts, LLVMModuleRef module, GError **error) {
  g_auto(Emitter) emit = emitter_new(module);
  machine_code_begin_constructor(&emit, CONSTRUCTOR_ORDINARY);
  if (!registration_emit(parts, &emit, error))
    return FALSE;
  machine_code_emit_steps(&emit, parts->host);
  LLVMBuildRetVoid(emit.builder);
  return TRUE;
}

static LLVMModuleRef read_module(const ObjectParts *parts, LLVMContextRef context, GError **error) {
  LLVMModuleRef module = machine_code_read(parts->host, context, error);
  if (!module)
    return NULL;
  LLVMStripModuleDebugInfo(module); // Its line numbers refer to no file on disk.
  g_autoptr(GPtrArray) globals = ir_globals(module);
  for (guint i = 0; i < globals->len; i++) {
    LLVMValueRef global = globals->pdata[i];
    if (g_str_equal(ir_name(global), "llvm.compiler.used"))
      LLVMDeleteGlobal(global);
    else if (!LLVMIsDeclaration(global))
      restore_linkage(global);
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
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module = read_module(parts, context, error);
  gboolean is_built =
      module && add_constructor(parts, module, error) &&
      machine_code_optimize(module, parts->level, parts->tools->extensions, error) &&
      check_references(module, error);
  if (!is_built)
    return NULL;
  machine_code_add_groups(module);
  return machine_code_generate(module, parts->level, error);
}
