// Builds a kernel for a tool, and holds what the passes of both tools need.
#include "device/tools/probe.h"

#include "base/ir/debug.h"
#include "base/ir/lines.h"
#include "device/cpu/context.h"
#include "device/cpu/helpers/helpers.h"
#include <llvm-c/DebugInfo.h>

typedef struct {
  const char *name;
  gboolean is_users;
  gboolean has_algorithms; // It is a library that does more than wrap an instruction.
} File;

static void *resolve(const char *name, void *probe) {
  return g_str_has_prefix(name, CPU_PROBE_PREFIX) ? ((const CpuProbe *)probe)->resolve(name, NULL)
                                                  : cpu_resolve_helper(name, NULL);
}

static void clear_shared_variable(void *variable) { g_free(((CpuSharedVariable *)variable)->name); }

// Under -g each variable is kept in memory, by volatile accesses and a volatile store of its
// address. That would hide from a tool what becomes of a value.
static void unpin_locals(LLVMModuleRef module) {
  EMIT_EACH_INSTRUCTION (access, module) {
    int operand = ir_address_operand(access);
    if (operand < 0 || !LLVMGetVolatile(access))
      continue;
    LLVMValueRef variable = cpu_probe_base(LLVMGetOperand(access, operand));
    if (!LLVMIsAAllocaInst(variable))
      continue;
    if (LLVMIsAStoreInst(access) && LLVMGetUser(LLVMGetFirstUse(variable)) == access &&
        !LLVMGetNextUse(LLVMGetFirstUse(variable)))
      LLVMInstructionEraseFromParent(access);
    else
      LLVMSetVolatile(access, FALSE);
  }
}

CpuProbed *cpu_probed_new(const CpuTool *tool, CpuDevice *device, LLVMModuleRef module, int level,
                          GError **error) {
  g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  CpuProbed *kernel = g_new(CpuProbed, 1);
  *kernel = (CpuProbed){tool->probe, tool, files, {.simt.module = module, .probed = kernel}};
  kernel->lowered.library_folders = tool->library_folders;
  kernel->sites = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(CpuSite)), 1);
  kernel->shared_variables = g_array_new(FALSE, FALSE, sizeof(CpuSharedVariable));
  g_array_set_clear_func(kernel->shared_variables, clear_shared_variable);
  if (debug_is_prepared(module))
    unpin_locals(module);
  if (cpu_lower(&kernel->lowered, device->memory, error))
    kernel->code = exact_code_new(&kernel->lowered.simt, level, device->jit, resolve,
                                  (void *)tool->probe, error);
  kernel->builder = NULL;
  kernel->files = NULL;
  if (kernel->code)
    return kernel;
  cpu_probed_free(kernel, device);
  return NULL;
}

void cpu_probed_free(CpuProbed *kernel, CpuDevice *device) {
  g_clear_pointer(&kernel->code, exact_code_free);
  cpu_lowered_clear(&kernel->lowered, device->memory);
  g_array_unref(kernel->sites);
  g_array_unref(kernel->shared_variables);
  g_free(kernel);
}

static const File *file_of(CpuProbed *kernel, LLVMMetadataRef scope) {
  LLVMMetadataRef metadata = LLVMDIScopeGetFile(scope);
  File *file = g_hash_table_lookup(kernel->files, metadata);
  if (file)
    return file;
  g_autofree char *name = lines_file(scope);
  file = g_new(File, 1);
  *file = (File){g_intern_string(name), lines_is_users_file(kernel->lowered.library_folders, name)};
  file->has_algorithms =
      !file->is_users &&
      g_regex_match_simple("/(cub|thrust|cccl|include/cuda)/|_groups|/mma", name, G_REGEX_RAW, 0);
  g_hash_table_insert(kernel->files, metadata, file);
  return file;
}

CpuSite cpu_probe_locate(Lowering *lowering, LLVMValueRef instruction) {
  CpuSite site = {0};
  gboolean is_direct = TRUE;
  for (LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction); location;
       location = LLVMDILocationGetInlinedAt(location)) {
    const File *file = file_of(lowering->kernel->probed, LLVMDILocationGetScope(location));
    CpuPlace place = {file->name, LLVMDILocationGetLine(location)};
    if (file->is_users && place.line)
      return (CpuSite){place, TRUE, is_direct, location == LLVMInstructionGetDebugLoc(instruction)};
    is_direct &= !file->has_algorithms;
    if (!site.place.file && place.line)
      site.place = place;
  }
  return site;
}

gboolean cpu_probe_is_users(Lowering *lowering, LLVMValueRef function) {
  LLVMMetadataRef scope = LLVMGetSubprogram(function);
  return scope && file_of(lowering->kernel->probed, scope)->is_users;
}

LLVMValueRef cpu_probe_add_site(Lowering *lowering, CpuSite site) {
  GArray *sites = lowering->kernel->probed->sites;
  g_array_append_val(sites, site);
  return emit_i32(&lowering->emit, sites->len - 1);
}

static void find_first_use(Lowering *lowering, LLVMValueRef value, CpuPlace *first) {
  IR_EACH_USE (use, value) {
    LLVMValueRef user = LLVMGetUser(use);
    CpuSite site = LLVMIsAInstruction(user) ? cpu_probe_locate(lowering, user) : (CpuSite){0};
    if (site.is_users && (!first->file || site.place.line < first->line))
      *first = site.place;
    if (LLVMIsAConstantExpr(user))
      find_first_use(lowering, user, first);
  }
}

void cpu_probe_add_shared(Lowering *lowering, LLVMValueRef variable, guint offset) {
  g_autofree char *name = ir_demangle(ir_name(variable));
  const char *scope_end = g_strrstr(name, "::");
  CpuSharedVariable shared = {g_strdup(scope_end ? scope_end + 2 : name), .offset = offset};
  shared.name[strcspn(shared.name, "[ .")] = '\0';
  if (!LLVMIsDeclaration(variable))
    shared.size = emit_size_of(&lowering->emit, LLVMGlobalGetValueType(variable));
  find_first_use(lowering, variable, &shared.first_use);
  g_array_append_val(lowering->kernel->probed->shared_variables, shared);
}

// Whether every way to the pointer starts at *base, which is set by the first.
static gboolean has_one_base(LLVMValueRef pointer, GHashTable *seen, LLVMValueRef *base) {
  enum { MOST_PHIS = 32 };
  pointer = ir_without_indexing(pointer);
  if (!LLVMIsAPHINode(pointer))
    return (*base = *base ? *base : pointer) == pointer;
  if (!g_hash_table_add(seen, pointer))
    return TRUE;
  for (unsigned i = 0; i < LLVMCountIncoming(pointer); i++)
    if (g_hash_table_size(seen) > MOST_PHIS ||
        !has_one_base(LLVMGetIncomingValue(pointer, i), seen, base))
      return FALSE;
  return TRUE;
}

LLVMValueRef cpu_probe_base(LLVMValueRef pointer) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  LLVMValueRef base = NULL;
  return has_one_base(pointer, seen, &base) && base ? base : ir_without_indexing(pointer);
}

guint32 cpu_probe_argument_alignment(LLVMValueRef call, unsigned index) {
  LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(
      call, index + 1, LLVMGetEnumAttributeKindForName("align", strlen("align")));
  return attribute ? LLVMGetEnumAttributeValue(attribute) : 1;
}

LLVMValueRef cpu_probe_generic(Emitter *emit, LLVMValueRef pointer) {
  return LLVMBuildPointerCast(emit->builder, pointer, emit->pointer, "");
}
