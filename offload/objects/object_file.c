#include "offload/objects/object_file.h"

#include "base/ir/graph.h"
#include "base/ir/indirect.h"
#include "base/ir/lines.h"
#include "base/util/error.h"
#include "host/link/callers.h"
#include "host/link/openmp.h"
#include "offload/compiler/setup.h"
#include "offload/objects/embedded.h"
#include "offload/objects/hooks.h"
#include "offload/objects/imports.h"
#include "offload/objects/machine_code.h"
#include "offload/objects/stand_in_toolkit.h"
#include "offload/objects/statuses.h"
#include <llvm-c/DebugInfo.h>

static LLVMValueRef find_global(LLVMModuleRef module, const DeviceSymbol *symbol) {
  return (symbol->is_kernel ? LLVMGetNamedFunction : LLVMGetNamedGlobal)(module, symbol->host_name);
}

// As with nvcc, each file has its own instances of a kernel template unless the device code is
// relocatable, and only then can other files name its device variables.
static void set_linkage(LLVMValueRef global, gboolean is_relocatable) {
  if (!is_relocatable && LLVMIsAFunction(global) &&
      LLVMGetLinkage(global) == LLVMLinkOnceODRLinkage)
    LLVMSetLinkage(global, LLVMInternalLinkage);
  if (is_relocatable && ir_global_has_flag(global, COMPILER_VISIBLE_FLAG))
    LLVMSetLinkage(global, LLVMWeakAnyLinkage);
}

static LLVMValueRef emit_managed_address(LLVMBuilderRef builder, void *key) {
  LLVMTypeRef pointer = LLVMTypeOf(key), type = LLVMFunctionType(pointer, &pointer, 1, FALSE);
  LLVMModuleRef module = LLVMGetGlobalParent(key);
  LLVMValueRef function = LLVMGetNamedFunction(module, IMPORT_MANAGED);
  return LLVMBuildCall2(builder, type,
                        function ? function : LLVMAddFunction(module, IMPORT_MANAGED, type),
                        (LLVMValueRef[]){key}, 1, "");
}

// A __managed__ variable's symbol becomes a pointer for the runtime's own use, and each use of the
// variable asks the runtime for the address.
static gboolean replace_managed(Emitter *emit, LLVMValueRef variable, GError **error) {
  g_autofree char *name = g_strdup(ir_name(variable));
  ir_rename(variable, "tandem.managed");
  LLVMValueRef key = LLVMAddGlobal(emit->module, emit->pointer, name);
  if (!LLVMIsDeclaration(variable)) {
    LLVMSetInitializer(key, LLVMConstNull(emit->pointer));
    LLVMSetLinkage(key, LLVMGetLinkage(variable));
    LLVMSetLinkage(variable, LLVMInternalLinkage);
  }
  g_autofree char *plain = ir_demangle(name);
  return ir_make_indirect(variable, emit_managed_address, key) ||
         error_set(error,
                   "the address of the __managed__ variable '%s' is not a constant, so it cannot "
                   "initialise one",
                   plain);
}

static gboolean replace_all_managed(Emitter *emit, GError **error) {
  g_autoptr(GPtrArray) globals = ir_globals(emit->module);
  for (guint i = 0; i < globals->len; i++)
    if (ir_global_has_flag(globals->pdata[i], COMPILER_MANAGED_FLAG) &&
        !replace_managed(emit, globals->pdata[i], error))
      return FALSE;
  return TRUE;
}

static LLVMValueRef add_constant(Emitter *emit, LLVMValueRef value) {
  LLVMValueRef constant = LLVMAddGlobal(emit->module, LLVMTypeOf(value), "tandem.device");
  LLVMSetInitializer(constant, value);
  LLVMSetLinkage(constant, LLVMPrivateLinkage);
  LLVMSetGlobalConstant(constant, TRUE);
  return constant;
}

static void add_registration(Emitter *emit, const Translation *file,
                             const ObjectFileSettings *settings) {
  CompiledCell code = {.bitcode = file->device->bitcode,
                       .device_symbols = file->host->device_symbols,
                       .device_symbol_count = file->host->device_symbol_count};
  g_autoptr(GBytes) embedded = embedded_encode(&(EmbeddedCode){
      .arch = device_arch(settings->translation->device),
      .next_capability = settings->next_capability,
      .is_relocatable = translation_is_relocatable(settings->translation->arguments),
      .code = &code});
  g_autoptr(GPtrArray) addresses = g_ptr_array_new();
  for (gsize i = 0; i < code.device_symbol_count; i++)
    g_ptr_array_add(addresses, find_global(emit->module, &code.device_symbols[i]));
  gsize size = 0;
  const char *bytes = g_bytes_get_data(embedded, &size);
  machine_code_begin_constructor(emit, CONSTRUCTOR_EARLY);
  EMIT_CALL(emit, IMPORT_REGISTER, emit->none,
            add_constant(emit, LLVMConstStringInContext2(emit->context, bytes, size, TRUE)),
            emit_i64(emit, size),
            add_constant(emit, LLVMConstArray2(emit->pointer, (LLVMValueRef *)addresses->pdata,
                                               addresses->len)));
  LLVMBuildRetVoid(emit->builder);
}

