#include "base/jit/announce.h"

#include "base/ir/ir.h"
#include "base/jit/gdb_interface.h"
#include "base/util/error.h"
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct Announcement {
  GdbEntry entry;
};

static struct {
  GMutex lock;
  int gdb_users, perf_users;
  GdbDescriptor *descriptor;
  void (*notify)(void);
  int map;
  gboolean has_begun_map;
} process;

#define LOCK() G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&process.lock)

gboolean announce_to_gdb_begin(const char *library, GError **error) {
  LOCK();
  if (!process.descriptor) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_NODELETE);
    if (!handle)
      return error_set(error, "cannot load the debugger's interface: %s", dlerror());
    process.descriptor = dlsym(handle, "__jit_debug_descriptor");
    process.notify = (void (*)(void))dlsym(handle, "__jit_debug_register_code");
    dlclose(handle);
  }
  process.gdb_users++;
  return TRUE;
}

void announce_to_gdb_end(void) {
  LOCK();
  process.gdb_users--;
}

gboolean announce_to_gdb_is_on(void) {
  LOCK();
  return process.gdb_users > 0;
}

static Elf64_Shdr *sections_of(const char *object) {
  return (Elf64_Shdr *)(object + ((const Elf64_Ehdr *)object)->e_shoff);
}

static gboolean is_text(const char *object, guint index) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)object;
  const Elf64_Shdr *sections = sections_of(object);
  return index < header->e_shnum &&
         g_str_equal(object + sections[header->e_shstrndx].sh_offset + sections[index].sh_name,
                     ".text");
}

// GDB relocates the object itself, from its sections' addresses. Only the text section's address is
// known, so the others are marked as not in memory. They get that address too, to keep the 32-bit
// offsets in the unwinding tables in range.
static void place_sections(char *object, guint64 text) {
  for (guint i = 0; i < ((Elf64_Ehdr *)object)->e_shnum; i++) {
    Elf64_Shdr *section = &sections_of(object)[i];
    if (section->sh_flags & SHF_ALLOC)
      section->sh_addr = text;
    if (!is_text(object, i))
      section->sh_flags &= ~(guint64)SHF_ALLOC;
  }
}

static void notify_gdb(guint32 action, GdbEntry *entry) {
  process.descriptor->action = action;
  process.descriptor->relevant = entry;
  process.notify();
}

Announcement *announce_to_gdb(GBytes *object, guint64 text) {
  LOCK();
  if (!process.gdb_users)
    return NULL;
  char *copy = g_memdup2(g_bytes_get_data(object, NULL), g_bytes_get_size(object));
  place_sections(copy, text);
  Announcement *announcement = g_new(Announcement, 1);
  GdbEntry *entry = &announcement->entry;
  *entry = (GdbEntry){
      .next = process.descriptor->first, .object = copy, .size = g_bytes_get_size(object)};
  if (entry->next)
    entry->next->previous = entry;
  process.descriptor->first = entry;
  notify_gdb(GDB_REGISTER, entry);
  return announcement;
}

void announcement_withdraw(Announcement *announcement) {
  LOCK();
  GdbEntry *entry = &announcement->entry;
  *(entry->previous ? &entry->previous->next : &process.descriptor->first) = entry->next;
  if (entry->next)
    entry->next->previous = entry->previous;
  notify_gdb(GDB_UNREGISTER, entry);
  g_free((char *)entry->object);
  g_free(announcement);
}

// The path is predictable and anyone can write to /tmp, so another user may have put a link or a
// file there.
static gboolean open_map(GError **error) {
  g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
  int map = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (map < 0)
    return error_set(error, "cannot write %s: %s", path, g_strerror(errno));
  struct stat status;
  if (fstat(map, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
      status.st_nlink != 1 || (!process.has_begun_map && ftruncate(map, 0) != 0)) {
    close(map);
    return error_set(error, "cannot write %s: it is not a plain file of yours", path);
  }
  process.map = map;
  return process.has_begun_map = TRUE;
}

gboolean announce_to_perf_begin(GError **error) {
  LOCK();
  if (!process.perf_users && !open_map(error))
    return FALSE;
  process.perf_users++;
  return TRUE;
}

void announce_to_perf_end(void) {
  LOCK();
  if (--process.perf_users == 0)
    close(process.map);
}

// A symbol's suffix after a dot was added to make it unique, and is not shown.
static char *name_for_perf(const char *symbol, const char *kernel) {
  gboolean is_entry = g_str_has_prefix(symbol, "simt.") || g_str_has_prefix(symbol, "wide.");
  if (g_str_has_prefix(symbol, "_Z.step."))
    return g_strdup("a variable's initialiser");
  g_autofree char *stem = is_entry ? g_strdup(kernel) : g_strndup(symbol, strcspn(symbol, "."));
  g_autofree char *plain = ir_demangle(stem);
  return g_strconcat(plain, is_entry ? " [kernel]" : "", NULL);
}

static void list_functions(const char *object, const Elf64_Shdr *table, guint64 text,
                           const char *kernel) {
  const Elf64_Sym *symbols = (const Elf64_Sym *)(object + table->sh_offset);
  const char *names = object + sections_of(object)[table->sh_link].sh_offset;
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol;
       symbol++) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !is_text(object, symbol->st_shndx))
      continue;
    g_autofree char *name = name_for_perf(names + symbol->st_name, kernel);
    dprintf(process.map, "%lx %lx %s\n", text + symbol->st_value, symbol->st_size, name);
  }
}

gboolean announce_to_perf(GBytes *object, guint64 text, const char *kernel) {
  LOCK();
  if (!process.perf_users)
    return FALSE;
  // LLVM does not align the bytes that it writes.
  g_autofree char *copy = g_memdup2(g_bytes_get_data(object, NULL), g_bytes_get_size(object));
  for (guint i = 0; i < ((Elf64_Ehdr *)copy)->e_shnum; i++)
    if (sections_of(copy)[i].sh_type == SHT_SYMTAB)
      list_functions(copy, &sections_of(copy)[i], text, kernel);
  return TRUE;
}
