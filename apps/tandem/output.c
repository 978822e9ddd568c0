#include "apps/tandem/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void print_message(TandemMessage kind, const char *text, void *data) {
  Session *session = data;
  if (session->is_quiet)
    return;
  if (session->shows_progress)
    fputs("\r\033[K", stderr);
  session->shows_progress = FALSE;
  fflush(stdout);
  FILE *stream = kind == TANDEM_MESSAGE_DIAGNOSTIC ? stderr : stdout;
  fputs(text, stream);
  fflush(stream);
}

gboolean output_has_color(int descriptor) {
  const char *no_color = g_getenv("NO_COLOR");
  return isatty(descriptor) && !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

// An interim display reports progress, so only its first line is shown, and the next display
// overwrites that line.
static void print_display(const TandemDisplay *display, void *data) {
  if (display->is_interim && isatty(STDERR_FILENO)) {
    fprintf(stderr, "\r\033[K%.*s", (int)strcspn(display->text, "\n"), display->text);
    ((Session *)data)->shows_progress = TRUE;
  }
  gboolean has_color = display->terminal && output_has_color(STDOUT_FILENO);
  if (!display->is_interim)
    print_message(TANDEM_MESSAGE_OUTPUT, has_color ? display->terminal : display->text, data);
}

static void show_progress(double seconds, G_GNUC_UNUSED void *data) {
  if (seconds > 0)
    fprintf(stderr, "\rcompiling, %.0f s", seconds);
  else
    fputs("\r\033[K", stderr);
}

// Ends the program if standard output has no reader, because a cell that prints for ever would
// otherwise never stop. If the broken pipe is one that user code opened, that code just gets EPIPE.
static void on_broken_pipe(G_GNUC_UNUSED int signal) {
  static const char message[] = "tandem: error: stopped, since standard output was closed\n";
  int saved = errno;
  if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) == 1) {
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(1);
  }
  errno = saved;
}

void output_prepare(TandemOptions *options) {
  options->color = output_has_color(STDERR_FILENO);
  options->on_message = print_message;
  options->on_display = print_display;
  options->on_wait = isatty(STDERR_FILENO) ? show_progress : NULL;
  sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_broken_pipe, .sa_flags = SA_RESTART},
            NULL);
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  sigprocmask(SIG_UNBLOCK, &broken_pipe, NULL); // The parent may have left it blocked.
  // Fill any closed standard descriptor. Otherwise the next file to be opened would take its
  // number, and receive what is printed.
  int spare = 0;
  do
    spare = open("/dev/null", O_RDONLY);
  while (spare >= 0 && spare <= STDERR_FILENO);
  close(spare);
}

gboolean output_finish(void) {
  if (fflush(stdout) == 0 && !ferror(stdout))
    return TRUE;
  fputs("tandem: error: not all of standard output could be written\n", stderr);
  return FALSE;
}
