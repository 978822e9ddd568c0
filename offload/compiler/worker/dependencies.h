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
  // Whether a definition has yet to be taken.
  gboolean (*is_pending)(Walk *walk, Definition *definition);
  // Takes a definition, or only declares it, once all that this needs has been taken.
  void (*take)(Walk *walk, Definition *definition, gboolean only_declares);
  void *data;
  gboolean is_replay;
  gboolean
      is_urgent; // The cell's next declaration names it, so a prototype is better than nothing.
  gboolean
      is_forced; // Go on without what the cell has yet to define again, if its name is in scope.
  Postponement allowed;  // Those that are postponed for longer must go on waiting.
  const char *position;  // Of the cell's next declaration.
  GHashTable *positions; // Definition → the position at which the cell replaces it.
  guint64 number, root;  // The walk's own.
};

// Takes a definition after those that it needs. FALSE if it cannot be taken yet.
gboolean dependencies_take(Walk *walk, Definition *definition);
// The same for a declaration of it.
gboolean dependencies_declare(Walk *walk, Definition *definition);
