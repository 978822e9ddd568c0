// Sends and receives messages over a Unix stream socket. A frame is a header, which gives the
// message's kind and size, followed by one GVariant. It can also carry a file descriptor. Each
// protocol that uses frames defines its own kinds and the type of the payload of each kind.
#pragma once
#include <glib.h>

// Sends one frame, and returns FALSE if the peer has closed the socket. A floating payload is
// consumed, and NULL is sent as the empty tuple. descriptor is a file descriptor to pass to the
// peer, or -1. The caller keeps its own copy of that descriptor.
gboolean frame_send(int socket, guint kind, GVariant *payload, int descriptor);

// Waits for one frame and returns its payload, which the caller owns. Returns NULL if the peer has
// closed the socket, has written something other than a frame, or has sent more than can be
// allocated; the socket is then of no further use. *descriptor is set to the file descriptor that
// came with the frame, which the caller closes, or to -1. kind and descriptor may be NULL.
GVariant *frame_receive(int socket, guint *kind, int *descriptor);
