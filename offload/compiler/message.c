#include "offload/compiler/message.h"

#include <errno.h>
#include <sys/socket.h>

typedef struct {
  guint64 kind, size;
} Header;

typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(sizeof(int))];
} Control;

// Moves all the bytes. The control data goes with the first of them.
static gboolean transfer(int socket, gboolean is_sending, void *bytes, gsize size,
                         Control *control) {
  while (size > 0) {
    struct iovec part = {bytes, size};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = control ? sizeof *control : 0};
    gssize done = is_sending ? sendmsg(socket, &message, MSG_NOSIGNAL)
                             : recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (done < 0 && errno == EINTR)
      continue;
    if (done <= 0)
      return FALSE;
    bytes = (char *)bytes + done;
    size -= done;
    control = NULL;
  }
  return TRUE;
}

gboolean message_send(int socket, MessageKind kind, GVariant *payload, int socket_to_pass) {
  g_autoptr(GVariant) boxed =
      g_variant_ref_sink(g_variant_new_variant(payload ? payload : g_variant_new("()")));
  Header header = {kind, g_variant_get_size(boxed)};
  g_autofree char *bytes = g_malloc(sizeof header + header.size);
  memcpy(bytes, &header, sizeof header);
  g_variant_store(boxed, bytes + sizeof header);
  Control control = {.space = {0}};
  control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(&control.header), &socket_to_pass, sizeof(int));
  return transfer(socket, TRUE, bytes, sizeof header + header.size,
                  socket_to_pass < 0 ? NULL : &control);
}

GVariant *message_receive(int socket, MessageKind *kind, int *passed_socket) {
  Header header;
  Control control = {.space = {0}};
  if (!transfer(socket, FALSE, &header, sizeof header, &control))
    return NULL;
  if (passed_socket) {
    *passed_socket = -1;
    if (control.header.cmsg_type == SCM_RIGHTS)
      memcpy(passed_socket, CMSG_DATA(&control.header), sizeof(int));
  }
  char *bytes = g_malloc(header.size);
  if (!transfer(socket, FALSE, bytes, header.size, NULL)) {
    g_free(bytes);
    return NULL;
  }
  if (kind)
    *kind = (MessageKind)header.kind;
  g_autoptr(GVariant) boxed = g_variant_ref_sink(
      g_variant_new_from_data(G_VARIANT_TYPE_VARIANT, bytes, header.size, TRUE, g_free, bytes));
  return g_variant_get_variant(boxed);
}
