#include "apps/tandem/jupyter_runner.h"

#include "apps/common/channel.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

// Set by a SIGINT that arrives before the interpreter has installed its own handler for a cell.
static volatile sig_atomic_t is_interrupted;

static void send_event(ChannelKind kind, GVariant *body) {
  static GMutex lock;
  fflush(stdout);
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (frame_send(CHANNEL_EVENTS, kind, body, -1)) {
    G_GNUC_UNUSED g_autoptr(GVariant) acknowledgement = frame_receive(CHANNEL_EVENTS, NULL, NULL);
  }
}

static void send_message(TandemMessage kind, const char *text, G_GNUC_UNUSED void *data) {
  send_event(EVENT_MESSAGE, g_variant_new(EVENT_MESSAGE_TYPE, kind, text));
}

static const char *or_empty(const char *text) { return text ? text : ""; }

static void send_display(const TandemDisplay *display, G_GNUC_UNUSED void *data) {
  g_autofree char *png = g_base64_encode(display->png, display->png ? display->png_size : 0);
  send_event(EVENT_DISPLAY,
             g_variant_new(EVENT_DISPLAY_TYPE, display->text, or_empty(display->html),
                           or_empty(display->svg), png, or_empty(display->id), display->is_update));
}

static void note_interrupt(G_GNUC_UNUSED int signal) { is_interrupted = TRUE; }

void jupyter_runner_prepare(TandemOptions *options) {
  // When the server ends for any reason, its end of the pipe closes. Linux then sends SIGKILL to
  // this process group, which includes the programs that cells have started.
  setsid();
  fcntl(CHANNEL_SERVER_ALIVE, F_SETOWN, -getpid());
  fcntl(CHANNEL_SERVER_ALIVE, F_SETSIG, SIGKILL);
  fcntl(CHANNEL_SERVER_ALIVE, F_SETFL, O_ASYNC);
  for (int descriptor = CHANNEL_REQUESTS; descriptor <= CHANNEL_SERVER_ALIVE; descriptor++)
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
            NULL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  // Buffer as a terminal would: output appears at the end of each line, and reading stdin flushes a
  // prompt that has no newline.
  setvbuf(stdout, NULL, _IOLBF, 0);
  setvbuf(stdin, NULL, _IOLBF, 0);
  options->color = !*or_empty(g_getenv("NO_COLOR"));
  options->on_message = send_message;
  options->on_display = send_display;
  options->on_wait = NULL;
}

static GVariant *evaluate(TandemInterpreter *interpreter, GVariant *request) {
  g_autofree char *code = NULL, *name = NULL;
  guint flags = 0;
  g_variant_get(request, REQUEST_CELL, &code, &name, &flags);
  // Discard any input that an earlier cell left unread.
  __fpurge(stdin);
  clearerr(stdin);
  if (is_interrupted) {
    send_message(TANDEM_MESSAGE_DIAGNOSTIC, "error: interrupted\n", NULL);
    return g_variant_new(ANSWER_RESULT, TANDEM_FAILED, FALSE, 0);
  }
  const TandemResult *result = tandem_evaluate_at(interpreter, code, name, 1, flags);
  return g_variant_new(ANSWER_RESULT, result->status, result->changed_definitions,
                       result->has_exit_status ? result->exit_status : 0);
}

static GVariant *complete(TandemInterpreter *interpreter, const char *code, gsize cursor) {
  const TandemCompletion *completion = tandem_complete(interpreter, code, cursor);
  g_autoptr(GString) all = g_string_new(NULL);
  for (gsize i = 0; i < completion->count; i++) {
    const TandemCandidate *each = &completion->candidates[i];
    const char *fields[] = {each->text, each->kind, each->detail};
    for (gsize field = 0; field < G_N_ELEMENTS(fields); field++)
      g_string_append_len(all, fields[field], (gssize)strlen(fields[field]) + 1);
  }
  return g_variant_new(ANSWER_CANDIDATES, completion->start, completion->end,
                       g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, all->str, all->len, 1));
}

static GVariant *classify(const char *code) {
  TandemInput *input = tandem_input_new();
  TandemInputState state = TANDEM_INPUT_EMPTY;
  for (gsize size = 0; *code; code += size) {
    size = strcspn(code, "\n");
    size += code[size] == '\n';
    state = tandem_input_add(input, code, size);
  }
  tandem_input_free(input);
  return g_variant_new_uint32(state);
}

static GVariant *answer(TandemInterpreter *interpreter, ChannelKind kind, GVariant *request) {
  if (kind == REQUEST_EVALUATE)
    return evaluate(interpreter, request);
  if (kind == REQUEST_CLASSIFY)
    return classify(g_variant_get_bytestring(request));
  g_autofree char *code = NULL;
  guint64 cursor = 0;
  g_variant_get(request, REQUEST_CURSOR, &code, &cursor);
  return kind == REQUEST_COMPLETE
             ? complete(interpreter, code, cursor)
             : g_variant_new_bytestring(or_empty(tandem_inspect(interpreter, code, cursor)));
}

void jupyter_runner_serve(TandemInterpreter *interpreter) {
  send_event(EVENT_DONE, g_variant_new_bytestring(tandem_device_name(interpreter)));
  for (;;) {
    guint kind = REQUEST_EVALUATE;
    g_autoptr(GVariant) request = frame_receive(CHANNEL_REQUESTS, &kind, NULL);
    if (!request)
      return;
    send_event(EVENT_DONE, answer(interpreter, kind, request));
    is_interrupted = FALSE;
  }
}
