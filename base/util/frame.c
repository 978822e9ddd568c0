#include "base/util/frame.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

// A peer may run user code, which can write to any descriptor. The magic number keeps such bytes
// from being taken for a header.
enum { MAGIC = 0x546e646d };

typedef struct {
  guint32 magic, kind;
  guint64 size; // Of the payload, in bytes.
} Header;

// The ancillary data that passes one file descriptor.
typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(sizeof(int))];
} Control;

// Sends or receives exactly size bytes. The ancillary data, if any, goes with the first of them.
static gboolean transfer(int socket, gboolean is_sending, void *bytes, gsize size,
                         Control *control) {
  while (size > 0) {
    struct iovec part = {.iov_base = bytes, .iov_len = size};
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

gboolean frame_send(int socket, guint kind, GVariant *payload, int descriptor) {
  // Boxing the payload in a variant makes its type travel with it.
  g_autoptr(GVariant) boxed =
      g_variant_ref_sink(g_variant_new_variant(payload ? payload : g_variant_new("()")));
  Header header = {.magic = MAGIC, .kind = kind, .size = g_variant_get_size(boxed)};
  g_autofree char *bytes = g_malloc(sizeof header + header.size);
  memcpy(bytes, &header, sizeof header);
  g_variant_store(boxed, bytes + sizeof header);
  Control control = {.space = {0}};
  control.header = (struct cmsghdr){
      .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(int));
  return transfer(socket, TRUE, bytes, sizeof header + header.size,
                  descriptor < 0 ? NULL : &control);
}

static GVariant *receive_payload(int socket, gsize size) {
  char *bytes = g_try_malloc(size);
  if (!bytes || !transfer(socket, FALSE, bytes, size, NULL)) {
    g_free(bytes);
    return NULL;
  }
  g_autoptr(GVariant) boxed = g_variant_ref_sink(
      g_variant_new_from_data(G_VARIANT_TYPE_VARIANT, bytes, size, FALSE, g_free, bytes));
  return g_variant_get_variant(boxed);
}

GVariant *frame_receive(int socket, guint *kind, int *descriptor) {
  Header header;
  Control control = {.space = {0}};
  gboolean has_header =
      transfer(socket, FALSE, &header, sizeof header, &control) && header.magic == MAGIC;
  GVariant *payload = has_header ? receive_payload(socket, header.size) : NULL;
  int passed = -1;
  if (control.header.cmsg_type == SCM_RIGHTS)
    memcpy(&passed, CMSG_DATA(&control.header), sizeof(int));
  if (descriptor)
    *descriptor = payload ? passed : -1;
  if (passed >= 0 && !(descriptor && payload))
    close(passed);
  if (kind && payload)
    *kind = header.kind;
  return payload;
}
