// Loads and unloads a session's pass plugins.
#pragma once
#include "offload/session/session.h"

// A library that is loaded already is first unloaded. Returns the plugin's id, or 0 on failure.
guint64 plugins_load(Session *session, const char *path, GError **error);
gboolean plugins_unload(Session *session, guint64 id, GError **error);
gboolean plugins_unload_path(Session *session, const char *path, GError **error);
// The absolute paths of the loaded plugins, oldest first. The caller frees them.
GStrv plugins_paths(Session *session);
// Lists each plugin and its passes, as text that the caller frees.
char *plugins_describe(Session *session);

// The rest is for the files of this folder.

typedef struct {
  GQueue loaded; // Oldest first.
  gboolean has_loaded_any;
  guint changes_seen[SIDES]; // The values of extensions_changes that the code was built with.
} Plugins;

// Marks the code for rebuilding if passes have been added or removed since the last call.
void plugins_apply_changes(Session *session);
// For teardown. If is_in_use, a thread may still be running their code, so the libraries stay open.
// Returns whether the session ever loaded a plugin.
gboolean plugins_unload_all(Session *session, gboolean is_in_use);
