// A plan holds what earlier attempts at compiling a cell have found out, such as which earlier
// definitions the cell replaces. Each compiler reports its findings as a plan, the interpreter
// merges those of both sides, and the next attempt follows the result.
#pragma once
#include "offload/compiler/code.h"
#include <glib.h>

// The actions are in order of priority. Findings of one action are accepted only from an attempt
// that found no new action of higher priority, because the errors that those explain may be what
// caused them.
typedef enum {
  // The plan's replacement of id is a guess, not a finding. As a finding, this says that the guess
  // was wrong, and the next attempt starts from an empty plan.
  PLAN_GUESS,
  PLAN_REPLACE, // The declaration at position defines id again, or only its part named by detail.
  // The specialization at position comes after an instantiation, so its template must be declared
  // again.
  PLAN_RENEW,
  // Hide each replaced definition only at its position, since the cell uses one of them before
  // that.
  PLAN_IN_ORDER,
  // Replay what the declaration at position needs, even if that uses definitions which the cell
  // replaces later.
  PLAN_FORCE,
  PLAN_REORDER, // Replay id as late as possible or, for a specialization, as early.
  PLAN_REVEAL,  // Replay id with later definitions visible to name lookup.
  PLAN_DROP,    // Newer definitions have taken the place of id, or of what its branch would define.
  PLAN_BREAK,   // id no longer compiles, for the reason in detail.
} PlanAction;

// As the detail of PLAN_RENEW: do not replay the template's other specializations first.
#define PLAN_ALONE "alone"
// As the detail of PLAN_REORDER: wait for the end of the cell, unless PLAN_FORCE asks for it.
#define PLAN_LAST "last"

// Ids name definitions, and positions name top-level declarations of the cell. In a plan no string
// is NULL. In an argument, NULL stands for "".
typedef struct {
  PlanAction action;
  const char *id, *position, *detail;
} PlanEntry;

// An array of PlanEntry, which owns their strings.
typedef GArray Plan;

// The GVariant type of an encoded plan. plan_encode returns a floating reference.
#define PLAN_TYPE "a(uayayay)"

Plan *plan_new(void);
Plan *plan_decode(GVariant *encoded);
GVariant *plan_encode(const Plan *plan);
gboolean plan_has(const Plan *plan, PlanEntry entry);
// Copies the entry in, and says whether it was new.
gboolean plan_add(Plan *plan, PlanEntry entry);
// The first entry with this action and id, or NULL.
const PlanEntry *plan_find(const Plan *plan, PlanAction action, const char *id);
// Adds the new findings of the highest-priority action that has any, looking no further than
// `last`. Returns whether the plan grew.
gboolean plan_extend(Plan *plan, const Plan *findings, PlanAction last);

static inline const PlanEntry *plan_at(const Plan *plan, guint index) {
  return &g_array_index(plan, PlanEntry, index);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, g_array_unref)
