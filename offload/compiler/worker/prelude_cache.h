// The user's cache of precompiled preludes. An entry is named by a hash of Clang's arguments, and
// has a manifest of itself, this program and every file that went into it, so it is rebuilt when
// the content of any of them changes or it is damaged.
#pragma once
#include <glib.h>
#include <sys/stat.h>

// An entry that this process holds open, and that Clang reads for as long as the process lives.
typedef struct {
  char *path; // NULL for none. The caller frees it.
  struct stat status;
} PreludeFile;

// An up-to-date entry for the prelude and then more text, built if need be, or none.
PreludeFile prelude_cache_get(const char *folder, const char *const *arguments, const char *prelude,
                              const char *more);
// FALSE once the file has been written to or cut short.
gboolean prelude_file_is_intact(const PreludeFile *file);
