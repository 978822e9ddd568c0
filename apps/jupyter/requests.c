// Dispatches the requests of the shell and control sockets, and handles the simpler ones. A busy
// status is published before each request is handled, and an idle status afterwards.
#include "apps/jupyter/server.h"

// Only this many candidates are sent with a kind and a signature. Encoding those for thousands of
// candidates would take longer than finding the candidates.
enum { DETAILED_CANDIDATES = 100 };

json_t *request_failure(const char *name, const char *value, json_t *traceback) {
  return json_pack("{ss ss so so}", "status", "error", "ename", name, "evalue",
                   wire_text(value, -1), "traceback",
                   traceback ? traceback : json_pack("[o]", wire_text(value, -1)));
}

static json_t *no_runner(void) {
  return request_failure("Error", "the interpreter is not running; run a cell to see why", NULL);
}

static json_t *kernel_info(Server *self, G_GNUC_UNUSED Message *request) {
  const char *device = self->runner.device;
  g_autofree char *banner =
      g_strdup_printf("Tandem %s%s%s. %%help lists the commands.", TANDEM_VERSION,
                      device ? " on " : "", device ? device : "");
  json_t *language = json_pack("{ss ss ss ss ss ss}", "name", "c++", "version", "17", "mimetype",
                               "text/x-c++src", "file_extension", ".cu", "pygments_lexer", "cuda",
                               "codemirror_mode", "text/x-c++src");
  return json_pack("{ss ss ss ss so so sb s[]}", "status", "ok", "protocol_version",
                   PROTOCOL_VERSION, "implementation", "tandem", "implementation_version",
                   TANDEM_VERSION, "language_info", language, "banner", wire_text(banner, -1),
                   "debugger", FALSE, "help_links");
}

// Returns the cursor as a byte offset. Jupyter's protocol gives it in characters.
static gsize cursor_of(const Message *request) {
  const char *code = message_text(request, "code");
  glong length = g_utf8_strlen(code, -1);
  gint64 cursor = message_number(request, "cursor_pos", length);
  return g_utf8_offset_to_pointer(code, CLAMP(cursor, 0, length)) - code;
}

static const char *next_field(const char *fields, gsize *used) {
  const char *field = fields + *used;
  *used += strlen(field) + 1;
  return field;
}

static json_t *complete(Server *self, Message *request) {
  const char *code = message_text(request, "code");
  g_autoptr(GVariant) answer =
      runner_ask(self, REQUEST_COMPLETE, g_variant_new(REQUEST_CURSOR, code, cursor_of(request)));
  if (!answer)
    return no_runner();
  guint64 start_byte = 0, end_byte = 0;
  g_autoptr(GVariant) candidates = NULL;
  g_variant_get(answer, ANSWER_CANDIDATES, &start_byte, &end_byte, &candidates);
  json_int_t start = g_utf8_strlen(code, (gssize)start_byte);
  json_int_t end = g_utf8_strlen(code, (gssize)end_byte);
  json_t *matches = json_array(), *details = json_array();
  const char *at = g_variant_get_data(candidates);
  for (gsize used = 0; used < g_variant_get_size(candidates);) {
    const char *text = next_field(at, &used), *kind = next_field(at, &used);
    const char *detail = next_field(at, &used);
    json_array_append_new(matches, wire_text(text, -1));
    if (json_array_size(details) < DETAILED_CANDIDATES)
      json_array_append_new(details,
                            json_pack("{sI sI so so so}", "start", start, "end", end, "text",
                                      wire_text(text, -1), "type", wire_text(kind, -1), "signature",
                                      wire_text(detail, -1)));
  }
  return json_pack("{ss so sI sI s{so}}", "status", "ok", "matches", matches, "cursor_start", start,
                   "cursor_end", end, "metadata", "_jupyter_types_experimental", details);
}

static json_t *inspect(Server *self, Message *request) {
  const char *code = message_text(request, "code");
  g_autoptr(GVariant) answer =
      runner_ask(self, REQUEST_INSPECT, g_variant_new(REQUEST_CURSOR, code, cursor_of(request)));
  if (!answer)
    return no_runner();
  const char *text = g_variant_get_bytestring(answer);
  return json_pack("{ss sb s{so*} s{}}", "status", "ok", "found", *text != '\0', "data",
                   "text/plain", *text ? wire_text(text, -1) : NULL, "metadata");
}

