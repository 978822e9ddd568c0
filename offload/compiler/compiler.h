// The interpreter's handle on one compiler process and its checkpoints: forked copies, each waiting
// on a socket of its own. Going back to one is closing the newer sockets.
#pragma once
#include "offload/compiler/message.h"

typedef struct Compiler Compiler;

Compiler *compiler_spawn(const char *program, GError **error);
// Drops the present state for a new process that has no instance yet. The checkpoints stay.
gboolean compiler_start_afresh(Compiler *compiler, GError **error);
// Ends every process, and waits for them. FALSE if one of them reported a fault of its own.
gboolean compiler_free(Compiler *compiler);

// Sends a request, so that both sides can work at once. Replies come in the same order.
void compiler_ask(Compiler *compiler, MessageKind kind, GVariant *request);
// Waits for a reply. NULL if the process died, or if cancel (a descriptor, or -1) became readable.
GVariant *compiler_wait(Compiler *compiler, int cancel);

typedef enum {
  COMPILER_READY,
  COMPILER_REPLACED,    // It is ready, in a new process.
  COMPILER_UNAVAILABLE, // The system refused a process or a socket. A later call may succeed.
  COMPILER_LOST,        // Its process has ended, and its state could not be made again.
} CompilerState;

gboolean compiler_is_alive(Compiler *compiler);
// Whether neither the working process nor the newest checkpoint is known to have ended. It does not
// wait for either.
gboolean compiler_seems_ready(Compiler *compiler);
// Makes sure that there is a working process, and a newest checkpoint of its state. A process that
// has ended is replaced by repeating the requests that it had, from the latest checkpoint that is
// left. Sets the error for COMPILER_UNAVAILABLE. No reply may be outstanding.
CompilerState compiler_prepare(Compiler *compiler, GError **error);

// Keeps a copy of the present state. It is made in the background.
void compiler_checkpoint(Compiler *compiler);
// Lets the newest checkpoint, which must be of the present state, change places with the process
// that it was copied from. Linux forks a process more slowly with each generation of copies behind
// it, so work that is likely to be thrown away is best given to the copy.
void compiler_use_copy(Compiler *compiler);
// Drops the present state and the newest `count - 1` checkpoints, and goes on from the next one.
void compiler_restore(Compiler *compiler, guint count);
// Drops one checkpoint, counted from the oldest.
void compiler_forget(Compiler *compiler, guint index);
