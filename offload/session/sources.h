// The text of the cells, by source name and line, for the commands and reports that quote source
// lines.
#pragma once
#include <glib.h>

typedef struct Sources Sources;

Sources *sources_new(void);
void sources_free(Sources *sources);
// From now on, a cell that is in no file, such as "<stdin>", is also written under its name to a
// temporary folder, where a debugger can list it. Returns the folder, which sources_free removes.
const char *sources_keep_on_disk(Sources *sources, GError **error);
// Adds a cell that starts at this line. It replaces any earlier text of those lines.
void sources_add(Sources *sources, const char *name, guint line, const char *cell);
// A line without its ending, from a cell or else from the file of that name. NULL if there is none.
// The caller frees it.
char *sources_line(Sources *sources, const char *name, guint line);
