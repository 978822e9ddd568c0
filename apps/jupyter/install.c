// --jupyter-install: writes the kernelspec, which tells Jupyter how to start the kernel.
#include "apps/jupyter/server.h"

#include <errno.h>

static char *kernels_folder(const char *prefix) {
  const char *chosen = g_getenv("JUPYTER_DATA_DIR");
  if (prefix)
    return g_build_filename(prefix, "share", "jupyter", "kernels", NULL);
  return chosen && *chosen ? g_build_filename(chosen, "kernels", NULL)
                           : g_build_filename(g_get_user_data_dir(), "jupyter", "kernels", NULL);
}

// Returns the value if the option at *word is the given one, and otherwise NULL. If the value is a
// separate word, *word is advanced to it.
static const char *take_value(char ***word, const char *option) {
  if (g_str_equal(**word, option) && (*word)[1])
    return *++*word;
  if (!g_str_has_prefix(**word, option))
    return NULL;
  const char *rest = **word + strlen(option);
  return option[1] != '-' ? rest : *rest == '=' ? rest + 1 : NULL;
}

// If the option at *word takes a path, adds it to argv with the path made absolute, because the
// kernel starts in its notebook's folder. Returns whether it was such an option.
static gboolean take_path(GPtrArray *argv, char ***word) {
  static const char *const options[] = {"-I", "-L", "-l", "--cuda-path", "--plugin"};
  for (gsize i = 0; i < G_N_ELEMENTS(options); i++) {
    const char *value = take_value(word, options[i]);
    if (!value)
      continue;
    gboolean is_name = g_str_equal(options[i], "-l")
                           ? !strchr(value, '/')
                           : g_str_equal(options[i], "--cuda-path") && g_str_equal(value, "none");
    g_ptr_array_add(argv, g_strdup(options[i]));
    g_ptr_array_add(argv, is_name ? g_strdup(value) : g_canonicalize_filename(value, NULL));
    return TRUE;
  }
  return FALSE;
}

static GPtrArray *kernel_command(char **command) {
  GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(argv, g_strdup(command[0]));
  g_ptr_array_add(argv, g_strdup("--jupyter-kernel"));
  g_ptr_array_add(argv, g_strdup("{connection_file}"));
  gboolean is_after_dashes = FALSE; // Words after "--" are arguments for the user's main.
  for (char **word = command + 1; *word; word++) {
    is_after_dashes |= g_str_equal(*word, "--");
    if (is_after_dashes || (!g_str_equal(*word, "--jupyter-install") &&
                            !take_value(&word, "--prefix") && !take_path(argv, &word)))
      g_ptr_array_add(argv, g_strdup(*word));
    if (!is_after_dashes && g_str_has_suffix(*word, "-Xcc") && word[1])
      g_ptr_array_add(argv, g_strdup(*++word));
  }
  return argv;
}

char *install_kernelspec(const char *prefix, char **command, GError **error) {
  g_autoptr(GPtrArray) words = kernel_command(command);
  g_autoptr(json_t) argv = json_array();
  for (guint i = 0; i < words->len; i++)
    if (json_array_append_new(argv, json_string(words->pdata[i])) != 0) {
      g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                  "a kernelspec cannot hold '%s', which is not UTF-8", (char *)words->pdata[i]);
      return NULL;
    }
  g_autoptr(json_t) spec =
      json_pack("{sO ss ss ss ss}", "argv", argv, "display_name", "CUDA C++ (Tandem)", "language",
                "c++", "interrupt_mode", "message", "kernel_protocol_version", PROTOCOL_VERSION);
  g_autofree char *text = json_dumps(spec, JSON_INDENT(1));
  g_autofree char *kernels = kernels_folder(prefix);
  g_autofree char *folder = g_build_filename(kernels, "tandem", NULL);
  g_autofree char *path = g_build_filename(folder, "kernel.json", NULL);
  if (g_mkdir_with_parents(folder, 0755) != 0) {
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot make %s: %s", folder,
                g_strerror(errno));
    return NULL;
  }
  return g_file_set_contents(path, text, -1, error) ? g_steal_pointer(&folder) : NULL;
}
