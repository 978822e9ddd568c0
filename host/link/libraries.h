// Finds symbols in the shared libraries that the user asked for, and then in the process.
#pragma once
#include <glib.h>

typedef struct Libraries Libraries;

Libraries *libraries_new(void);
void libraries_free(Libraries *libraries);
void libraries_add_folder(Libraries *libraries, const char *folder);
// Takes a path, a file name, or a name as -l does.
gboolean libraries_load(Libraries *libraries, const char *name, GError **error);
void *libraries_find(Libraries *libraries, const char *symbol);
