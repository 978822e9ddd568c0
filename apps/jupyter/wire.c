#include "apps/jupyter/wire.h"

#include "base/util/error.h"

#include <errno.h>
#include <tandem/tandem.h>
#include <zmq.h>

#define DELIMITER "<IDS|MSG>"

// The frames after the delimiter. The signature covers the other four.
enum { SIGNATURE, HEADER, PARENT, METADATA, CONTENT, FRAMES };
// How long closing a socket waits for its queued messages to be sent.
enum { LINGER_MILLISECONDS = 1000 };

struct Wire {
  void *context, *sockets[WIRE_PORTS];
  GHmac *signer;    // NULL if the connection file's key is empty, which turns signing off.
  GHashTable *seen; // Every signature accepted so far, for detecting replayed messages.
  char *session;
  guint64 sent;
};

static void message_clear(Message *message) {
  g_ptr_array_unref(message->route);
  g_bytes_unref(message->header);
  g_free(message->type);
  json_decref(message->content);
}

Message *message_ref(Message *message) { return g_rc_box_acquire(message); }

void message_unref(Message *message) {
  g_rc_box_release_full(message, (GDestroyNotify)message_clear);
}

static const char *text_field(const json_t *object, const char *field, const char *fallback) {
  const char *text = json_string_value(json_object_get(object, field));
  return text ? text : fallback;
}

const char *message_text(const Message *message, const char *field) {
  return text_field(message->content, field, "");
}

gboolean message_flag(const Message *message, const char *field, gboolean fallback) {
  const json_t *value = json_object_get(message->content, field);
  return json_is_boolean(value) ? json_is_true(value) : fallback;
}

gint64 message_number(const Message *message, const char *field, gint64 fallback) {
  const json_t *value = json_object_get(message->content, field);
  return json_is_integer(value) ? json_integer_value(value) : fallback;
}

json_t *wire_text(const char *bytes, gssize size) {
  g_autofree char *valid = g_utf8_make_valid(bytes, size);
  return json_string_nocheck(valid);
}

static gboolean take_key(Wire *wire, const json_t *connection, GError **error) {
  static const char *const schemes[] = {[G_CHECKSUM_MD5] = "hmac-md5",
                                        [G_CHECKSUM_SHA1] = "hmac-sha1",
                                        [G_CHECKSUM_SHA256] = "hmac-sha256",
                                        [G_CHECKSUM_SHA384] = "hmac-sha384",
                                        [G_CHECKSUM_SHA512] = "hmac-sha512"};
  const char *key = text_field(connection, "key", NULL);
  if (!key || !*key)
    return key || error_set(error, "the connection file has no key");
  const char *scheme = text_field(connection, "signature_scheme", "hmac-sha256");
  for (gsize type = 0; type < G_N_ELEMENTS(schemes); type++)
    if (g_str_equal(scheme, schemes[type]))
      wire->signer = g_hmac_new((GChecksumType)type, (const guchar *)key, strlen(key));
  return wire->signer || error_set(error, "unknown signature scheme '%s'", scheme);
}