static json_t *is_complete(Server *self, Message *request) {
  const char *code = message_text(request, "code");
  g_autoptr(GVariant) answer = runner_ask(self, REQUEST_CLASSIFY, g_variant_new_bytestring(code));
  if (!answer)
    return json_pack("{ss}", "status", "unknown");
  const char *last_break = strrchr(code, '\n'), *last_line = last_break ? last_break + 1 : code;
  gsize indent = strspn(last_line, " \t");
  // As at the prompt, a blank last line means that no `else` or other continuation will follow.
  TandemInputState state = g_variant_get_uint32(answer);
  gboolean may_go_on = state == TANDEM_INPUT_UNFINISHED || state == TANDEM_INPUT_AWAITING;
  if (state != TANDEM_INPUT_OPEN && !(may_go_on && last_line[indent]))
    return json_pack("{ss}", "status", state == TANDEM_INPUT_UNFINISHED ? "invalid" : "complete");
  return json_pack(
      "{ss so}", "status", "incomplete", "indent",
      json_sprintf("%.*s%s", (int)indent, last_line, g_str_has_suffix(code, "{") ? "  " : ""));
}

static json_t *comm_info(G_GNUC_UNUSED Server *self, G_GNUC_UNUSED Message *request) {
  return json_pack("{ss s{}}", "status", "ok", "comms");
}

// The kernel has no comm targets, so it tells the client that the comm is closed.
static json_t *comm_open(Server *self, Message *request) {
  wire_send(self->wire, WIRE_IOPUB, request, "comm_close",
            json_pack("{ss s{}}", "comm_id", message_text(request, "comm_id"), "data"));
  return NULL;
}

static json_t *interrupt(Server *self, G_GNUC_UNUSED Message *request) {
  server_interrupt(self);
  return json_pack("{ss}", "status", "ok");
}

// server_run sends the reply, because the reply means that the shutdown is complete.
static json_t *shut_down(Server *self, Message *request) {
  self->is_ending = TRUE;
  if (!self->shutdown)
    self->shutdown = message_ref(request);
  return NULL;
}

static const struct {
  const char *type;
  json_t *(*answer)(Server *self, Message *request); // Returns NULL to send no reply.
  // Such a request must use the shell socket, whose requests are handled one at a time.
  gboolean needs_runner;
} handlers[] = {
    {"execute_request", execute_request, TRUE}, {"complete_request", complete, TRUE},
    {"inspect_request", inspect, TRUE},         {"is_complete_request", is_complete, TRUE},
    {"history_request", history_request},       {"kernel_info_request", kernel_info},
    {"comm_info_request", comm_info},           {"comm_open", comm_open},
    {"interrupt_request", interrupt},           {"shutdown_request", shut_down},
};

static json_t *answer(Server *self, Message *request, gboolean follows_failure) {
  for (gsize i = 0; i < G_N_ELEMENTS(handlers); i++) {
    if (!g_str_equal(request->type, handlers[i].type))
      continue;
    if (!handlers[i].needs_runner)
      return handlers[i].answer(self, request);
    if (follows_failure && handlers[i].answer == execute_request)
      return json_pack("{ss}", "status", "aborted");
    json_t *refusal =
        request->port != WIRE_SHELL
            ? request_failure("Error", "this request belongs on the shell socket", NULL)
        : !json_is_string(json_object_get(request->content, "code"))
            ? request_failure("Error", "the request has no code, or none that is Unicode", NULL)
            : NULL;
    if (refusal && handlers[i].answer == execute_request)
      json_object_set_new(refusal, "execution_count", json_integer(self->count));
    return refusal ? refusal : handlers[i].answer(self, request);
  }
  return NULL;
}

void request_handle(Server *self, Message *request, gboolean follows_failure) {
  wire_status(self->wire, request, "busy");
  json_t *reply = answer(self, request, follows_failure);
  if (reply)
    wire_reply(self->wire, request, reply);
  if (request != self->shutdown)
    wire_status(self->wire, request, "idle");
}
