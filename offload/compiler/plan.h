// What the tries at compiling a cell have learnt about it. A compiler reports what it finds as a
// plan of its own, the interpreter merges those of both sides, and the next try follows the result.
#pragma once
#include "offload/compiler/code.h"
#include <glib.h>

// An action counts only once a try has found none of those before it, since the errors that those
// explain may have caused it.
typedef enum {
  PLAN_REPLACE,  // The declaration at position defines id again, or only its part named by detail.
  PLAN_RENEW,    // The specialization at position needs its template declared afresh.
  PLAN_IN_ORDER, // Replace each definition only at its position, since the cell uses one before
                 // that.
  PLAN_FORCE, // The declaration at position needs code that is waiting for it to be defined again.
  PLAN_REORDER, // Replay id as late as can be, or as early if it is a specialization.
  PLAN_REVEAL,  // Replay id with the definitions that came after it in sight.
  PLAN_DROP,    // Newer definitions have taken the place of id, or of what its branch would define.
  PLAN_BREAK,   // id no longer compiles, for the reason in detail.
} PlanAction;

// As the detail of PLAN_RENEW: keep the template's other specializations out of the way too.
#define PLAN_ALONE "alone"
// As the detail of PLAN_REORDER: wait for the end of the cell, even if the cell names it.
#define PLAN_LAST "last"

// Ids name definitions, and positions name top-level declarations of the cell. None is NULL.
typedef struct {
  PlanAction action;
  const char *id, *position, *detail;
} PlanEntry;

// An array of PlanEntry, which owns their strings.
typedef GArray Plan;

// A floating GVariant of this type is how a plan travels.
#define PLAN_TYPE "a(uayayay)"

Plan *plan_new(void);
Plan *plan_decode(GVariant *encoded);
GVariant *plan_encode(const Plan *plan);
gboolean plan_has(const Plan *plan, PlanEntry entry);
// Copies the entry in, and says whether it was new.
gboolean plan_add(Plan *plan, PlanEntry entry);
// The first entry with this action and id, or NULL.
const PlanEntry *plan_find(const Plan *plan, PlanAction action, const char *id);
// Adds the first kind of action that the findings have something new of, up to last. Says whether
// the plan grew.
gboolean plan_extend(Plan *plan, const Plan *findings, PlanAction last);

static inline const PlanEntry *plan_at(const Plan *plan, guint index) {
  return &g_array_index(plan, PlanEntry, index);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, g_array_unref)
