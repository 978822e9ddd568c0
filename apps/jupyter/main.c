// tandem-kernel, the Jupyter kernel's server. The tandem program starts it, in one of two ways:
//   tandem-kernel serve CONNECTION_FILE TANDEM [OPTION...]
//   tandem-kernel install PREFIX TANDEM [OPTION...]
#include "apps/jupyter/server.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

// Blocks the signals that the server handles, and returns a signalfd for them. This must happen
// before ZeroMQ starts its threads, or the signals could be delivered to those.
static int open_signalfd(void) {
  sigset_t blocked;
  sigemptyset(&blocked);
  const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE, SIGXFSZ};
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
    sigaddset(&blocked, numbers[i]);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  return signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
}

static GStrv runner_command(char **command) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add_many(builder, command[0], "--jupyter-runner", NULL);
  g_strv_builder_addv(builder, (const char **)command + 1);
  return g_strv_builder_end(builder);
}

static gboolean serve(const char *connection_file, char **command, GError **error) {
  int signals = open_signalfd();
  Wire *wire = wire_open(connection_file, error);
  if (!wire)
    return FALSE;
  g_auto(GStrv) runner = runner_command(command);
  g_autoptr(GPtrArray) history = history_new();
  g_autoptr(GString) out = g_string_new(NULL), err = g_string_new(NULL);
  g_autoptr(GString) errors = g_string_new(NULL), unsent = g_string_new(NULL);
  g_autoptr(GString) stderr_tail = g_string_new(NULL);
  // Jupyter puts its process id here, unless the kernel is meant to outlive it.
  const char *launcher = g_getenv("JPY_PARENT_PID");
  Server server = {
      .wire = wire,
      .signals = signals,
      .parent = getppid(),
      .launcher = launcher ? (pid_t)g_ascii_strtoll(launcher, NULL, 10) : 0,
      .runner = {.command = runner,
                 .requests = -1,
                 .events = -1,
                 .server_alive = -1,
                 .journal = journal_create()},
      .output = {.streams = {[OUT] = {.pipe = -1, .text = out}, [ERR] = {.pipe = -1, .text = err}},
                 .stderr_tail = stderr_tail,
                 .errors = errors},
      .input = {.reader = -1, .writer = -1, .unsent = unsent},
      .history = history};
  server_run(&server);
  close(server.runner.journal);
  wire_close(wire);
  return TRUE;
}

static gboolean install(const char *prefix, char **command, GError **error) {
  g_autofree char *folder = install_kernelspec(*prefix ? prefix : NULL, command, error);
  if (folder)
    printf("Installed the kernelspec 'tandem' in %s\n", folder);
  return folder != NULL;
}

int main(int count, char **words) {
  if (count < 4) {
    fputs("This program is run by tandem --jupyter-kernel CONNECTION_FILE.\n", stderr);
    return EXIT_USAGE;
  }
  g_autoptr(GError) error = NULL;
  if ((g_str_equal(words[1], "install") ? install : serve)(words[2], words + 3, &error))
    return 0;
  fprintf(stderr, "tandem: error: %s\n", error->message);
  return EXIT_USAGE;
}
