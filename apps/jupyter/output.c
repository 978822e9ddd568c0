// Publishes the text, values and displays of cells to the clients. Text is buffered briefly, so
// that many small writes become one message. Once a cell has printed more than a limit, only its
// newest lines are sent, at intervals. Jupyter would otherwise cut the output off without showing
// its end, and a browser cannot cope with that much text.
#include "apps/jupyter/server.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
  BATCH_MICROSECONDS = 50000,
  UNABRIDGED_BYTES = 2 << 20, // The limit for each stream in each cell.
  STDERR_TAIL_BYTES = 16 << 10,
  SAMPLE_BYTES = 2 << 10,
  SAMPLE_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

void output_publish(Server *self, const char *type, json_t *content) {
  if (self->output.is_muted)
    json_decref(content);
  else
    wire_send(self->wire, WIRE_IOPUB, self->output.parent, type, content);
}

// Returns the length of the text without any incomplete UTF-8 character at its end, whose remaining
// bytes may still arrive.
static gsize whole_length(const GString *text) {
  for (gsize back = 1; back <= MIN(text->len, 3); back++) {
    const char *start = text->str + text->len - back;
    if ((*start & 0xc0) != 0x80)
      return (gsize)g_utf8_skip[(guchar)*start] > back ? text->len - back : text->len;
  }
  return text->len;
}

static void send_text(Server *self, int number, gsize size) {
  Stream *stream = &self->output.streams[number];
  stream->due = 0;
  // Text that was printed during start-up is held until there is a cell to attach it to.
  if (size == 0 || !self->output.parent)
    return;
  if (stream->left_out) {
    g_autofree char *note = g_strdup_printf("\n[%zu bytes of output left out]\n", stream->left_out);
    g_string_prepend(stream->text, note);
    size += strlen(note);
  }
  output_publish(self, "stream",
                 json_pack("{ss so}", "name", number == OUT ? "stdout" : "stderr", "text",
                           wire_text(stream->text->str, (gssize)size)));
  g_string_erase(stream->text, 0, (gssize)size);
  stream->sent += size;
  stream->left_out = 0;
}

// Sends the text of both streams, starting with the stream that was written to first.
static void send_both(Server *self, gboolean is_last) {
  const Stream *streams = self->output.streams;
  int first = streams[ERR].due < streams[OUT].due ? ERR : OUT;
  for (int i = 0; i < STREAMS; i++) {
    const GString *text = streams[first ^ i].text;
    send_text(self, first ^ i, is_last ? text->len : whole_length(text));
  }
}

void output_flush(Server *self) {
  for (int stream = 0; stream < STREAMS; stream++)
    output_read(self, stream);
  send_both(self, TRUE);
}

void output_tick(Server *self, gint64 now) {
  for (int stream = 0; stream < STREAMS; stream++)
    if (self->output.streams[stream].due && now >= self->output.streams[stream].due)
      send_both(self, FALSE);
}

static void keep_newest_lines(Stream *stream) {
  GString *text = stream->text;
  if (text->len <= SAMPLE_BYTES)
    return;
  const char *start = text->str + text->len - SAMPLE_BYTES;
  const char *line_end = memchr(start, '\n', SAMPLE_BYTES / 2);
  gssize dropped = (line_end ? line_end + 1 : g_utf8_find_next_char(start, NULL)) - text->str;
  g_string_erase(text, 0, dropped);
  stream->left_out += dropped;
}

void output_add(Server *self, int number, const char *bytes, gsize size) {
  Stream *stream = &self->output.streams[number];
  if (stream->sent < UNABRIDGED_BYTES &&
      stream->sent + stream->text->len + size > UNABRIDGED_BYTES) {
    gsize remaining = UNABRIDGED_BYTES - MIN(stream->sent + stream->text->len, UNABRIDGED_BYTES);
    g_string_append_len(stream->text, bytes, (gssize)remaining);
    send_text(self, number, whole_length(stream->text));
    stream->sent = UNABRIDGED_BYTES;
    bytes += remaining;
    size -= remaining;
  }
  g_string_append_len(stream->text, bytes, (gssize)size);
  gboolean is_abridged = stream->sent >= UNABRIDGED_BYTES;
  if (is_abridged)
    keep_newest_lines(stream);
  if (!stream->due)
    stream->due = g_get_monotonic_time() + (is_abridged ? SAMPLE_MICROSECONDS : BATCH_MICROSECONDS);
}

