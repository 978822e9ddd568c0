// All code goes into one JITDylib, since LLVM-C cannot remove one. To keep modules apart there,
// each export gets its module's number and each import gets its address as part of its name. Those
// change from run to run, so code is generated with placeholders, and can be cached.
#include "base/jit/native.h"

#include "base/ir/debug.h"
#include "base/jit/announce.h"
#include "base/jit/code_cache.h"
#include "base/util/error.h"
#include <dlfcn.h>
#include <elf.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <signal.h>

#define ADDRESS_MARK ".at."
// A number in a name has 16 hexadecimal digits. In a placeholder they are this prefix and an index.
#define NUMBER_FORMAT "%016" G_GINT64_MODIFIER "x"
#define PLACEHOLDER_PREFIX ".fffffffe"
enum { NUMBER_DIGITS = 16 };

// Calls that the code generator makes and that the process does not export: the compiler's
// support library is linked statically.
#define SUPPORT_FUNCTIONS(X)                                                                       \
  X(__extendhfsf2)                                                                                 \
  X(__truncsfhf2) X(__truncdfhf2) X(__truncsfbf2) X(__truncdfbf2) X(__powisf2) X(__powidf2)
#define DECLARE(name) void name##_support(void) __asm__(#name);
SUPPORT_FUNCTIONS(DECLARE)

const void *find_frame_description(void *address, void *bases) __asm__("_Unwind_Find_FDE");

struct NativeJit {
  LLVMOrcLLJITRef orc;
  LLVMTargetMachineRef machines[4];
  guint64 last_number;
  GArray *numbers; // The guint64 for each placeholder of the module that is being loaded.
  GString *link_errors;
};

struct NativeCode {
  LLVMOrcResourceTrackerRef tracker;
  GHashTable *exports; // Name → address.
  GBytes *object;
  guint64 text, text_size;
  Announcement *announcement;
  gboolean is_known_to_perf;
};

NativeJit *native_jit_new(void) {
  NativeJit *jit = g_new0(NativeJit, 1);
  jit->numbers = g_array_new(FALSE, FALSE, sizeof(guint64));
  jit->link_errors = g_string_new(NULL);
  return jit;
}

void native_jit_free(NativeJit *jit) {
  if (jit->orc)
    ir_check(LLVMOrcDisposeLLJIT(jit->orc), NULL);
  for (gsize level = 0; level < G_N_ELEMENTS(jit->machines); level++)
    g_clear_pointer(&jit->machines[level], LLVMDisposeTargetMachine);
  g_array_unref(jit->numbers);
  g_string_free(jit->link_errors, TRUE);
  g_free(jit);
}

NativeJitPool *native_jit_pool_new(void) {
  return g_async_queue_new_full((GDestroyNotify)native_jit_free);
}

void native_jit_pool_free(NativeJitPool *pool) { g_async_queue_unref(pool); }

NativeJitLoan native_jit_borrow(NativeJitPool *pool) {
  NativeJit *idle = g_async_queue_try_pop(pool);
  return (NativeJitLoan){.jit = idle ? idle : native_jit_new(), .pool = pool};
}

void native_jit_return(NativeJitLoan *loan) { g_async_queue_push_front(loan->pool, loan->jit); }

LLVMTargetMachineRef native_jit_machine(NativeJit *jit, int level) {
  if (jit->machines[level])
    return jit->machines[level];
  ir_initialize();
  char *processor = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
  jit->machines[level] = LLVMCreateTargetMachine(
      LLVMGetTargetFromName("x86-64"), "x86_64-pc-linux-gnu", processor, features,
      (LLVMCodeGenOptLevel)level, LLVMRelocPIC, LLVMCodeModelSmall);
  LLVMDisposeMessage(processor);
  LLVMDisposeMessage(features);
  return jit->machines[level];
}

