// Handles execute_request: evaluates a cell in the runner, and builds the reply for each way in
// which the cell can end.
#include "apps/jupyter/server.h"

// "Run all" sends many requests, and the first cell may fail before the last request has arrived.
// After a failure, the server waits this long for each further request.
enum { LATE_REQUEST_MICROSECONDS = 30000, MAX_QUEUED_AFTER_FAILURE = 100000 };

// Of a TandemResult, the runner sends only these three fields.
static TandemResult decode_result(GVariant *answer) {
  guint status = 0;
  gboolean changed_definitions = FALSE;
  int exit_status = 0;
  g_variant_get(answer, ANSWER_RESULT, &status, &changed_definitions, &exit_status);
  return (TandemResult){
      .status = status, .changed_definitions = changed_definitions, .exit_status = exit_status};
}

static TandemResult evaluate(Server *self, const char *code, const char *name) {
  g_clear_pointer(&self->output.value, g_free);
  gboolean was_running = self->runner.process != 0;
  g_autoptr(GVariant) answer =
      runner_ask(self, REQUEST_EVALUATE, g_variant_new(REQUEST_CELL, code, name, 0));
  TandemResult result = answer ? decode_result(answer) : (TandemResult){.status = TANDEM_FATAL};
  gboolean ended_runner = was_running && !self->runner.process;
  if ((answer || ended_runner) && journal_needs(code, answer ? &result : NULL))
    runner_add_to_journal(self, code, name);
  if (result.exit_status != 0)
    g_string_append_printf(self->output.errors,
                           result.status == TANDEM_EXITED ? "error: exit(%d) ended the cell\n"
                                                          : "error: main returned %d\n",
                           result.exit_status);
  return result;
}

static gboolean has_failed(TandemResult result) {
  return result.status == TANDEM_FAILED || result.status == TANDEM_FATAL || result.exit_status != 0;
}

static void add_restart_note(Server *self) {
  if (self->runner.has_lost_state)
    g_string_append(self->output.errors, "note: " JOURNAL_REPLAYED_NOTE);
  self->runner.has_lost_state = FALSE;
}

// Publishes errors that did not make a cell fail, such as the end of a runner between cells, as
// ordinary text on stderr.
static void print_errors(Server *self) {
  add_restart_note(self);
  if (self->output.errors->len > 0)
    output_add(self, ERR, self->output.errors->str, self->output.errors->len);
  g_string_truncate(self->output.errors, 0);
  output_flush(self);
}

static json_t *evaluate_expression(Server *self, const char *code) {
  TandemResult result = evaluate(self, code, "<expression>");
  json_t *outcome =
      has_failed(result)
          ? output_take_failure(self)
          : json_pack("{ss s{so} s{}}", "status", "ok", "data", "text/plain",
                      wire_text(self->output.value ? self->output.value : "", -1), "metadata");
  if (result.changed_definitions) // The user's next %undo must not count this cell.
    evaluate(self, "%undo", "<expression>");
  g_string_truncate(self->output.errors, 0);
  return outcome;
}

static json_t *evaluate_expressions(Server *self, const Message *request) {
  json_t *outcomes = json_object(), *code = NULL;
  const char *key = NULL;
  self->output.is_muted = TRUE;
  json_object_foreach(json_object_get(request->content, "user_expressions"), key, code) {
    if (json_is_string(code))
      json_object_set_new(outcomes, key, evaluate_expression(self, json_string_value(code)));
  }
  output_flush(self);
  return outcomes;
}

// Runs the request's cell. Returns the payload of the reply, or NULL if the cell failed.
static json_t *run(Server *self, Message *request, gboolean is_counted) {
  const char *code = message_text(request, "code");
  if (strlen(code) != json_string_length(json_object_get(request->content, "code"))) {
    g_string_append(self->output.errors, "error: the cell has a NUL character\n");
    return NULL;
  }
  if (!runner_prepare(self))
    return NULL;
  g_autofree char *name = is_counted ? g_strdup_printf("<cell %u>", self->count)
                                     : g_strdup_printf("<input %u>", ++self->uncounted);
  if (message_flag(request, "allow_stdin", TRUE))
    input_begin(self, request);
  TandemResult result = evaluate(self, code, name);
  input_end(self);
  if (has_failed(result))
    return NULL;
  return result.status == TANDEM_QUIT
             ? json_pack("[{ss sb}]", "source", "ask_exit", "keepkernel", FALSE)
             : json_array();
}

// Collects the requests that were sent before the client knew of the failure, whose cells are to be
// aborted. This must precede the reply, because a cell sent after the client has read it should
// run.
static void queue_waiting_requests(Server *self) {
  gint64 deadline = g_get_monotonic_time() + LATE_REQUEST_MICROSECONDS;
  while (!self->is_ending && self->queued_after_failure.length < MAX_QUEUED_AFTER_FAILURE) {
    Message *waiting =
        server_wait(self, deadline, TRUE) ? wire_receive(self->wire, WIRE_SHELL) : NULL;
    if (waiting)
      g_queue_push_tail(&self->queued_after_failure, waiting);
    else if (g_get_monotonic_time() >= deadline)
      return;
    if (waiting && g_str_equal(waiting->type, "execute_request"))
      deadline = g_get_monotonic_time() + LATE_REQUEST_MICROSECONDS;
  }
}

static json_t *report_failure(Server *self) {
  output_flush(self);
  add_restart_note(self);
  json_t *reply = output_take_failure(self), *error = json_copy(reply);
  json_object_del(error, "status");
  output_publish(self, "error", error);
  return reply;
}

json_t *execute_request(Server *self, Message *request) {
  gboolean is_silent = message_flag(request, "silent", FALSE);
  gboolean is_counted = !is_silent && message_flag(request, "store_history", TRUE);
  self->count += is_counted;
  if (is_silent) {
    output_flush(self);
  } else {
    output_begin(self, request);
    output_publish(self, "execute_input",
                   json_pack("{ss sI}", "code", message_text(request, "code"), "execution_count",
                             (json_int_t)self->count));
  }
  if (self->runner.has_lost_state)
    print_errors(self);
  g_string_truncate(self->output.errors, 0);
  g_clear_pointer(&self->output.value, g_free);

  self->output.is_muted = is_silent;
  json_t *payload = run(self, request, is_counted), *reply = NULL;
  if (is_counted)
    history_add(self->history, message_text(request, "code"), self->output.value);
  if (payload) {
    print_errors(self);
    reply = json_pack("{ss so so}", "status", "ok", "payload", payload, "user_expressions",
                      evaluate_expressions(self, request));
  } else {
    reply = report_failure(self);
  }
  self->output.is_muted = FALSE;
  if (!payload && !is_silent && message_flag(request, "stop_on_error", TRUE))
    queue_waiting_requests(self);
  json_object_set_new(reply, "execution_count", json_integer(self->count));
  return reply;
}
