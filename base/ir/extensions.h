// The passes that plugins have added to one interpreter. A plugin may use an id at any time, even
// when its interpreter is gone, so ids are looked up in a list of the whole process. Thread-safe.
#pragma once
#include "base/ir/ir.h"
#include "tandem/extension.h"

typedef struct Extensions Extensions;

Extensions *extensions_new(void);
// Its plugins must have been closed.
void extensions_free(Extensions *extensions);

// Returns the id under which a library may add passes.
guint64 extensions_open(Extensions *extensions, const char *name, void *library);
// Removes the plugin's passes, once none of them is running.
void extensions_close(guint64 id);
// As tandem_extension_add and tandem_extension_remove.
guint64 extensions_add(guint64 id, TandemSide side, TandemPoint point, TandemPass pass, void *data);
gboolean extensions_remove(guint64 id);

// With NULL for extensions, these act as if there were none.

// Counts the additions and removals on one side.
guint extensions_changes(Extensions *extensions, TandemSide side);
guint extensions_count(Extensions *extensions, guint64 plugin_or_0, TandemSide side,
                       TandemPoint point);
// Fails, naming the plugin, if a pass refuses the module or damages it.
gboolean extensions_run(Extensions *extensions, TandemSide side, TandemPoint point,
                        LLVMModuleRef module, GError **error);
// The address of something that a plugin exports, for the calls that its passes insert.
void *extensions_find_symbol(Extensions *extensions, const char *name);
