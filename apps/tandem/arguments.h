// The command line.
#pragma once
#include <glib.h>
#include <tandem/tandem.h>

typedef struct {
  char *device, *arch, *cuda_path, *output;
  char *file;
  char *connection_file, *prefix; // For Jupyter.
  gboolean installs_kernel, is_runner;
  GPtrArray *cells; // From -e, and code given as positional arguments.
  GPtrArray *compiler_arguments, *library_paths, *libraries, *program_arguments; // NULL-ended.
  GStrv plugins;
  int cpu_devices;
  gboolean keep_going, emits, checks, perf;
  gboolean then_prompts; // As clang-repl does after positional code.
  TandemFormat format;
  const char *answer; // The whole output, where the command line only asked a question.
} Arguments;

// Clear the arguments whether or not this succeeds.
gboolean arguments_parse(Arguments *arguments, char **words, GError **error);
void arguments_clear(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)
