// The server's event loop, which polls the sockets, the runner and the signals, and its shutdown.
#include "apps/jupyter/server.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <zmq.h>

// How often to check that the Jupyter process is still running.
enum { PARENT_CHECK_MICROSECONDS = G_USEC_PER_SEC / 2 };

void server_interrupt(Server *self) {
  self->is_interrupted = TRUE;
  // Signal the whole process group, as a terminal does, because the cell may be waiting for a
  // program that it started.
  if (self->runner.device && self->runner.is_busy && !self->runner.is_replaying)
    killpg(self->runner.process, SIGINT);
}

static void take_signals(Server *self) {
  for (struct signalfd_siginfo taken; read(self->signals, &taken, sizeof taken) > 0;) {
    if (taken.ssi_signo == SIGCHLD)
      runner_reap(self);
    else if (taken.ssi_signo == SIGINT)
      server_interrupt(self);
    else if (taken.ssi_signo != SIGPIPE && taken.ssi_signo != SIGXFSZ)
      self->is_ending = TRUE;
  }
}

static gboolean is_orphaned(const Server *self) {
  return self->launcher > 0 &&
         (getppid() != self->parent || (kill(self->launcher, 0) != 0 && errno == ESRCH));
}

static long milliseconds_to_wait(const Server *self, gint64 deadline) {
  gint64 now = g_get_monotonic_time();
  const gint64 times[] = {now + PARENT_CHECK_MICROSECONDS, self->runner.acknowledge_due,
                          self->input.due, self->output.streams[OUT].due,
                          self->output.streams[ERR].due};
  for (gsize i = 0; i < G_N_ELEMENTS(times); i++)
    if (times[i])
      deadline = MIN(deadline, times[i]);
  return MAX(deadline - now + 999, 0) / 1000;
}

static void take_control(Server *self) {
  g_autoptr(Message) request = wire_receive(self->wire, WIRE_CONTROL);
  if (request)
    request_handle(self, request, FALSE);
}

gboolean server_wait(Server *self, gint64 deadline, gboolean wants_shell) {
  enum { PIPES = WIRE_IOPUB, EVENTS = PIPES + STREAMS, SIGNALS, STDIN_PIPE, ITEMS };
  zmq_pollitem_t items[ITEMS] = {
      [PIPES + OUT] = {.fd = self->output.streams[OUT].pipe, .events = ZMQ_POLLIN},
      [PIPES + ERR] = {.fd = self->output.streams[ERR].pipe, .events = ZMQ_POLLIN},
      [EVENTS] = {.fd = self->runner.events, .events = ZMQ_POLLIN},
      [SIGNALS] = {.fd = self->signals, .events = ZMQ_POLLIN},
      [STDIN_PIPE] = {.fd = self->input.unsent->len ? self->input.writer : -1,
                      .events = ZMQ_POLLOUT}};
  for (WirePort port = 0; port < WIRE_IOPUB; port++)
    items[port] = (zmq_pollitem_t){.socket = wire_socket(self->wire, port),
                                   .fd = -1,
                                   .events = port != WIRE_SHELL || wants_shell ? ZMQ_POLLIN : 0};
  zmq_poll(items, ITEMS, milliseconds_to_wait(self, deadline));

  for (int stream = 0; stream < STREAMS; stream++)
    if (items[PIPES + stream].revents)
      output_read(self, stream);
  if (items[EVENTS].revents)
    runner_take_event(self);
  if (items[SIGNALS].revents)
    take_signals(self);
  if (items[WIRE_HEARTBEAT].revents)
    wire_echo_heartbeat(self->wire);
  if (items[WIRE_STDIN].revents)
    input_take_reply(self);
  if (items[WIRE_CONTROL].revents)
    take_control(self);
  gint64 now = g_get_monotonic_time();
  runner_tick(self, now);
  output_tick(self, now);
  input_tick(self, now);
  self->is_ending |= is_orphaned(self);
  return items[WIRE_SHELL].revents != 0;
}

static void take_shell(Server *self) {
  g_autoptr(Message) request = g_queue_pop_head(&self->queued_after_failure);
  gboolean follows_failure = request != NULL;
  if (!request && server_wait(self, G_MAXINT64, TRUE) && !self->is_ending)
    request = wire_receive(self->wire, WIRE_SHELL);
  self->is_interrupted = FALSE;
  if (request)
    request_handle(self, request, follows_failure);
}

void server_run(Server *self) {
  wire_status(self->wire, NULL, "starting");
  // If the runner cannot start, write the reason to Jupyter's log. Each cell tries again, and
  // reports the same error to the user.
  if (!runner_prepare(self) && !self->is_ending && !self->is_interrupted)
    fputs(self->output.errors->str, stderr);
  while (!self->is_ending)
    take_shell(self);
  runner_stop(self);
  if (self->shutdown) {
    wire_reply(self->wire, self->shutdown,
               json_pack("{ss sb}", "status", "ok", "restart",
                         message_flag(self->shutdown, "restart", FALSE)));
    wire_status(self->wire, self->shutdown, "idle");
  }
  g_clear_pointer(&self->shutdown, message_unref);
  g_clear_pointer(&self->output.parent, message_unref);
  g_clear_pointer(&self->output.value, g_free);
  g_queue_clear_full(&self->queued_after_failure, (GDestroyNotify)message_unref);
}
