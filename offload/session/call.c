// The frame around each call of the API that may run user code: its signal handlers, its messages
// and its result.
#include "offload/session/interpreter.h"

#include "offload/session/color.h"
#include "offload/session/tools.h"
#include <poll.h>
#include <sys/eventfd.h>

static void on_interrupt(void *data) {
  TandemInterpreter *self = data;
  eventfd_write(self->interrupt, 1);
  device_interrupt(self->device);
}

static gboolean is_user_code(const void *address, void *data) {
  guint64 offset = 0;
  return executor_object_at(((TandemInterpreter *)data)->executor, address, &offset) != NULL;
}

gboolean call_begin(TandemInterpreter *self) {
  if (self->is_busy)
    return call_fail(self, NULL, "a cell cannot call the interpreter that is running it");
  if (self->result.status == TANDEM_FATAL)
    return FALSE;
  self->is_busy = TRUE;
  self->thread = g_thread_self();
  self->outer_progress = progress_attach(self->progress);
  self->result = (TandemResult){TANDEM_OK};
  for (gsize kind = 0; kind < G_N_ELEMENTS(self->messages); kind++)
    g_string_truncate(self->messages[kind], 0);
  if (self->options->catch_signals)
    self->watch =
        signals_begin(&(SignalHooks){device_handle_fault, on_interrupt, is_user_code, self});
  if (self->device)
    device_ensure_context(self->device);
  if (self->runtime)
    runtime_notice_resets(self->runtime);
  plugins_catch_up(self);
  return TRUE;
}

gboolean call_take_interrupt(TandemInterpreter *self) {
  eventfd_t count = 0;
  if (!self->options->catch_signals || eventfd_read(self->interrupt, &count) != 0)
    return FALSE;
  if (self->watch)
    signals_calm(self->watch);
  self->result.was_interrupted = TRUE;
  return TRUE;
}

gboolean call_is_interrupted(const TandemInterpreter *self) {
  return self->watch && poll(&(struct pollfd){self->interrupt, POLLIN}, 1, 0) != 0;
}

// An interrupt that came when no user code was running has still stopped the device.
static void settle_interrupt(TandemInterpreter *self) {
  if (self->result.status != TANDEM_FATAL && call_take_interrupt(self))
    runtime_finish_cell(self->runtime, NULL);
}

const TandemResult *call_end(TandemInterpreter *self) {
  settle_interrupt(self);
  g_clear_pointer(&self->watch, signals_end);
  settle_interrupt(self); // One that came even later belongs to this call too, not to the next.
  progress_attach(self->outer_progress);
  self->is_busy = FALSE;
  return tandem_result(self);
}

const TandemResult *tandem_result(const TandemInterpreter *interpreter) {
  TandemResult *result = (TandemResult *)&interpreter->result;
  result->value = interpreter->messages[TANDEM_MESSAGE_VALUE]->str;
  result->output = interpreter->messages[TANDEM_MESSAGE_OUTPUT]->str;
  result->diagnostics = interpreter->messages[TANDEM_MESSAGE_DIAGNOSTIC]->str;
  return result;
}

void call_say(TandemInterpreter *self, TandemMessage kind, const char *format, ...) {
  GString *all = self->messages[kind];
  gsize start = all->len;
  va_list arguments;
  va_start(arguments, format);
  g_string_append_vprintf(all, format, arguments);
  va_end(arguments);
  if (kind == TANDEM_MESSAGE_DIAGNOSTIC && self->options->color)
    color_diagnostics(all, start);
  if (self->options->on_message && all->len > start)
    self->options->on_message(kind, all->str + start, self->options->data);
}

void call_display(TandemInterpreter *self, const TandemDisplay *display) {
  if (self->options->on_display)
    self->options->on_display(display, self->options->data);
  else if (!display->is_interim)
    call_say(self, TANDEM_MESSAGE_OUTPUT, "%s", display->text);
}

void call_set_status(TandemInterpreter *self, TandemStatus status) {
  self->result.status = MAX(self->result.status, status);
}

void call_give_up(TandemInterpreter *self, const char *cause) {
  if (self->options->on_fatal)
    self->options->on_fatal(cause, self->options->data);
  call_fail(self, NULL, "%s", cause);
  call_set_status(self, TANDEM_FATAL);
}

gboolean call_fail(TandemInterpreter *self, const char *place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  call_say(self, TANDEM_MESSAGE_DIAGNOSTIC, "%s%serror: %s\n", place ? place : "",
           place ? ": " : "", message);
  call_set_status(self, TANDEM_FAILED);
  return FALSE;
}