static guint64 import_address(const char *name) {
  const char *mark = g_strrstr(name, ADDRESS_MARK);
  if (mark)
    return g_ascii_strtoull(mark + strlen(ADDRESS_MARK), NULL, 16);
#define MATCH(function)                                                                            \
  if (g_str_equal(name, #function))                                                                \
    return (guint64)function##_support;
  SUPPORT_FUNCTIONS(MATCH)
  return (guint64)dlsym(RTLD_DEFAULT, name);
}

static LLVMErrorRef define_imports(G_GNUC_UNUSED LLVMOrcDefinitionGeneratorRef generator,
                                   G_GNUC_UNUSED void *data,
                                   G_GNUC_UNUSED LLVMOrcLookupStateRef *state,
                                   G_GNUC_UNUSED LLVMOrcLookupKind kind, LLVMOrcJITDylibRef library,
                                   G_GNUC_UNUSED LLVMOrcJITDylibLookupFlags flags,
                                   LLVMOrcCLookupSet names, size_t count) {
  LLVMOrcCSymbolMapPair *pairs = g_new0(LLVMOrcCSymbolMapPair, count);
  size_t found = 0;
  for (size_t i = 0; i < count; i++) {
    guint64 address = import_address(LLVMOrcSymbolStringPoolEntryStr(names[i].Name));
    if (!address)
      continue;
    LLVMOrcRetainSymbolStringPoolEntry(names[i].Name);
    pairs[found++] = (LLVMOrcCSymbolMapPair){
        .Name = names[i].Name,
        .Sym = {.Address = address, .Flags.GenericFlags = LLVMJITSymbolGenericFlagsExported}};
  }
  LLVMErrorRef failure =
      found ? LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(pairs, found)) : NULL;
  g_free(pairs);
  return failure;
}

static void keep_link_error(void *data, LLVMErrorRef failure) {
  g_autoptr(GError) error = NULL;
  ir_check(failure, &error);
  g_string_append_printf(((NativeJit *)data)->link_errors, " (%s)", error->message);
}

static gboolean start_orc(NativeJit *jit, GError **error) {
  if (jit->orc)
    return TRUE;
  if (!ir_check(LLVMOrcCreateLLJIT(&jit->orc, NULL), error))
    return FALSE;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit->orc),
                                          keep_link_error, jit);
  LLVMOrcJITDylibAddGenerator(
      LLVMOrcLLJITGetMainJITDylib(jit->orc),
      LLVMOrcCreateCustomCAPIDefinitionGenerator(define_imports, NULL, NULL));
  return TRUE;
}

static guint64 placeholder_for(NativeJit *jit, guint64 number) {
  g_array_append_val(jit->numbers, number);
  return G_GUINT64_CONSTANT(0xfffffffe) << 32 | (jit->numbers->len - 1);
}

static void fill_in_names(const NativeJit *jit, char *names, gsize size) {
  gsize length = strlen(PLACEHOLDER_PREFIX);
  for (char *end = names + size; (names = memmem(names, end - names, PLACEHOLDER_PREFIX, length));
       names++) {
    guint64 index = g_ascii_strtoull(names + length, NULL, 16);
    char digits[NUMBER_DIGITS + 1];
    if (index >= jit->numbers->len || strlen(names) <= NUMBER_DIGITS)
      continue;
    g_snprintf(digits, sizeof digits, NUMBER_FORMAT, g_array_index(jit->numbers, guint64, index));
    memcpy(names + 1, digits, NUMBER_DIGITS);
  }
}

// Takes ownership of an object file, and returns it with the placeholders replaced.
static GBytes *fill_in(const NativeJit *jit, GBytes *object) {
  gsize size = 0;
  char *file = g_bytes_unref_to_data(object, &size);
  const Elf64_Ehdr *header = (Elf64_Ehdr *)file;
  const Elf64_Shdr *sections = (Elf64_Shdr *)(file + header->e_shoff);
  for (guint i = 0; i < header->e_shnum; i++)
    if (sections[i].sh_type == SHT_STRTAB)
      fill_in_names(jit, file + sections[i].sh_offset, sections[i].sh_size);
  return g_bytes_new_take(file, size);
}

