// The tandem program: runs cells from the command line, a file, a pipe or a prompt.
#include "arguments.h"
#include "../jupyter/serve.h"
#include "output.h"
#include "recovery.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { EXIT_USAGE = 2 };

gboolean session_note(Session *session, const TandemResult *result) {
  if (result->has_exit_status)
    session->progress.main_status = result->exit_status;
  else
    session->progress.has_failed |= result->status == TANDEM_FAILED;
  session->has_exited |= result->status == TANDEM_EXITED;
  session->is_over |= result->status >= TANDEM_EXITED;
  return result->status == TANDEM_OK;
}

static void emit(Session *session, const Arguments *arguments) {
  size_t size = 0;
  g_autofree char *code = tandem_emit(session->interpreter, NULL, arguments->format, &size);
  if (!session_note(session, tandem_result(session->interpreter)))
    return;
  FILE *out = arguments->output ? fopen(arguments->output, "wb") : stdout;
  gboolean is_written = out && fwrite(code, 1, size, out) == size;
  if (!out || (out == stdout ? fflush(out) : fclose(out)) != 0 || !is_written) {
    fprintf(stderr, "tandem: error: cannot write %s: %s\n",
            arguments->output ? arguments->output : "the output", g_strerror(errno));
    session->progress.has_failed = TRUE;
  }
}

// Says whether to go on.
static gboolean run_cells(Session *session, const Arguments *arguments, unsigned flags) {
  for (guint i = 0; i < arguments->cells->len && !session->is_over; i++) {
    g_autofree char *name = g_strdup_printf("<argument %u>", i + 1);
    const TandemResult *result =
        recovery_evaluate(session, arguments->cells->pdata[i], name, 1, flags);
    if (!session_note(session, result) && !arguments->keep_going && !arguments->then_prompts)
      return FALSE;
  }
  return !session->is_over;
}

static void run(Session *session, const Arguments *arguments) {
  unsigned flags =
      (arguments->emits ? TANDEM_DEFINE_ONLY : 0) | (arguments->keep_going ? TANDEM_KEEP_GOING : 0);
  gboolean prompts = !arguments->file && !arguments->emits &&
                     (arguments->cells->len == 0 || arguments->then_prompts);
  gboolean is_restart = recovery_is_restart();
  if (prompts)
    recovery_begin(session);
  if (arguments->file &&
      !session_note(session, tandem_evaluate_file(session->interpreter, arguments->file, flags)) &&
      !arguments->keep_going)
    return;
  if (!(prompts && is_restart) && !run_cells(session, arguments, flags))
    return;
  if (arguments->emits)
    emit(session, arguments);
  if (prompts)
    session_prompt(session);
  session->journal = -1;
  if (prompts && !session->has_exited)
    session_note(session, tandem_run_main(session->interpreter));
}

int main(G_GNUC_UNUSED int count, char **words) {
  g_auto(Arguments) arguments = {0};
  g_autoptr(GError) error = NULL;
  if (!arguments_parse(&arguments, words, &error)) {
    fprintf(stderr, "tandem: error: %s; --help lists the options\n", error->message);
    return EXIT_USAGE;
  }
  if (arguments.answer)
    return puts(arguments.answer) < 0;
  if (arguments.installs_kernel)
    return serve_install_kernel(arguments.prefix, words);
  if (arguments.connection_file && !arguments.is_runner)
    return serve_start_kernel(arguments.connection_file, words);

  // Off the heap, so that a restart can still read it when the heap has been overwritten.
  Unread *unread =
      mmap(NULL, sizeof *unread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (unread == MAP_FAILED) {
    fprintf(stderr, "tandem: error: out of memory: the process is allowed too little to start\n");
    return EXIT_USAGE;
  }
  Session session = {.command = words, .unread = unread, .journal = -1};
  TandemOptions options = {
      // Code for a named architecture can be made whatever GPU is here.
      .device = arguments.emits && arguments.arch ? "cpu" : arguments.device,
      .arch = arguments.arch,
      .cuda_path = arguments.cuda_path,
      .compiler_arguments = (const char *const *)arguments.compiler_arguments->pdata,
      .library_paths = (const char *const *)arguments.library_paths->pdata,
      .libraries = (const char *const *)arguments.libraries->pdata,
      .program_arguments = (const char *const *)arguments.program_arguments->pdata,
      .plugins = (const char *const *)arguments.plugins,
      .cpu_devices = (unsigned)arguments.cpu_devices,
      .check = arguments.checks,
      .perf = arguments.perf,
      .catch_signals = true,
      .on_fatal = recovery_give_up,
      .data = &session,
  };
  output_prepare(&options);
  if (arguments.is_runner)
    serve_prepare(&options);
  recovery_watch(&session);
  g_autofree char *problem = NULL;
  if (!(session.interpreter = tandem_create(&options, &problem))) {
    fprintf(stderr, "tandem: error: %s\n", problem);
    return EXIT_USAGE;
  }
  tandem_allow_reset(session.interpreter);
  if (arguments.is_runner)
    serve_requests(session.interpreter);
  else
    run(&session, &arguments);
  session.progress.has_failed |= !tandem_destroy(session.interpreter);
  session.progress.has_failed |= !output_is_whole();
  Progress *progress = &session.progress;
  return progress->main_status || session.has_exited ? progress->main_status : progress->has_failed;
}
