#include "offload/session/plugins.h"

#include "base/util/error.h"
#include "device/program/code.h"
#include "offload/session/private.h"
#include "tandem/plugin.h"
#include <dlfcn.h>

G_STATIC_ASSERT((int)TANDEM_SIDE_HOST == HOST && (int)TANDEM_SIDE_DEVICE == DEVICE);

typedef struct {
  TandemPlugin id;
  void *library;
  char *name, *path; // The path as it was given, and as an absolute path.
} Plugin;

static gboolean take_change(Session *session, TandemSide side) {
  guint seen = session->plugins.changes_seen[side];
  session->plugins.changes_seen[side] = extensions_changes(session->tools.ir.extensions, side);
  return seen != session->plugins.changes_seen[side];
}

void plugins_apply_changes(Session *session) {
  if (!session->program.executor)
    return;
  if (take_change(session, TANDEM_SIDE_DEVICE))
    device_program_note_extensions(session->program.device_code);
  if (take_change(session, TANDEM_SIDE_HOST))
    executor_rebuild(session->program.executor);
}

static void plugin_free(Plugin *plugin) {
  g_clear_pointer(&plugin->library, dlclose);
  g_free(plugin->name);
  g_free(plugin->path);
  g_free(plugin);
}

// Code that a pass has changed may call into the library, so that code is rebuilt before the
// library is closed.
static void stop(Session *session, Plugin *plugin, gboolean is_in_use) {
  g_queue_remove(&session->plugins.loaded, plugin);
  extensions_close(plugin->id);
  if (is_in_use) {
    plugin->library = NULL;
  } else {
    plugins_apply_changes(session);
    void (*stop_plugin)(TandemPlugin) = dlsym(plugin->library, "tandem_plugin_stop");
    if (stop_plugin)
      stop_plugin(plugin->id);
  }
  plugin_free(plugin);
}

static gboolean unload(Session *session, Plugin *plugin, GError **error) {
  if (session_has_threads(session))
    return error_set(error, "cannot unload a plugin while a thread that a cell started is running");
  stop(session, plugin, FALSE);
  return TRUE;
}

static Plugin *find(Session *session, TandemPlugin id, const char *name) {
  g_autofree char *path = name ? g_canonicalize_filename(name, NULL) : NULL;
  for (GList *link = session->plugins.loaded.head; link; link = link->next) {
    Plugin *plugin = link->data;
    if (plugin->id == id || g_strcmp0(plugin->path, path) == 0)
      return plugin;
  }
  return NULL;
}

static gboolean start(Session *session, Plugin *plugin, GError **error) {
  if (!(plugin->library = dlopen(plugin->path, RTLD_NOW | RTLD_LOCAL)))
    return error_set(error, "cannot load the plugin '%s': %s", plugin->name, dlerror());
  const char *(*start_plugin)(TandemPlugin) = dlsym(plugin->library, "tandem_plugin_start");
  if (!start_plugin)
    return error_set(error, "'%s' is not a plugin: it has no tandem_plugin_start", plugin->name);
  // A second copy of LLVM cannot work on objects that Tandem's copy has made.
  if (dlsym(plugin->library, "LLVMContextCreate"))
    return error_set(error,
                     "the plugin '%s' links LLVM; it must link only libtandem, and include "
                     "tandem/plugin.h in every file",
                     plugin->name);
  plugin->id = extensions_open(session->tools.ir.extensions, plugin->name, plugin->library);
  const char *refusal = start_plugin(plugin->id);
  if (!refusal)
    return TRUE;
  extensions_close(plugin->id);
  return error_set(error, "the plugin '%s' did not start: %s", plugin->name, refusal);
}

guint64 plugins_load(Session *session, const char *path, GError **error) {
  Plugin *earlier = find(session, 0, path);
  if (earlier && !unload(session, earlier, error))
    return 0;
  Plugin *plugin = g_new(Plugin, 1);
  *plugin = (Plugin){.name = g_strdup(path), .path = g_canonicalize_filename(path, NULL)};
  if (!start(session, plugin, error)) {
    plugin_free(plugin);
    return 0;
  }
  g_queue_push_tail(&session->plugins.loaded, plugin);
  session->plugins.has_loaded_any = TRUE;
  plugins_apply_changes(session);
  return plugin->id;
}

gboolean plugins_unload(Session *session, guint64 id, GError **error) {
  Plugin *plugin = find(session, id, NULL);
  return plugin ? unload(session, plugin, error)
                : error_set(error, "no plugin has the id %" G_GUINT64_FORMAT, id);
}

gboolean plugins_unload_path(Session *session, const char *path, GError **error) {
  Plugin *plugin = find(session, 0, path);
  return plugin ? unload(session, plugin, error)
                : error_set(error, "'%s' is not loaded; %%plugin lists the plugins", path);
}

gboolean plugins_unload_all(Session *session, gboolean is_in_use) {
  while (session->plugins.loaded.tail)
    stop(session, session->plugins.loaded.tail->data, is_in_use);
  return session->plugins.has_loaded_any;
}

GStrv plugins_paths(Session *session) {
  g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
  for (GList *link = session->plugins.loaded.head; link; link = link->next)
    g_strv_builder_add(paths, ((const Plugin *)link->data)->path);
  return g_strv_builder_end(paths);
}

char *plugins_describe(Session *session) {
  static const char *const sides[] = {"host", "device"};
  static const char *const points[] = {"at pipeline start", "after optimisation"};
  GString *out = g_string_new(NULL);
  for (GList *link = session->plugins.loaded.head; link; link = link->next) {
    const Plugin *plugin = link->data;
    g_string_append_printf(out, "%s\n", plugin->name);
    for (guint side = 0; side < G_N_ELEMENTS(sides); side++)
      for (guint point = 0; point < G_N_ELEMENTS(points); point++) {
        guint count = extensions_count(session->tools.ir.extensions, plugin->id, side, point);
        if (count > 0)
          g_string_append_printf(out, "  %u %s pass%s %s\n", count, sides[side],
                                 count == 1 ? "" : "es", points[point]);
      }
  }
  return g_string_free(out, FALSE);
}