// Replaces a declaration by a new one whose name holds its address. Renaming is not enough, because
// LLVM-C cannot clear dso_local, which would make the code assume an address within 2 GiB.
static void bind_import(NativeJit *jit, LLVMValueRef global, void *address) {
  LLVMModuleRef module = LLVMGetGlobalParent(global);
  // Unwinding finds a personality routine through a weak pointer that is named after it. Modules
  // must not share that pointer: the one that holds it may be far away, or be freed first.
  guint64 owner = g_str_has_suffix(ir_name(global), "_personality_v0") ? jit->last_number : 0;
  owner = placeholder_for(jit, owner);
  g_autofree char *name =
      g_strdup_printf("%s." NUMBER_FORMAT ADDRESS_MARK NUMBER_FORMAT, ir_name(global), owner,
                      placeholder_for(jit, (guint64)address));
  LLVMTypeRef type = LLVMGlobalGetValueType(global);
  LLVMValueRef import =
      LLVMIsAFunction(global)
          ? LLVMAddFunction(module, name, type)
          : LLVMAddGlobalInAddressSpace(module, type, name,
                                        LLVMGetPointerAddressSpace(LLVMTypeOf(global)));
  LLVMReplaceAllUsesWith(global, import);
}

static gboolean resolve_import(NativeJit *jit, LLVMValueRef global, NativeResolver resolve,
                               void *data, GError **error) {
  void *address = resolve ? resolve(ir_name(global), data) : NULL;
  if (address) {
    bind_import(jit, global, address);
  } else if (LLVMGetLinkage(global) == LLVMExternalWeakLinkage) {
    LLVMReplaceAllUsesWith(global, LLVMConstNull(LLVMTypeOf(global)));
  } else {
    g_autofree char *name = ir_demangle(ir_name(global));
    return error_set(error, "undefined reference to '%s'", name);
  }
  return TRUE;
}

// Fills exports with each exported name and its name in the object file.
static gboolean name_symbols(NativeJit *jit, LLVMModuleRef module, NativeResolver resolve,
                             void *data, GHashTable *exports, GError **error) {
  g_autoptr(GPtrArray) globals = ir_globals(module);
  g_array_set_size(jit->numbers, 0);
  guint64 number = placeholder_for(jit, ++jit->last_number);
  for (guint i = 0; i < globals->len; i++) {
    LLVMValueRef global = globals->pdata[i];
    if (LLVMIsDeclaration(global) || LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage) {
      if (LLVMGetFirstUse(global) && !resolve_import(jit, global, resolve, data, error))
        return FALSE;
    } else if (LLVMGetLinkage(global) == LLVMExternalLinkage) {
      g_hash_table_insert(exports, g_strdup(ir_name(global)),
                          g_strdup_printf("%s." NUMBER_FORMAT, ir_name(global), jit->last_number));
      g_autofree char *name = g_strdup_printf("%s." NUMBER_FORMAT, ir_name(global), number);
      ir_rename(global, name);
    }
  }
  return TRUE;
}

// An address is mapped to its code by its offset in .text, so a cold function must not go into
// another section.
static void gather_text(LLVMModuleRef module) {
  IR_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      LLVMSetSection(function, ".text");
}

// Finds the address of the text section from the address of one of its functions.
static void find_text(NativeCode *code, const char *symbol, guint64 address) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      g_bytes_get_data(code->object, NULL), g_bytes_get_size(code->object), "", FALSE);
  char *message = NULL;
  LLVMBinaryRef file = LLVMCreateBinary(buffer, NULL, &message);
  LLVMSymbolIteratorRef symbols = LLVMObjectFileCopySymbolIterator(file);
  LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(file);
  while (!g_str_equal(LLVMGetSymbolName(symbols), symbol))
    LLVMMoveToNextSymbol(symbols);
  LLVMMoveToContainingSection(section, symbols);
  if (g_str_equal(LLVMGetSectionName(section), ".text")) {
    code->text = address - LLVMGetSymbolAddress(symbols);
    code->text_size = LLVMGetSectionSize(section);
  }
  LLVMDisposeSectionIterator(section);
  LLVMDisposeSymbolIterator(symbols);
  LLVMDisposeBinary(file);
  LLVMDisposeMemoryBuffer(buffer);
}

