#include "offload/session/mpi.h"

static gboolean links(const TandemOptions *options, const char *library) {
  return options->libraries && g_strv_contains(options->libraries, library);
}

// The command that mpicc would run, or NULL. Without mpicc, the user's own -I and -L still work.
static GStrv ask_wrapper(void) {
  g_autofree char *command = NULL;
  GStrv words = NULL;
  if (g_spawn_sync(NULL, (char *[]){"mpicc", "-show", NULL}, NULL,
                   G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &command, NULL,
                   NULL, NULL))
    g_shell_parse_argv(command, NULL, &words, NULL);
  return words;
}

TandemOptions *mpi_extend_options(const TandemOptions *options) {
  TandemOptions *extended = options_copy(options);
  if (!links(options, "mpi"))
    return extended;
  g_auto(GStrv) words = ask_wrapper();
  for (char **word = words; word && *word; word++) {
    if (g_str_has_prefix(*word, "-I"))
      options_append(&extended->compiler_arguments, "", *word);
    else if (g_str_has_prefix(*word, "-L"))
      options_append(&extended->library_paths, "", *word + strlen("-L"));
  }
  // In C++, Open MPI's header brings in bindings that need a second library.
  if (!links(options, "mpi_cxx"))
    options_append(&extended->compiler_arguments, "-D", "OMPI_SKIP_MPICXX");
  return extended;
}
