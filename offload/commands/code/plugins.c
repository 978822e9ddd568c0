// Loads and unloads plugins, and is the library's side of tandem/plugin.h.
#include "offload/session/tools.h"

#include "base/util/error.h"
#include "device/program/code.h"
#include "tandem/plugin.h"
#include <dlfcn.h>

G_STATIC_ASSERT((int)TANDEM_SIDE_HOST == HOST && (int)TANDEM_SIDE_DEVICE == DEVICE);

typedef struct {
  TandemPlugin id;
  void *library;
  char *name, *path; // As it was given, and absolute.
} Plugin;

TandemExtension tandem_extension_add(TandemPlugin plugin, TandemSide side, TandemPoint point,
                                     TandemPass pass, void *data) {
  return extensions_add(plugin, side, point, pass, data);
}

bool tandem_extension_remove(TandemExtension extension) { return extensions_remove(extension); }

static gboolean take_change(CodeTools *tools, TandemSide side) {
  guint seen = tools->changes_seen[side];
  tools->changes_seen[side] = extensions_changes(tools->ir.extensions, side);
  return seen != tools->changes_seen[side];
}

void plugins_catch_up(TandemInterpreter *self) {
  if (!self->executor)
    return;
  if (take_change(self->tools, TANDEM_SIDE_DEVICE))
    device_program_note_extensions(self->program);
  if (take_change(self->tools, TANDEM_SIDE_HOST))
    executor_rebuild(self->executor);
}

static void plugin_free(Plugin *plugin) {
  g_clear_pointer(&plugin->library, dlclose);
  g_free(plugin->name);
  g_free(plugin->path);
  g_free(plugin);
}

// Code that a pass has changed may call into the library, so that code goes before the library.
static void stop(TandemInterpreter *self, Plugin *plugin, gboolean is_in_use) {
  g_queue_remove(&self->tools->plugins, plugin);
  extensions_close(plugin->id);
  if (is_in_use) {
    plugin->library = NULL;
  } else {
    plugins_catch_up(self);
    void (*say_stop)(TandemPlugin) = dlsym(plugin->library, "tandem_plugin_stop");
    if (say_stop)
      say_stop(plugin->id);
  }
  plugin_free(plugin);
}

static gboolean unload(TandemInterpreter *self, Plugin *plugin, GError **error) {
  if (self->executor && lifetime_has_threads(executor_lifetime(self->executor)))
    return error_set(error, "cannot unload a plugin while a thread that a cell started is running");
  stop(self, plugin, FALSE);
  return TRUE;
}

static Plugin *find(TandemInterpreter *self, TandemPlugin id, const char *name) {
  g_autofree char *path = name ? g_canonicalize_filename(name, NULL) : NULL;
  for (GList *link = self->tools->plugins.head; link; link = link->next) {
    Plugin *plugin = link->data;
    if (plugin->id == id || g_strcmp0(plugin->path, path) == 0)
      return plugin;
  }
  return NULL;
}

static gboolean start(TandemInterpreter *self, Plugin *plugin, GError **error) {
  if (!(plugin->library = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL)))
    return error_set(error, "cannot load the plugin '%s': %s", plugin->name, dlerror());
  const char *(*say_start)(TandemPlugin) = dlsym(plugin->library, "tandem_plugin_start");
  if (!say_start)
    return error_set(error, "'%s' is not a plugin: it has no tandem_plugin_start", plugin->name);
  // Another LLVM would take this one's objects for its own.
  if (dlsym(plugin->library, "LLVMContextCreate"))
    return error_set(error,
                     "the plugin '%s' links LLVM; it must link only libtandem, and include "
                     "tandem/plugin.h in every file",
                     plugin->name);
  plugin->id = extensions_open(self->tools->ir.extensions, plugin->name, plugin->library);
  const char *refusal = say_start(plugin->id);
  if (!refusal)
    return TRUE;
  extensions_close(plugin->id);
  return error_set(error, "the plugin '%s' did not start: %s", plugin->name, refusal);
}

guint64 plugins_load(TandemInterpreter *self, const char *path, GError **error) {
  Plugin *earlier = find(self, 0, path);
  if (earlier && !unload(self, earlier, error))
    return 0;
  Plugin *plugin = g_new(Plugin, 1);
  *plugin = (Plugin){.name = g_strdup(path), .path = g_canonicalize_filename(path, NULL)};
  if (!start(self, plugin, error)) {
    plugin_free(plugin);
    return 0;
  }
  g_queue_push_tail(&self->tools->plugins, plugin);
  self->tools->has_had_plugins = TRUE;
  plugins_catch_up(self);
  return plugin->id;
}

gboolean plugins_unload_path(TandemInterpreter *self, const char *path, GError **error) {
  Plugin *plugin = find(self, 0, path);
  return plugin ? unload(self, plugin, error)
                : error_set(error, "'%s' is not loaded; %%plugin lists the plugins", path);
}

gboolean plugins_unload_all(TandemInterpreter *self, gboolean is_in_use) {
  while (self->tools && self->tools->plugins.tail)
    stop(self, self->tools->plugins.tail->data, is_in_use);
  return self->tools && self->tools->has_had_plugins;
}

GStrv plugins_paths(TandemInterpreter *self) {
  g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
  for (GList *link = self->tools->plugins.head; link; link = link->next)
    g_strv_builder_add(paths, ((const Plugin *)link->data)->path);
  return g_strv_builder_end(paths);
}

char *plugins_describe(TandemInterpreter *self) {
  static const char *const sides[] = {"host", "device"};
  static const char *const points[] = {"at pipeline start", "after optimisation"};
  GString *out = g_string_new(NULL);
  for (GList *link = self->tools->plugins.head; link; link = link->next) {
    const Plugin *plugin = link->data;
    g_string_append_printf(out, "%s\n", plugin->name);
    for (guint side = 0; side < G_N_ELEMENTS(sides); side++)
      for (guint point = 0; point < G_N_ELEMENTS(points); point++) {
        guint count = extensions_count(self->tools->ir.extensions, plugin->id, side, point);
        if (count > 0)
          g_string_append_printf(out, "  %u %s pass%s %s\n", count, sides[side],
                                 count == 1 ? "" : "es", points[point]);
      }
  }
  return g_string_free(out, FALSE);
}

TandemPlugin tandem_plugin_load(TandemInterpreter *interpreter, const char *path) {
  if (!call_begin(interpreter))
    return 0;
  g_autoptr(GError) error = NULL;
  TandemPlugin id = plugins_load(interpreter, path, &error);
  if (error)
    call_fail(interpreter, NULL, "%s", error->message);
  call_end(interpreter);
  return id;
}

bool tandem_plugin_unload(TandemInterpreter *interpreter, TandemPlugin plugin) {
  if (!call_begin(interpreter))
    return false;
  g_autoptr(GError) error = NULL;
  Plugin *found = find(interpreter, plugin, NULL);
  if (!found)
    call_fail(interpreter, NULL, "no plugin has the id %" G_GUINT64_FORMAT, plugin);
  else if (!unload(interpreter, found, &error))
    call_fail(interpreter, NULL, "%s", error->message);
  return call_end(interpreter)->status == TANDEM_OK;
}
