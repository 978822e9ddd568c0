// Applies one cell's changes to the definitions of earlier cells. The interpreter attempts a cell,
// learns from Clang's errors which earlier definitions it collides with, rolls back to the
// checkpoint and attempts it again with those in the plan. They are hidden when the cell begins. As
// each successor is declared, whatever used the old definition is hidden too, and is replayed
// (parsed again) as soon as all that it uses is declared again. A definition whose replay fails
// goes into the plan as broken.
#pragma once
#include "offload/compiler/plan.h"
#include "offload/compiler/worker/definitions.h"

typedef struct {
  Definitions *all;
  guint64 start; // When the cell began.
  Plan *plan;
  Plan *findings;        // What this attempt has found out.
  GHashTable *positions; // Definition → the position at which the cell replaces it.
  char *position;        // Of the declaration being parsed. Computed on demand.
  GHashTable *words;     // That declaration's identifiers, interned. Empty if nothing is hidden.
  gboolean has_cascading_error; // A replay has failed in a way that may make later ones fail.
  Postponement allowed; // Definitions that are postponed further than this are not replayed yet.
  gboolean is_parsed;   // The whole cell has been parsed.
  Definition *reopened; // The conditional that is being read again.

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
// Turns one of Clang's errors into findings. Returns whether another attempt may get past it.
gboolean edit_note_error(Edit *edit, const BridgeDiagnostic *error);
// Clang reports a broken definition as undeclared. This adds a note that gives the real cause.
void edit_explain_error(Edit *edit, const char *message, GString *text);
// Whether the declaration being parsed contains the last component of any of the names.
gboolean edit_names_any(Edit *edit, GPtrArray *names);
// Applies the plan's PLAN_REORDER entries for a definition, if it has any.
void edit_reorder(Edit *edit, Definition *definition);
// If the plan only guesses that the definition is replaced, notes that the guess is wrong.
void edit_doubt_guess(Edit *edit, const char *id);
const char *edit_position(Edit *edit);

// successors.c: for the bridge's listener.
void successors_note_unit(Edit *edit, BridgeUnit *unit);
void successors_note_macro(Edit *edit, const char *macro);
// Whether this cell has given a definition's name a new definition.
gboolean successors_exist(Edit *edit, const Definition *definition);

// replay.c
// Replays what is ready.
void replay_ready(Edit *edit);
// Replays, or at least declares, what the cell's next declaration names. With with_implied, the
// same is done for the specializations, members and functions that go with those names. Returns
// FALSE if a specialization or an overload is still hidden, so that the declaration could silently
// use another.
gboolean replay_named(Edit *edit, gboolean with_implied, gboolean is_forced);
void replay_rest(Edit *edit);
