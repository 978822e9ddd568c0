// The process-wide list of plugins' passes, and the checks that follow each pass.
#include "base/ir/extensions.h"

#include "base/util/error.h"
#include <dlfcn.h>
#include <llvm-c/Analysis.h>

struct Extensions {
  guint changes[TANDEM_SIDE_DEVICE + 1]; // Indexed by side, and accessed atomically.
};

typedef struct {
  guint64 id;
  Extensions *owner;
  char *name;
  void *library;
} Plugin;

typedef struct {
  guint64 id;
  Plugin *plugin;
  TandemSide side;
  TandemPoint point;
  TandemPass pass;
  void *data;
} Extension;

// The lock is held while a pass runs. It is recursive because a pass may add and remove passes.
static struct {
  GRecMutex lock;
  GQueue plugins, extensions; // In the order of their ids.
  guint64 last_id;
} process;

#define LOCK()                                                                                     \
  G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&process.lock)
#define EACH(type, item, queue)                                                                    \
  for (GList *item##_link = (queue).head; item##_link; item##_link = item##_link->next)            \
    for (type *item = item##_link->data; item; item = NULL)

Extensions *extensions_new(void) { return g_new0(Extensions, 1); }

void extensions_free(Extensions *extensions) { g_free(extensions); }

static Plugin *find_plugin(guint64 id) {
  EACH(Plugin, plugin, process.plugins) {
    if (plugin->id == id)
      return plugin;
  }
  return NULL;
}

guint64 extensions_open(Extensions *extensions, const char *name, void *library) {
  LOCK();
  Plugin *plugin = g_new(Plugin, 1);
  *plugin = (Plugin){
      .id = ++process.last_id, .owner = extensions, .name = g_strdup(name), .library = library};
  g_queue_push_tail(&process.plugins, plugin);
  return plugin->id;
}

static void remove_extension(GList *link) {
  Extension *extension = link->data;
  g_atomic_int_inc(&extension->plugin->owner->changes[extension->side]);
  g_queue_delete_link(&process.extensions, link);
  g_free(extension);
}

void extensions_close(guint64 id) {
  LOCK();
  Plugin *plugin = find_plugin(id);
  for (GList *link = process.extensions.head, *next = NULL; link; link = next) {
    next = link->next;
    if (((Extension *)link->data)->plugin == plugin)
      remove_extension(link);
  }
  g_queue_remove(&process.plugins, plugin);
  g_free(plugin->name);
  g_free(plugin);
}

guint64 extensions_add(guint64 id, TandemSide side, TandemPoint point, TandemPass pass,
                       void *data) {
  LOCK();
  Plugin *plugin = find_plugin(id);
  if (!plugin || !pass || (guint)side > TANDEM_SIDE_DEVICE ||
      (guint)point > TANDEM_POINT_AFTER_OPTIMIZATION)
    return 0;
  Extension *extension = g_new(Extension, 1);
  *extension = (Extension){.id = ++process.last_id,
                           .plugin = plugin,
                           .side = side,
                           .point = point,
                           .pass = pass,
                           .data = data};
  g_queue_push_tail(&process.extensions, extension);
  g_atomic_int_inc(&plugin->owner->changes[side]);
  return extension->id;
}

gboolean extensions_remove(guint64 id) {
  LOCK();
  for (GList *link = process.extensions.head; link; link = link->next)
    if (((Extension *)link->data)->id == id) {
      remove_extension(link);
      return TRUE;
    }
  return FALSE;
}

guint extensions_changes(Extensions *extensions, TandemSide side) {
  return extensions ? g_atomic_int_get(&extensions->changes[side]) : 0;
}

static gboolean is_at(const Extension *extension, Extensions *owner, TandemSide side,
                      TandemPoint point) {
  return extension->plugin->owner == owner && extension->side == side && extension->point == point;
}

guint extensions_count(Extensions *extensions, guint64 plugin_or_0, TandemSide side,
                       TandemPoint point) {
  LOCK();
  guint count = 0;
  EACH(Extension, extension, process.extensions) {
    count += is_at(extension, extensions, side, point) &&
             (!plugin_or_0 || extension->plugin->id == plugin_or_0);
  }
  return count;
}

static GPtrArray *exported_names(LLVMModuleRef module) {
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) globals = ir_globals(module);
  for (guint i = 0; i < globals->len; i++)
    if (!LLVMIsDeclaration(globals->pdata[i]) &&
        LLVMGetLinkage(globals->pdata[i]) == LLVMExternalLinkage)
      g_ptr_array_add(names, g_strdup(ir_name(globals->pdata[i])));
  return names;
}

static gboolean check_result(const char *plugin, LLVMModuleRef module, GPtrArray *names,
                             GError **error) {
  for (guint i = 0; i < names->len; i++) {
    LLVMValueRef function = LLVMGetNamedFunction(module, names->pdata[i]);
    LLVMValueRef global = function ? function : LLVMGetNamedGlobal(module, names->pdata[i]);
    if (!global || LLVMIsDeclaration(global) || LLVMGetLinkage(global) != LLVMExternalLinkage) {
      g_autofree char *name = ir_demangle(names->pdata[i]);
      return error_set(error, "the plugin '%s' removed or hid '%s'", plugin, name);
    }
  }
  char *message = NULL;
  gboolean is_valid =
      !LLVMVerifyModule(module, LLVMReturnStatusAction, &message) ||
      error_set(error, "the plugin '%s' left invalid IR: %s", plugin, g_strchomp(message));
  LLVMDisposeMessage(message);
  return is_valid;
}

static gboolean run_one(Extension extension, LLVMModuleRef module, GError **error) {
  g_autoptr(GPtrArray) names = exported_names(module);
  const char *refusal = extension.pass(module, extension.data);
  if (refusal)
    return error_set(error, "the plugin '%s' refused this code: %s", extension.plugin->name,
                     refusal);
  return check_result(extension.plugin->name, module, names, error);
}

static Extension *next_after(guint64 id, Extensions *owner, TandemSide side, TandemPoint point) {
  EACH(Extension, extension, process.extensions) {
    if (extension->id > id && is_at(extension, owner, side, point))
      return extension;
  }
  return NULL;
}

gboolean extensions_run(Extensions *extensions, TandemSide side, TandemPoint point,
                        LLVMModuleRef module, GError **error) {
  if (!extensions_changes(extensions, side))
    return TRUE;
  LOCK();
  // A pass may change the list. Passes that it adds first run on the next module.
  guint64 last = process.last_id;
  for (guint64 id = 0;;) {
    Extension *extension = next_after(id, extensions, side, point);
    if (!extension || extension->id > last)
      return TRUE;
    id = extension->id;
    if (!run_one(*extension, module, error))
      return FALSE;
  }
}

void *extensions_find_symbol(Extensions *extensions, const char *name) {
  LOCK();
  EACH(Plugin, plugin, process.plugins) {
    void *address = plugin->owner == extensions ? dlsym(plugin->library, name) : NULL;
    if (address)
      return address;
  }
  return NULL;
}