static gboolean bind_port(Wire *wire, const json_t *connection, WirePort port, GError **error) {
  static const struct {
    const char *field;
    int type;
  } ports[WIRE_PORTS] = {{"shell_port", ZMQ_ROUTER},
                         {"control_port", ZMQ_ROUTER},
                         {"stdin_port", ZMQ_ROUTER},
                         {"hb_port", ZMQ_REP},
                         {"iopub_port", ZMQ_PUB}};
  const char *transport = text_field(connection, "transport", "tcp");
  const char *host = text_field(connection, "ip", "");
  json_int_t number = json_integer_value(json_object_get(connection, ports[port].field));
  gboolean is_tcp = g_str_equal(transport, "tcp");
  if (!is_tcp && !g_str_equal(transport, "ipc"))
    return error_set(error, "unknown transport '%s'", transport);
  if (!*host || number <= 0 || number > G_MAXUINT16)
    return error_set(error, "the connection file has no valid %s",
                     *host ? ports[port].field : "ip");

  void *socket = wire->sockets[port] = zmq_socket(wire->context, ports[port].type);
  zmq_setsockopt(socket, ZMQ_LINGER, &(int){LINGER_MILLISECONDS}, sizeof(int));
  // Make the send queue unlimited. A full queue would drop messages, such as the status that says a
  // cell has ended. output.c limits the amount of output instead.
  zmq_setsockopt(socket, ZMQ_SNDHWM, &(int){0}, sizeof(int));
  zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(gint64){4 * TANDEM_MAX_CELL_BYTES}, sizeof(gint64));
  zmq_setsockopt(socket, ZMQ_IPV6, &(int){is_tcp && strchr(host, ':')}, sizeof(int));
  if (ports[port].type == ZMQ_ROUTER) // A client that reconnects keeps its identity.
    zmq_setsockopt(socket, ZMQ_ROUTER_HANDOVER, &(int){1}, sizeof(int));
  g_autofree char *address =
      g_strdup_printf("%s://%s%c%d", transport, host, is_tcp ? ':' : '-', (int)number);
  return zmq_bind(socket, address) == 0 ||
         error_set(error, "cannot listen on %s: %s", address, zmq_strerror(errno));
}

Wire *wire_open(const char *connection_file, GError **error) {
  json_error_t problem;
  g_autoptr(json_t) connection = json_load_file(connection_file, 0, &problem);
  if (!connection) {
    error_set(error, "cannot read the connection file %s: %s", connection_file, problem.text);
    return NULL;
  }
  Wire *wire = g_new(Wire, 1);
  *wire = (Wire){.context = zmq_ctx_new(),
                 .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 .session = g_uuid_string_random()};
  gboolean is_open = take_key(wire, connection, error);
  for (WirePort port = 0; is_open && port < WIRE_PORTS; port++)
    is_open = bind_port(wire, connection, port, error);
  if (!is_open)
    g_clear_pointer(&wire, wire_close);
  return wire;
}

void wire_close(Wire *wire) {
  for (WirePort port = 0; port < WIRE_PORTS; port++)
    g_clear_pointer(&wire->sockets[port], zmq_close);
  zmq_ctx_term(wire->context);
  g_clear_pointer(&wire->signer, g_hmac_unref);
  g_hash_table_unref(wire->seen);
  g_free(wire->session);
  g_free(wire);
}

void *wire_socket(Wire *wire, WirePort port) { return wire->sockets[port]; }

static GPtrArray *new_frames(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static GPtrArray *receive_frames(void *socket) {
  GPtrArray *frames = new_frames();
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  while ((frames->len == 0 || zmq_msg_more(&frame)) &&
         zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT) >= 0)
    g_ptr_array_add(frames, g_bytes_new(zmq_msg_data(&frame), zmq_msg_size(&frame)));
  zmq_msg_close(&frame);
  return frames;
}

static void send_frames(void *socket, const GPtrArray *frames) {
  for (guint i = 0; i < frames->len; i++)
    zmq_send(socket, g_bytes_get_data(frames->pdata[i], NULL), g_bytes_get_size(frames->pdata[i]),
             i + 1 < frames->len ? ZMQ_SNDMORE : 0);
}

void wire_echo_heartbeat(Wire *wire) {
  g_autoptr(GPtrArray) frames = receive_frames(wire->sockets[WIRE_HEARTBEAT]);
  send_frames(wire->sockets[WIRE_HEARTBEAT], frames);
}

static char *sign(const Wire *wire, GBytes *const frames[FRAMES]) {
  if (!wire->signer)
    return g_strdup("");
  g_autoptr(GHmac) signer = g_hmac_copy(wire->signer);
  for (int i = HEADER; i < FRAMES; i++)
    g_hmac_update(signer, g_bytes_get_data(frames[i], NULL), (gssize)g_bytes_get_size(frames[i]));
  return g_strdup(g_hmac_get_string(signer));
}

