#include "host/link/libraries.h"

#include "base/util/error.h"
#include <dlfcn.h>

struct Libraries {
  GPtrArray *folders, *handles;
};

static void close_handle(void *handle) { dlclose(handle); }

Libraries *libraries_new(void) {
  Libraries *libraries = g_new(Libraries, 1);
  *libraries = (Libraries){.folders = g_ptr_array_new_with_free_func(g_free),
                           .handles = g_ptr_array_new_with_free_func(close_handle)};
  return libraries;
}

void libraries_free(Libraries *libraries) {
  g_ptr_array_unref(libraries->handles);
  g_ptr_array_unref(libraries->folders);
  g_free(libraries);
}

void libraries_add_folder(Libraries *libraries, const char *folder) {
  g_ptr_array_add(libraries->folders, g_strdup(folder));
}

static char *find_file(Libraries *libraries, const char *name) {
  if (strchr(name, '/'))
    return g_strdup(name);
  gboolean is_file_name = strstr(name, ".so") != NULL;
  g_autofree char *file = is_file_name ? g_strdup(name) : g_strconcat("lib", name, ".so", NULL);
  for (guint i = 0; i < libraries->folders->len + is_file_name; i++) {
    const char *folder = i < libraries->folders->len ? libraries->folders->pdata[i] : ".";
    g_autofree char *path = g_build_filename(folder, file, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&path);
  }
  return g_steal_pointer(&file);
}

gboolean libraries_load(Libraries *libraries, const char *name, GError **error) {
  // Every cell can use these already, and most of their .so files are linker scripts that dlopen
  // refuses.
  static const char *const built_in[] = {
      "c",         "m", "dl", "rt", "pthread", "stdc++", "cuda", "cudart", "cudart_static",
      "cudadevrt", NULL};
  if (g_strv_contains(built_in, name))
    return TRUE;
  g_autofree char *file = find_file(libraries, name);
  // Its symbols are global, as in a program that linked it. It is never unloaded, because its
  // threads and handlers may outlast the interpreter.
  void *handle = dlopen(file, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  if (!handle)
    return error_set(error, "cannot load library '%s': %s", name, dlerror());
  g_ptr_array_add(libraries->handles, handle);
  return TRUE;
}

void *libraries_find(Libraries *libraries, const char *symbol) {
  void *address = NULL;
  for (guint i = 0; !address && i < libraries->handles->len; i++)
    address = dlsym(libraries->handles->pdata[i], symbol);
  return address ? address : dlsym(RTLD_DEFAULT, symbol);
}
