// Starts the runner process, exchanges messages with it, and stops it. A runner that ends for any
// reason is replaced, and the new runner compiles the cells of the journal without running them.
#include "apps/jupyter/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  // After this many events in one cell, each acknowledgement is delayed, so that a browser can keep
  // up.
  UNTHROTTLED_EVENTS = 200,
  EVENT_MICROSECONDS = 10000,
  // How long the runner has to run destructors. Jupyter ends the server after two and a half
  // seconds.
  SHUTDOWN_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

static void close_descriptor(int *descriptor) {
  if (*descriptor >= 0)
    close(*descriptor);
  *descriptor = -1;
}

static void close_all(Server *self) {
  int *descriptors[] = {&self->runner.requests,          &self->runner.events,
                        &self->runner.server_alive,      &self->input.reader,
                        &self->output.streams[OUT].pipe, &self->output.streams[ERR].pipe};
  for (gsize i = 0; i < G_N_ELEMENTS(descriptors); i++)
    close_descriptor(descriptors[i]);
}

// Makes a socket pair. Stores the server's end in *ours, and returns the runner's end.
static int open_socket(int *ours) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  // A runner that hangs in the middle of a message must not block the server for ever.
  const struct timeval timeout = {.tv_sec = 60};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  *ours = ends[0];
  return ends[1];
}

static int open_pipe(int *writer) {
  int ends[2] = {-1, -1};
  (void)!pipe2(ends, O_CLOEXEC);
  *writer = ends[1];
  return ends[0];
}

static void spawn(Server *self) {
  Runner *runner = &self->runner;
  Stream *streams = self->output.streams;
  int theirs[] = {open_socket(&runner->requests), open_socket(&runner->events),
                  open_pipe(&runner->server_alive)};
  const int places[] = {CHANNEL_REQUESTS, CHANNEL_EVENTS, CHANNEL_SERVER_ALIVE};
  int writer = -1;
  self->input.reader = open_pipe(&writer);
  close_descriptor(&writer);
  g_autoptr(GError) error = NULL;
  if (g_spawn_async_with_pipes_and_fds(
          NULL, (const char *const *)runner->command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
          self->input.reader, -1, -1, theirs, places, G_N_ELEMENTS(places), &runner->process, NULL,
          &streams[OUT].pipe, &streams[ERR].pipe, &error)) {
    for (int stream = 0; stream < STREAMS; stream++)
      fcntl(streams[stream].pipe, F_SETFL, O_NONBLOCK);
    runner->is_busy = TRUE;
    runner->replayed = 0;
    runner->last_replayed = -1;
    g_string_truncate(self->output.stderr_tail, 0);
  } else {
    g_string_append_printf(self->output.errors, "error: %s\n", error->message);
    close_all(self);
  }
  for (gsize i = 0; i < G_N_ELEMENTS(theirs); i++)
    close_descriptor(&theirs[i]);
}

// Adds the reason why the runner ended to the errors. If the runner printed a fatal error before it
// exited, that error is the reason.
static void explain_end(Server *self, int status) {
  GString *errors = self->output.errors, *unsent = self->output.streams[ERR].text;
  const char *reason = g_strrstr(self->output.stderr_tail->str, "tandem: error: ");
  if (reason && WIFEXITED(status)) {
    g_string_append(errors, reason + strlen("tandem: "));
    if (g_str_has_suffix(unsent->str, reason))
      g_string_truncate(unsent, unsent->len - strlen(reason));
  } else if (WIFEXITED(status)) {
    g_string_append_printf(errors, "error: the interpreter's process ended with status %d\n",
                           WEXITSTATUS(status));
  } else {
    g_string_append_printf(errors, "error: the interpreter's process was ended by a signal: %s%s\n",
                           g_strsignal(WTERMSIG(status)),
                           WTERMSIG(status) == SIGKILL ? ", as when memory runs out" : "");
  }
}

static void clean_up_process(Server *self) {
  Runner *runner = &self->runner;
  killpg(runner->process, SIGKILL);
  kill(runner->process, SIGKILL); // The runner may not have called setsid yet.
  int status = 0;
  waitpid(runner->process, &status, 0);
  for (int stream = 0; stream < STREAMS; stream++)
    output_read(self, stream);
  if (!self->is_ending)
    explain_end(self, status);
  runner->has_lost_state |= runner->device != NULL;
  output_flush(self);
  input_end(self);
  close_all(self);
  g_clear_pointer(&runner->device, g_free);
  runner->process = 0;
  runner->is_busy = runner->is_replaying = FALSE;
  runner->acknowledge_due = 0;
}