static gboolean verify_signature(Wire *wire, GBytes *const frames[FRAMES]) {
  if (!wire->signer)
    return TRUE;
  g_autofree char *expected = sign(wire, frames);
  gsize size = 0;
  const char *given = g_bytes_get_data(frames[SIGNATURE], &size);
  if (size != strlen(expected))
    return FALSE;
  // Compare in constant time, so that timing does not reveal how much of a signature is correct.
  volatile int difference = 0;
  for (gsize i = 0; i < size; i++)
    difference |= given[i] ^ expected[i];
  return difference == 0 && g_hash_table_add(wire->seen, g_steal_pointer(&expected));
}

static json_t *parse(GBytes *frame) {
  return json_loadb(g_bytes_get_data(frame, NULL), g_bytes_get_size(frame), JSON_ALLOW_NUL, NULL);
}

Message *wire_receive(Wire *wire, WirePort port) {
  g_autoptr(GPtrArray) all = receive_frames(wire->sockets[port]);
  g_autoptr(GBytes) delimiter = g_bytes_new_static(DELIMITER, strlen(DELIMITER));
  guint hops = 0;
  if (!g_ptr_array_find_with_equal_func(all, delimiter, g_bytes_equal, &hops) ||
      all->len <= hops + FRAMES)
    return NULL;
  GBytes **frames = (GBytes **)all->pdata + hops + 1;
  if (!verify_signature(wire, frames))
    return NULL;
  g_autoptr(json_t) header = parse(frames[HEADER]);
  const char *type = text_field(header, "msg_type", NULL);
  if (!type)
    return NULL;
  Message *message = g_rc_box_new(Message);
  *message = (Message){.port = port,
                       .route = g_ptr_array_ref(all),
                       .header = g_bytes_ref(frames[HEADER]),
                       .type = g_strdup(type),
                       .content = parse(frames[CONTENT])};
  g_ptr_array_set_size(all, (int)hops);
  return message;
}

static GBytes *frame_of(const char *text) { return g_bytes_new(text, strlen(text)); }

static GBytes *serialize(json_t *value) {
  char *text = json_dumps(value, JSON_COMPACT);
  json_decref(value);
  return g_bytes_new_take(text, strlen(text));
}

static GBytes *new_header(Wire *wire, const char *type) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *date = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
  return serialize(json_pack("{so ss ss ss ss ss}", "msg_id",
                             json_sprintf("%s_%" G_GUINT64_FORMAT, wire->session, wire->sent++),
                             "session", wire->session, "username", "tandem", "date", date,
                             "msg_type", type, "version", PROTOCOL_VERSION));
}

void wire_send(Wire *wire, WirePort port, const Message *parent, const char *type,
               json_t *content) {
  GBytes *frames[FRAMES] = {[HEADER] = new_header(wire, type),
                            [PARENT] = parent ? g_bytes_ref(parent->header) : frame_of("{}"),
                            [METADATA] = frame_of("{}"),
                            [CONTENT] = serialize(content)};
  g_autofree char *signature = sign(wire, frames);
  frames[SIGNATURE] = frame_of(signature);
  g_autoptr(GPtrArray) all = new_frames();
  if (port == WIRE_IOPUB || !parent)
    g_ptr_array_add(all, frame_of(type));
  else
    for (guint i = 0; i < parent->route->len; i++)
      g_ptr_array_add(all, g_bytes_ref(parent->route->pdata[i]));
  g_ptr_array_add(all, frame_of(DELIMITER));
  for (int i = 0; i < FRAMES; i++)
    g_ptr_array_add(all, frames[i]);
  send_frames(wire->sockets[port], all);
}

void wire_reply(Wire *wire, const Message *request, json_t *content) {
  g_autofree char *type =
      g_strdup_printf("%.*sreply", (int)(strlen(request->type) - strlen("request")), request->type);
  wire_send(wire, request->port, request, type, content);
}

void wire_status(Wire *wire, const Message *parent, const char *state) {
  wire_send(wire, WIRE_IOPUB, parent, "status", json_pack("{ss}", "execution_state", state));
}
