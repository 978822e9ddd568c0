// An entry is its content followed by a hash of that, so one that a crash has damaged is ignored.
#include "base/jit/code_cache.h"

#include "base/util/cache_folder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define EXTENSION ".code"

// A smaller module takes only a few milliseconds, and is seldom seen twice.
enum { FEWEST_INSTRUCTIONS = 1500 };
enum { CACHE_LIMIT_BYTES = 256 << 20, HASH_LENGTH = 32 };

// Returns NULL if the result is not to be cached. LLVM is linked into this library, so the
// library's file stands for its version and its options.
static char *find_entry(LLVMModuleRef module, const char *job, LLVMTargetMachineRef machine) {
  Dl_info library;
  struct stat status;
  if (ir_count_instructions(module) < FEWEST_INSTRUCTIONS || !dladdr(find_entry, &library) ||
      stat(library.dli_fname, &status) != 0)
    return NULL;
  g_autofree char *folder = cache_folder_path("code");
  if (!cache_open(folder))
    return NULL;
  char *processor = LLVMGetTargetMachineCPU(machine);
  char *features = LLVMGetTargetMachineFeatureString(machine);
  g_autoptr(GString) key = g_string_new(NULL);
  g_string_printf(key, "%s %s %s %ld %ld.%ld ", job, processor, features, status.st_size,
                  status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  LLVMDisposeMessage(processor);
  LLVMDisposeMessage(features);
  g_autoptr(GBytes) bitcode = ir_write_bitcode(module);
  g_string_append_len(key, g_bytes_get_data(bitcode, NULL), (gssize)g_bytes_get_size(bitcode));
  return cache_entry_path(folder, key->str, key->len, EXTENSION);
}

static char *hash_of(const void *content, gsize size) {
  return g_compute_checksum_for_data(G_CHECKSUM_MD5, content, size);
}

static GBytes *load(const char *entry) {
  g_autofree char *content = NULL;
  gsize size = 0;
  if (!entry || !cache_is_private(entry) || !g_file_get_contents(entry, &content, &size, NULL) ||
      size <= HASH_LENGTH)
    return NULL;
  size -= HASH_LENGTH;
  g_autofree char *hash = hash_of(content, size);
  if (!g_str_equal(hash, content + size))
    return NULL;
  utimensat(AT_FDCWD, entry, NULL, 0);
  return g_bytes_new_take(g_steal_pointer(&content), size);
}

static void store(const char *entry, GBytes *content) {
  g_autoptr(GString) whole =
      g_string_new_len(g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
  g_autofree char *hash = hash_of(whole->str, whole->len);
  g_string_append(whole, hash);
  // Exceeding `ulimit -f` would raise a signal in the user's process.
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || whole->len > limit.rlim_cur)
    return;
  cache_prune_sometimes(entry, EXTENSION, CACHE_LIMIT_BYTES);
  g_file_set_contents_full(entry, whole->str, (gssize)whole->len,
                           G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600,
                           NULL);
}

gboolean code_cache_optimize(LLVMModuleRef *module, const char *pipeline,
                             LLVMTargetMachineRef machine, GError **error) {
  g_autofree char *entry = find_entry(*module, pipeline, machine);
  g_autoptr(GBytes) bitcode = load(entry);
  if (!bitcode && !ir_run_passes(*module, pipeline, machine, error))
    return FALSE;
  if (!entry)
    return TRUE;
  if (!bitcode)
    store(entry, bitcode = ir_write_bitcode(*module));
  // A new result is read back too, so that its code has the same key as the next time.
  LLVMModuleRef optimized = ir_read_bitcode(LLVMGetModuleContext(*module), bitcode, error);
  if (!optimized)
    return FALSE;
  LLVMDisposeModule(*module);
  *module = optimized;
  return TRUE;
}

GBytes *code_cache_emit(LLVMModuleRef module, LLVMTargetMachineRef machine, int level,
                        GError **error) {
  g_autofree char *job = g_strdup_printf("object %d", level);
  g_autofree char *entry = find_entry(module, job, machine);
  GBytes *object = load(entry);
  if (!object && (object = ir_emit(module, machine, LLVMObjectFile, error)) && entry)
    store(entry, object);
  return object;
}