// Code from a host compiler names a kernel by its own name, and Clang's by that of its stub.
static void add_kernel_names(LLVMModuleRef module, const CompiledCell *host) {
  for (gsize i = 0; i < host->device_symbol_count; i++) {
    const DeviceSymbol *symbol = &host->device_symbols[i];
    LLVMValueRef stub = symbol->is_kernel ? find_global(module, symbol) : NULL;
    if (!stub || LLVMGetLinkage(stub) == LLVMInternalLinkage ||
        LLVMGetNamedFunction(module, symbol->device_name))
      continue;
    LLVMValueRef alias =
        LLVMAddAlias2(module, LLVMGlobalGetValueType(stub), 0, stub, symbol->device_name);
    LLVMSetLinkage(alias, LLVMGetLinkage(stub));
  }
}

// The object has the whole runtime API, and not only the calls that it makes, so that other objects
// of the program use it too, even if the link names NVIDIA's libcudart.
static gboolean import_runtime(LLVMModuleRef module, const char *toolkit, GError **error) {
  g_auto(GStrv) names = stand_in_toolkit_runtime_names(toolkit, error);
  if (names)
    imports_add(module, STAND_IN_RUNTIME_GROUP, (const char *const *)names);
  return names != NULL;
}

static gboolean add_imports(LLVMModuleRef module, const ObjectFileSettings *settings,
                            GError **error) {
  const char *toolkit = settings->translation->toolkit;
  imports_add_loader(module, toolkit);
  if (!settings->imports && !import_runtime(module, toolkit, error))
    return FALSE;
  IR_EACH_FUNCTION (function, module) {
    const char *name = ir_name(function);
    if (g_str_has_prefix(name, "__tandem_") || g_str_has_prefix(name, "__cuda") ||
        g_str_has_prefix(name, OPENMP_PREFIX) ||
        (settings->imports && *name != '_' &&
         g_regex_match_simple(settings->imports, name, G_REGEX_RAW, 0)))
      imports_add(module, name, (const char *[]){name, NULL});
  }
  return TRUE;
}

static int choose_level(LLVMModuleRef module, const ObjectFileSettings *settings,
                        const IrTools *tools) {
  if (!settings->is_for_module)
    return settings->level;
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && lines_is_users(tools, LLVMGetSubprogram(function)) &&
        ir_has_loop(function))
      return settings->level;
  return 0;
}

static gboolean prepare(Emitter *emit, const Translation *file, const ObjectFileSettings *settings,
                        const IrTools *tools, GError **error) {
  const TranslationSettings *translation = settings->translation;
  statuses_watch(emit->module, NULL, tools);
  keep_callers_of_cuda(emit->module);
  if (!hooks_apply(emit->module, settings->hooks, settings->hook_count, error))
    return FALSE;
  for (gsize i = 0; i < file->host->device_symbol_count; i++)
    set_linkage(find_global(emit->module, &file->host->device_symbols[i]),
                translation_is_relocatable(translation->arguments));
  if (!replace_all_managed(emit, error))
    return FALSE;
  if (file->device && file->device->bitcode)
    add_registration(emit, file, settings);
  if (file->host->step_count > 0) {
    machine_code_begin_constructor(emit, CONSTRUCTOR_ORDINARY);
    machine_code_emit_steps(emit, file->host);
    LLVMBuildRetVoid(emit->builder);
  }
  return TRUE;
}

GBytes *object_file_build(const Translation *file, const ObjectFileSettings *settings,
                          GError **error) {
  g_auto(LLVMContextRef) context = ir_context_new();
  g_auto(LLVMModuleRef) module = machine_code_read(file->host, context, error);
  if (!module)
    return NULL;
  g_auto(Emitter) emit = emitter_new(module);
  g_auto(GStrv) folders =
      setup_library_folders(settings->translation->toolkit, settings->translation->arguments);
  IrTools tools = {.library_folders = folders};
  int level = choose_level(module, settings, &tools);
  if (!prepare(&emit, file, settings, &tools, error) ||
      !machine_code_optimize(module, level, NULL, error) || !add_imports(module, settings, error))
    return NULL;
  add_kernel_names(module, file->host);
  if (!settings->is_for_module)
    machine_code_add_groups(module);
  return machine_code_generate(module, level, error);
}
