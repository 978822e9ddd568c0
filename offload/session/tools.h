// An interpreter's debugger support, perf map and plugins.
#pragma once
#include "base/ir/tools.h"
#include "offload/session/interpreter.h"

typedef struct CodeTools {
  IrTools ir;
  gboolean tells_gdb, tells_perf;
  GQueue plugins;
  gboolean has_had_plugins;
  guint changes_seen[SIDES];
} CodeTools;

// tools.c
// Comes before the first executor. code_tools_free must follow, even if it fails.
gboolean code_tools_start(TandemInterpreter *self, const TandemOptions *options, GError **error);
// For each new executor and device program.
void code_tools_attach(TandemInterpreter *self);
void code_tools_free(TandemInterpreter *self);

// plugins.c
// A library that is loaded already is first unloaded. Returns the plugin's id, or 0.
guint64 plugins_load(TandemInterpreter *self, const char *path, GError **error);
gboolean plugins_unload_path(TandemInterpreter *self, const char *path, GError **error);
// For teardown. Code that a thread is still running keeps the libraries. Says whether any plugin
// was ever loaded.
gboolean plugins_unload_all(TandemInterpreter *self, gboolean is_in_use);
// Has code built again if extensions were added or removed since it was last called.
void plugins_catch_up(TandemInterpreter *self);
// A line for each plugin.
// Of those that are loaded, oldest first. The caller frees it.
GStrv plugins_paths(TandemInterpreter *self);
char *plugins_describe(TandemInterpreter *self);
