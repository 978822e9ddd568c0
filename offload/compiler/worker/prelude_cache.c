#include "offload/compiler/worker/prelude_cache.h"

#include "offload/compiler/bridge/bridge.h"
#include "offload/compiler/worker/manifest.h"
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

enum { CACHE_LIMIT_BYTES = 1 << 30 };

static char *entry_path(const char *folder, const char *const *arguments, const char *prelude,
                        const char *more) {
  g_autoptr(GString) key = g_string_new(prelude);
  g_string_append(key, more);
  for (const char *const *argument = arguments; *argument; argument++)
    g_string_append_len(key, *argument, (gssize)strlen(*argument) + 1);
  g_autofree char *hash =
      g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)key->str, key->len);
  return g_strdup_printf("%s/%.32s.pch", folder, hash);
}

// A precompiled header is code that will run, so one that someone else could write is not loaded.
static gboolean is_private(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

typedef struct {
  char *path;
  goffset size;
  time_t last_use;
} File;

// An entry's time of last use is the mtime of its manifest, and applies to all its files.
static File describe(const char *folder, const char *name) {
  File file = {.path = g_build_filename(folder, name, NULL)};
  g_autofree char *manifest = g_strdup_printf("%s/%.32s.pch.inputs", folder, name);
  struct stat status = {0};
  (void)stat(file.path, &status);
  file.size = status.st_size;
  (void)stat(manifest, &status);
  file.last_use = status.st_mtime;
  return file;
}

static int newest_first(const void *left, const void *right) {
  time_t first = ((const File *)left)->last_use, second = ((const File *)right)->last_use;
  return (first < second) - (first > second);
}

static void prune(const char *folder) {
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(File));
  for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
    File file = describe(folder, name);
    g_array_append_val(files, file);
  }
  g_array_sort(files, newest_first);
  goffset total = 0;
  for (guint i = 0; i < files->len; i++) {
    File *file = &g_array_index(files, File, i);
    total += file->size;
    if (total > CACHE_LIMIT_BYTES)
      g_unlink(file->path);
    g_free(file->path);
  }
}

// Errors are ignored here. If the prelude does not compile, it is parsed without the cache, which
// reports them.
static void ignore(G_GNUC_UNUSED const BridgeDiagnostic *diagnostic, G_GNUC_UNUSED void *data) {}

static gboolean build(const char *entry, const char *manifest, const char *const *arguments,
                      const char *prelude, const char *more) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder, (const char **)arguments);
  g_strv_builder_add_many(builder, "-Xclang", "-include", "-Xclang", prelude, "/dev/null", NULL);
  g_auto(GStrv) command = g_strv_builder_end(builder);
  g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(inputs, g_strdup("/proc/self/exe"));
  gint64 began = g_get_real_time();
  // With this ignored, exceeding `ulimit -f` fails the write instead of ending the process.
  signal(SIGXFSZ, SIG_IGN);
  g_autoptr(GBytes) header = bridge_precompile((const char *const *)command, more, inputs,
                                               &(BridgeListener){.diagnosed = ignore});
  // Renamed into place, since running interpreters have the old file mapped.
  if (!header || !g_file_set_contents_full(entry, g_bytes_get_data(header, NULL),
                                           (gssize)g_bytes_get_size(header),
                                           G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
    return FALSE;
  return manifest_write(manifest, inputs, entry, began);
}

// Clang reads the entry through a descriptor that stays open, since another process may delete the
// file first.
static PreludeFile hold_if_current(const char *entry, const char *manifest) {
  PreludeFile held = {0};
  int file = open(entry, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return held;
  if (fstat(file, &held.status) != 0 || !is_private(entry) ||
      !manifest_is_current(manifest, entry)) {
    close(file);
    return held;
  }
  utimensat(AT_FDCWD, manifest, NULL, 0);
  held.path = g_strdup_printf("/proc/self/fd/%d", file);
  return held;
}

// This compares the mtime, because removing the entry from the cache changes its ctime.
gboolean prelude_file_is_intact(const PreludeFile *file) {
  struct stat now;
  return !file->path || (stat(file->path, &now) == 0 && now.st_size == file->status.st_size &&
                         now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
                         now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec);
}

PreludeFile prelude_cache_get(const char *folder, const char *const *arguments, const char *prelude,
                              const char *more) {
  if (!*folder || g_mkdir_with_parents(folder, 0700) != 0 || !is_private(folder))
    return (PreludeFile){0};
  g_autofree char *entry = entry_path(folder, arguments, prelude, more);
  g_autofree char *manifest = g_strconcat(entry, ".inputs", NULL);
  PreludeFile held = hold_if_current(entry, manifest);
  if (held.path)
    return held;

  // A process that starts at the same time waits here, and then finds the entry built.
  g_autofree char *lock_path = g_strconcat(entry, ".lock", NULL);
  int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock < 0)
    return held;
  flock(lock, LOCK_EX);
  prune(folder);
  held = hold_if_current(entry, manifest);
  if (!held.path && build(entry, manifest, arguments, prelude, more))
    held = hold_if_current(entry, manifest);
  close(lock);
  return held;
}