void output_read(Server *self, int number) {
  int *pipe = &self->output.streams[number].pipe;
  if (*pipe < 0)
    return;
  // A buffer of the pipe's capacity lets one read empty the pipe.
  gsize capacity = MAX(fcntl(*pipe, F_GETPIPE_SZ), 1 << 16);
  g_autofree char *bytes = g_malloc(capacity);
  gssize size = read(*pipe, bytes, capacity);
  if (size > 0)
    output_add(self, number, bytes, size);
  if (size > 0 && number == ERR) {
    GString *last = g_string_append_len(self->output.stderr_tail, bytes, size);
    g_string_erase(last, 0, (gssize)(last->len - MIN(last->len, STDERR_TAIL_BYTES)));
  }
  if (size == 0) {
    close(*pipe);
    *pipe = -1;
  }
}

void output_begin(Server *self, Message *request) {
  Output *output = &self->output;
  output_flush(self);
  g_clear_pointer(&output->parent, message_unref);
  output->parent = message_ref(request);
  output->streams[OUT].sent = output->streams[ERR].sent = output->events = 0;
}

static char *without_color(const char *text) {
  g_autoptr(GRegex) code = g_regex_new("\033\\[[0-9;]*m", G_REGEX_RAW, 0, NULL);
  return g_regex_replace_literal(code, text, -1, 0, "", 0, NULL);
}

// Returns the message of the first error, or NULL. Quoted source lines are indented, so the pattern
// does not match them.
static char *first_error(const char *diagnostics) {
  g_autofree char *plain = without_color(diagnostics);
  g_autoptr(GRegex) line =
      g_regex_new("^(?:\\S(?:(?!warning: |note: ).)*?: )?(?:fatal )?error: (.*)",
                  G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  return g_regex_match(line, plain, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void publish_value(Server *self, char *text) {
  g_free(self->output.value);
  self->output.value = g_strdup(g_strchomp(text));
  output_flush(self);
  self->output.events++;
  output_publish(self, "execute_result",
                 json_pack("{sI s{so} s{}}", "execution_count", (json_int_t)self->count, "data",
                           "text/plain", wire_text(text, -1), "metadata"));
}

void output_message(Server *self, GVariant *event) {
  guint kind = 0;
  g_autofree char *text = NULL;
  g_variant_get(event, EVENT_MESSAGE_TYPE, &kind, &text);
  if (self->runner.is_replaying)
    return;
  if (kind == TANDEM_MESSAGE_VALUE) {
    publish_value(self, text);
    return;
  }
  g_autofree char *error = kind == TANDEM_MESSAGE_DIAGNOSTIC ? first_error(text) : NULL;
  GString *errors = self->output.errors;
  if (kind == TANDEM_MESSAGE_DIAGNOSTIC && (error || errors->len) && errors->len < UNABRIDGED_BYTES)
    g_string_append(errors, text);
  else
    output_add(self, kind == TANDEM_MESSAGE_OUTPUT ? OUT : ERR, text, strlen(text));
}

void output_display(Server *self, GVariant *event) {
  g_autofree char *text = NULL, *html = NULL, *svg = NULL, *png = NULL, *id = NULL;
  gboolean is_update = FALSE;
  g_variant_get(event, EVENT_DISPLAY_TYPE, &text, &html, &svg, &png, &id, &is_update);
  json_t *data = json_pack("{so}", "text/plain", wire_text(g_strchomp(text), -1));
  const char *forms[][2] = {{"text/html", html}, {"image/svg+xml", svg}, {"image/png", png}};
  for (gsize i = 0; i < G_N_ELEMENTS(forms); i++)
    if (*forms[i][1])
      json_object_set_new(data, forms[i][0], wire_text(forms[i][1], -1));
  // The id includes the process id, because a later runner of the same notebook reuses the same
  // ids.
  json_t *transient =
      *id ? json_pack("{so}", "display_id", json_sprintf("%d-%s", self->runner.process, id))
          : json_object();
  output_flush(self);
  self->output.events++;
  output_publish(self, is_update && *id ? "update_display_data" : "display_data",
                 json_pack("{so s{} so}", "data", data, "metadata", "transient", transient));
}

json_t *output_take_failure(Server *self) {
  g_autofree char *text = g_strchomp(g_utf8_make_valid(self->output.errors->str, -1));
  g_string_truncate(self->output.errors, 0);
  g_autofree char *error = first_error(text);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  json_t *traceback = json_array();
  for (char **line = lines; *line; line++)
    json_array_append_new(traceback, json_string(*line));
  return request_failure(self->is_interrupted ? "Interrupted" : "Error",
                         error ? error : "the cell failed", traceback);
}
