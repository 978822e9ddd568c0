// The passes that plugins have added to one interpreter. A plugin may use an id at any time, even
// after its interpreter has been destroyed, so ids are looked up in a process-wide list. All
// functions are thread-safe.
#pragma once
#include "base/ir/ir.h"
#include "tandem/extension.h"

typedef struct Extensions Extensions;

Extensions *extensions_new(void);
// Every plugin that was opened with these extensions must have been closed first.
void extensions_free(Extensions *extensions);

// Registers a plugin, and returns the id with which it can add passes. The caller keeps the
// library.
guint64 extensions_open(Extensions *extensions, const char *name, void *library);
// Waits until no pass is running, and then removes the plugin and its passes.
void extensions_close(guint64 id);
// These implement tandem_extension_add and tandem_extension_remove.
guint64 extensions_add(guint64 id, TandemSide side, TandemPoint point, TandemPass pass, void *data);
gboolean extensions_remove(guint64 id);

// The functions below accept NULL for `extensions`, and then act as if there were no passes.

// How many times a pass has been added or removed on one side.
guint extensions_changes(Extensions *extensions, TandemSide side);
guint extensions_count(Extensions *extensions, guint64 plugin_or_0, TandemSide side,
                       TandemPoint point);
// Runs the passes of one point. Fails, naming the plugin, if a pass rejects the module, leaves
// invalid IR or removes an exported definition.
gboolean extensions_run(Extensions *extensions, TandemSide side, TandemPoint point,
                        LLVMModuleRef module, GError **error);
// The address of a symbol that a plugin exports, or NULL. It resolves the calls that passes insert.
void *extensions_find_symbol(Extensions *extensions, const char *name);
