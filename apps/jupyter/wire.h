// Jupyter's wire protocol: the five ZeroMQ sockets that a connection file names, and the signed
// messages on them. The Wire owns the sockets.
#pragma once
#include <glib.h>
#include <jansson.h>

#define PROTOCOL_VERSION "5.4"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum {
  WIRE_SHELL,
  WIRE_CONTROL,
  WIRE_STDIN,
  WIRE_HEARTBEAT,
  WIRE_IOPUB,
  WIRE_PORTS
} WirePort;

typedef struct Wire Wire;

// A request whose signature has been verified. It is reference-counted.
typedef struct {
  WirePort port;
  GPtrArray *route; // The routing identities of the sender, as GBytes.
  GBytes *header;   // The serialised header, which becomes the parent header of replies.
  char *type;
  json_t *content;
} Message;

Message *message_ref(Message *message);
void message_unref(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_unref)
// These return a field of the content. If the field is missing or has another type, they return ""
// or the fallback.
const char *message_text(const Message *message, const char *field);
gboolean message_flag(const Message *message, const char *field, gboolean fallback);
gint64 message_number(const Message *message, const char *field, gint64 fallback);

Wire *wire_open(const char *connection_file, GError **error);
void wire_close(Wire *wire);
// Returns the ZeroMQ socket, for use with zmq_poll.
void *wire_socket(Wire *wire, WirePort port);

// Receives a message without waiting. Returns NULL if there is none, or if it is malformed, has a
// wrong signature, or repeats an earlier message.
Message *wire_receive(Wire *wire, WirePort port);
void wire_echo_heartbeat(Wire *wire);
// These take ownership of the content. parent may be NULL on WIRE_IOPUB.
void wire_send(Wire *wire, WirePort port, const Message *parent, const char *type, json_t *content);
void wire_reply(Wire *wire, const Message *request, json_t *content);
void wire_status(Wire *wire, const Message *parent, const char *state);

// Makes a JSON string from arbitrary bytes, replacing invalid UTF-8 with U+FFFD. size is -1 for a
// NUL-terminated string.
json_t *wire_text(const char *bytes, gssize size);