static gboolean link_object(NativeJit *jit, NativeCode *code, GBytes *object, GHashTable *exports,
                            GError **error) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
      g_bytes_get_data(object, NULL), g_bytes_get_size(object), "cell");
  if (!ir_check(LLVMOrcLLJITAddObjectFileWithRT(jit->orc, code->tracker, buffer), error))
    return FALSE;
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, exports);
  for (void *name = NULL, *symbol = NULL; g_hash_table_iter_next(&iterator, &name, &symbol);) {
    LLVMOrcExecutorAddress address = 0;
    g_autoptr(GError) failure = NULL;
    g_string_truncate(jit->link_errors, 0);
    if (!ir_check(LLVMOrcLLJITLookup(jit->orc, &address, symbol), &failure))
      return error_set(error, "%s%s", failure->message, jit->link_errors->str);
    g_hash_table_insert(code->exports, g_strdup(name), (void *)address);
    if (!code->text)
      find_text(code, symbol, address);
  }
  return TRUE;
}

// The SIGINT handler unwinds the stack, and may have interrupted malloc. But libgcc allocates when
// it first searches a new object's unwinding tables. Looking up an address that is in no table
// makes it search them all now, while SIGINT is blocked.
static gboolean link_unwindable(NativeJit *jit, NativeCode *code, GBytes *object,
                                GHashTable *exports, GError **error) {
  sigset_t interrupt, earlier;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  pthread_sigmask(SIG_BLOCK, &interrupt, &earlier);
  gboolean is_linked = link_object(jit, code, object, exports, error);
  find_frame_description(NULL, (void *[3]){NULL});
  pthread_sigmask(SIG_SETMASK, &earlier, NULL);
  return is_linked;
}

static void announce(NativeCode *code, LLVMModuleRef module) {
  size_t length = 0;
  code->is_known_to_perf =
      announce_to_perf(code->object, code->text, LLVMGetSourceFileName(module, &length));
  if (debug_is_prepared(module))
    code->announcement = announce_to_gdb(code->object, code->text);
}

NativeCode *native_jit_load(NativeJit *jit, LLVMModuleRef module, int level, NativeResolver resolve,
                            void *data, GError **error) {
  LLVMTargetMachineRef machine = native_jit_machine(jit, level);
  g_autoptr(GHashTable) exports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  if (!start_orc(jit, error) || !name_symbols(jit, module, resolve, data, exports, error))
    return NULL;
  gather_text(module);
  g_autoptr(GBytes) object = code_cache_emit(module, machine, level, error);
  if (!object)
    return NULL;
  object = fill_in(jit, object);
  NativeCode *code = g_new0(NativeCode, 1);
  code->object = g_bytes_ref(object);
  code->tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit->orc));
  code->exports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  if (!link_unwindable(jit, code, object, exports, error))
    g_clear_pointer(&code, native_code_free);
  else if (code->text)
    announce(code, module);
  return code;
}

void *native_code_lookup(NativeCode *code, const char *name) {
  return g_hash_table_lookup(code->exports, name);
}

GBytes *native_code_object(NativeCode *code) { return code->object; }

gboolean native_code_offset(NativeCode *code, const void *address, guint64 *offset) {
  *offset = (guint64)address - code->text;
  return *offset < code->text_size;
}

void native_code_free(NativeCode *code) {
  g_bytes_unref(code->object);
  // The memory of announced code is not reused until the JIT is freed. perf's map can give an
  // address only one name, and GDB, in removing a breakpoint, would write old bytes over the new
  // code.
  if (!code->is_known_to_perf && !code->announcement)
    ir_check(LLVMOrcResourceTrackerRemove(code->tracker), NULL);
  g_clear_pointer(&code->announcement, announcement_withdraw);
  LLVMOrcReleaseResourceTracker(code->tracker);
  g_hash_table_unref(code->exports);
  g_free(code);
}