void runner_reap(Server *self) {
  // WNOWAIT leaves the runner a zombie until its process group has been killed, so that its id
  // cannot be reused before then.
  siginfo_t ended = {0};
  if (self->runner.process &&
      waitid(P_PID, self->runner.process, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid)
    clean_up_process(self);
}

void runner_tick(Server *self, gint64 now) {
  if (!self->runner.acknowledge_due || now < self->runner.acknowledge_due)
    return;
  self->runner.acknowledge_due = 0;
  frame_send(self->runner.events, EVENT_ACKNOWLEDGED, NULL, -1);
}

void runner_take_event(Server *self) {
  Runner *runner = &self->runner;
  guint kind = EVENT_DONE;
  g_autoptr(GVariant) event = frame_receive(runner->events, &kind, NULL);
  if (!event) {
    clean_up_process(self);
    return;
  }
  for (int stream = 0; stream < STREAMS; stream++)
    output_read(self, stream);
  runner->acknowledge_due = g_get_monotonic_time();
  if (kind == EVENT_DONE) {
    runner->is_busy = runner->is_replaying = FALSE;
    g_clear_pointer(&runner->answer, g_variant_unref);
    if (runner->device)
      runner->answer = g_steal_pointer(&event);
    else
      runner->device = g_variant_dup_bytestring(event, NULL);
    return;
  }
  (kind == EVENT_DISPLAY ? output_display : output_message)(self, event);
  if (self->output.events > UNTHROTTLED_EVENTS && !self->is_interrupted)
    runner->acknowledge_due += EVENT_MICROSECONDS;
}

static void send_request(Server *self, ChannelKind kind, GVariant *request) {
  g_clear_pointer(&self->runner.answer, g_variant_unref);
  g_string_truncate(self->output.stderr_tail, 0);
  self->runner.is_busy = TRUE;
  if (!frame_send(self->runner.requests, kind, request, -1))
    clean_up_process(self);
}

static void replay_next(Server *self) {
  Runner *runner = &self->runner;
  g_auto(JournalEntry) entry = {0};
  if (!journal_read(runner->journal, &runner->replayed, &entry))
    return;
  runner->last_replayed = entry.offset;
  runner->is_replaying = TRUE;
  send_request(self, REQUEST_EVALUATE,
               g_variant_new(REQUEST_CELL, entry.cell.code, entry.cell.name, TANDEM_DEFINE_ONLY));
}

static gboolean is_ready(const Runner *runner) {
  return runner->process && !runner->is_busy && runner->replayed == journal_end(runner->journal);
}

gboolean runner_prepare(Server *self) {
  Runner *runner = &self->runner;
  if (!runner->process)
    spawn(self);
  while (runner->process && !is_ready(runner) && !self->is_ending && !self->is_interrupted) {
    if (runner->is_busy)
      server_wait(self, G_MAXINT64, FALSE);
    else
      replay_next(self);
    // If only compiling a cell of the journal ends the runner, drop that cell and start again.
    // Otherwise no runner could ever start.
    if (!runner->process && runner->last_replayed >= 0) {
      journal_remove(runner->journal, runner->last_replayed);
      runner->last_replayed = -1;
      spawn(self);
    }
  }
  if (self->is_interrupted)
    g_string_append(self->output.errors, "error: interrupted\n");
  return is_ready(runner) && !self->is_interrupted;
}

GVariant *runner_ask(Server *self, ChannelKind kind, GVariant *request) {
  g_autoptr(GVariant) held = g_variant_ref_sink(request);
  if (!runner_prepare(self))
    return NULL;
  send_request(self, kind, held);
  while (self->runner.is_busy && !self->is_ending)
    server_wait(self, G_MAXINT64, FALSE);
  return g_steal_pointer(&self->runner.answer);
}

void runner_add_to_journal(Server *self, const char *code, const char *name) {
  Runner *runner = &self->runner;
  journal_append(runner->journal, &(JournalCell){.code = code, .name = name, .line = 1});
  runner->replayed = journal_end(runner->journal);
}

void runner_stop(Server *self) {
  Runner *runner = &self->runner;
  server_interrupt(self);
  close_descriptor(&runner->requests);
  gint64 deadline = g_get_monotonic_time() + SHUTDOWN_MICROSECONDS;
  while (runner->process && runner->device && g_get_monotonic_time() < deadline)
    server_wait(self, deadline, FALSE);
  if (runner->process)
    clean_up_process(self);
  g_clear_pointer(&runner->answer, g_variant_unref);
}
