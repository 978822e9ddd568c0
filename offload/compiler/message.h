// What the interpreter and a compiler process say to each other over their socket.
#pragma once
#include "offload/compiler/code.h"
#include "offload/compiler/plan.h"
#include <glib.h>

typedef enum {
  // MESSAGE_START. Replies MESSAGE_OUTCOME.
  MESSAGE_CREATE_INSTANCE,
  MESSAGE_BEGIN_ACTION,
  MESSAGE_CREATE_PARSER,
  // Each of these replies MESSAGE_OUTCOME too.
  MESSAGE_RESET_PARSER,
  MESSAGE_FINALIZE_ACTION,
  MESSAGE_DESTROY_INSTANCE,
  MESSAGE_DESTROY_CONTEXT,
  // Carries a socket, on which a copy of the process goes on from here, and says so.
  MESSAGE_CHECKPOINT,
  // Replies the errno of the last checkpoint's fork, or 0. A process whose precompiled header has
  // been overwritten ends instead, as it does for the next request.
  MESSAGE_PING,
  // MESSAGE_CELL. Replies MESSAGE_COMPILED.
  MESSAGE_COMPILE,
  // MESSAGE_CURSOR. Replies MESSAGE_FOUND, after which the process is of no further use.
  MESSAGE_QUERY,
  // Replies MESSAGE_LISTING.
  MESSAGE_LIST,
  // An object file and an offset into its text. Replies each FILE:LINE there, innermost first.
  MESSAGE_LOCATE,
  MESSAGE_REPLY,
} MessageKind;

// Texts and paths travel as byte strings, since nothing makes them UTF-8.
// Clang's arguments; more that leave the prelude as it is; the prelude; text to precompile with
// it if that can be done; the cache folder; text to parse after the prelude.
#define MESSAGE_START "(aayaayayayayay)"
// Whether it worked; why not.
#define MESSAGE_OUTCOME "(bay)"
// Text, name, folder, first line, number, plan.
#define MESSAGE_CELL "(ayayayuu" PLAN_TYPE ")"
// Whether it is an error; a key that is equal on both sides; its text.
#define MESSAGE_DIAGNOSTIC "(bayay)"
// Diagnostics; what to add to the plan for another try; the code, if the cell compiled; its syntax;
// the bytes of a CompilerArrayBound, if the cell must be cut there.
#define MESSAGE_COMPILED                                                                           \
  "(a" MESSAGE_DIAGNOSTIC PLAN_TYPE "m" COMPILER_CODE_TYPE COMPILER_SYNTAX_TYPE "may)"
// A cell that is being edited; an offset into it; the word before that; a CompilerGoal.
#define MESSAGE_CURSOR "(" MESSAGE_CELL "uayu)"
// What to add to the plan for a better try; the names, which are too many for a value each. A name
// is a byte each for its CompilerNameKind and CompilerOrigin, and then its text, signature, place
// and comment, each ended by a NUL.
#define MESSAGE_FOUND "(" PLAN_TYPE "ay)"
// For each live definition, in an order that compiles: id, summary or "", source.
#define MESSAGE_LISTING "a(ayayay)"

// Takes a floating payload, which may be NULL. socket_to_pass is -1 for none. FALSE if the other
// end is gone.
gboolean message_send(int socket, MessageKind kind, GVariant *payload, int socket_to_pass);
// Waits for a message. NULL if the other end is gone. kind and passed_socket may be NULL.
GVariant *message_receive(int socket, MessageKind *kind, int *passed_socket);
