// Puts definitions in an order that compiles, both for replaying them and for listing them.
//
// The order in which they were last parsed is such an order, with two exceptions. The callers of a
// function are not parsed again when it is, so it may have to be moved up, or declared first if it
// has come to use them. And an overload that came after a definition must stay after it.
#pragma once
#include "offload/compiler/worker/definitions.h"

typedef struct Walk Walk;
struct Walk {
  Definitions *all;
  // Whether a definition has yet to be replayed or listed.
  gboolean (*is_pending)(Walk *walk, Definition *definition);
  // Replays or lists a definition, or only its declaration, after all that this needs.
  void (*take)(Walk *walk, Definition *definition, gboolean only_declares);
  void *data;
  gboolean is_replay;
  gboolean
      // The cell's next declaration names it, so a prototype is made if the whole cannot be
      // replayed yet.
      is_urgent;
  gboolean
      // Do not wait for a definition that the cell replaces later, if its name is in scope.
      is_forced;
  Postponement allowed;  // Those that are postponed for longer must go on waiting.
  const char *position;  // Of the cell's next declaration.
  GHashTable *positions; // Definition → the position at which the cell replaces it.
  guint64 number, root;  // Private to dependencies.c.
};

// Calls `take` for a definition, after calling it for those that the definition needs. Returns
// FALSE if that is not possible yet.
gboolean dependencies_take(Walk *walk, Definition *definition);
// The same for a declaration of it.
gboolean dependencies_declare(Walk *walk, Definition *definition);
