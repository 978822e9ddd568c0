// What a cell does to the definitions of earlier cells.
//
// The interpreter tries a cell, learns from Clang's errors which earlier definitions it collides
// with, goes back to the checkpoint and tries again with those in the plan. They are hidden when
// the cell begins. As each successor appears, whatever used the old one is hidden too, and is
// replayed, which is to say parsed again, as soon as all that it uses is back. One that fails is
// put in the plan as broken.
#pragma once
#include "offload/compiler/plan.h"
#include "offload/compiler/worker/definitions.h"

typedef struct {
  Definitions *all;
  guint64 start; // When the cell began.
  Plan *plan;
  Plan *findings;        // What this try has learnt.
  GHashTable *positions; // Definition → the position at which the cell replaces it.
  char *position;        // Of the declaration being parsed, or NULL if nobody has asked.
  GHashTable *words;     // Its identifiers, interned, where something is hidden that it may need.
  gboolean is_spoiled;   // A replay has failed in a way that may make later ones fail.
  Postponement allowed;  // Of the definitions that are replayed when they are ready.
  gboolean is_parsed;    // To its end.
  Definition *reopened;  // The conditional that is being read again.

  // The replay in progress.
  Definition *replaying;
  gboolean is_urgent, only_declares, is_superseded;
  char *failure;
} Edit;

// edit.c
Edit *edit_new(Definitions *all);
void edit_free(Edit *edit);
// Takes a PLAN_TYPE. Call it before the bridge begins the cell.
void edit_begin(Edit *edit, GVariant *plan);
// Parses the cell, with what must be replayed between its declarations.
void edit_parse(Edit *edit);
// Replays the rest, and adds to notices what the user should be told (char *).
void edit_end(Edit *edit, GPtrArray *notices);
// Learns from one of Clang's errors. Returns whether another try may get past it.
gboolean edit_note_error(Edit *edit, const BridgeDiagnostic *error);
// Clang calls a broken definition undeclared. This adds a note that says why.
void edit_explain_error(Edit *edit, const char *message, GString *text);
// Whether the declaration being parsed has the last component of one of the names in it.
gboolean edit_names_any(Edit *edit, GPtrArray *names);
// Gives a definition the place among the replays that the plan asks for, if any.
void edit_reorder(Edit *edit, Definition *definition);
const char *edit_position(Edit *edit);

// succession.c: for the bridge's listener.
void succession_declared(Edit *edit, BridgeUnit *unit);
void succession_macro_changed(Edit *edit, const char *macro);
// Whether this cell has given a definition's name a new definition.
gboolean succession_was_redefined(Edit *edit, const Definition *definition);

// replay.c
// Replays what is ready.
void replay_ready(Edit *edit);
// Replays, or at least declares, what the cell's next declaration names. With with_implied, so are
// the specializations, members and functions that go with what it names. FALSE if a specialization
// or an overload is still hidden, in whose place the declaration could quietly use another.
gboolean replay_named(Edit *edit, gboolean with_implied, gboolean is_forced);
void replay_rest(Edit *edit);
