#include "apps/tandem/jupyter_server.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <tandem/tandem.h>
#include <unistd.h>

// The server is in the folder "tandem" beside the library.
static int exec_server(const char *verb, const char *argument, char **words) {
  Dl_info library;
  dladdr(tandem_version, &library);
  g_autofree char *real = realpath(library.dli_fname, NULL);
  g_autofree char *folder = g_path_get_dirname(real ? real : library.dli_fname);
  g_autofree char *server = g_build_filename(folder, "tandem", "tandem-kernel", NULL);
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add_many(builder, server, verb, argument, program ? program : words[0], NULL);
  g_strv_builder_addv(builder, (const char **)words + 1);
  g_auto(GStrv) command = g_strv_builder_end(builder);
  execv(server, command);
  fprintf(stderr, "tandem: error: cannot run %s: %s\n", server, g_strerror(errno));
  return 2;
}

int jupyter_server_start(const char *connection_file, char **words) {
  return exec_server("serve", connection_file, words);
}

int jupyter_server_install(const char *prefix, char **words) {
  return exec_server("install", prefix ? prefix : "", words);
}
