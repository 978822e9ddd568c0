#include "offload/compiler/plan.h"

static void entry_clear(PlanEntry *entry) {
  g_free((char *)entry->id);
  g_free((char *)entry->position);
  g_free((char *)entry->detail);
}

Plan *plan_new(void) {
  Plan *plan = g_array_new(FALSE, FALSE, sizeof(PlanEntry));
  g_array_set_clear_func(plan, (GDestroyNotify)entry_clear);
  return plan;
}

Plan *plan_decode(GVariant *encoded) {
  Plan *plan = plan_new();
  GVariantIter entries;
  g_variant_iter_init(&entries, encoded);
  for (PlanEntry entry; g_variant_iter_next(&entries, "(u^ay^ay^ay)", &entry.action, &entry.id,
                                            &entry.position, &entry.detail);)
    g_array_append_val(plan, entry);
  return plan;
}

GVariant *plan_encode(const Plan *plan) {
  GVariantBuilder entries;
  g_variant_builder_init(&entries, G_VARIANT_TYPE(PLAN_TYPE));
  for (guint i = 0; i < plan->len; i++) {
    const PlanEntry *entry = plan_at(plan, i);
    g_variant_builder_add(&entries, "(u^ay^ay^ay)", entry->action, entry->id, entry->position,
                          entry->detail);
  }
  return g_variant_builder_end(&entries);
}

static const char *or_empty(const char *text) { return text ? text : ""; }

// `one` is an entry of a plan.
static gboolean is_same(const PlanEntry *one, const PlanEntry *other) {
  return one->action == other->action && g_str_equal(one->id, or_empty(other->id)) &&
         g_str_equal(one->position, or_empty(other->position)) &&
         (one->action == PLAN_BREAK || g_str_equal(one->detail, or_empty(other->detail)));
}

gboolean plan_has(const Plan *plan, PlanEntry entry) {
  for (guint i = 0; i < plan->len; i++)
    if (is_same(plan_at(plan, i), &entry))
      return TRUE;
  return FALSE;
}

gboolean plan_add(Plan *plan, PlanEntry entry) {
  if (plan_has(plan, entry))
    return FALSE;
  PlanEntry copy = {.action = entry.action,
                    .id = g_strdup(or_empty(entry.id)),
                    .position = g_strdup(or_empty(entry.position)),
                    .detail = g_strdup(or_empty(entry.detail))};
  g_array_append_val(plan, copy);
  return TRUE;
}

const PlanEntry *plan_find(const Plan *plan, PlanAction action, const char *id) {
  for (guint i = 0; i < plan->len; i++)
    if (plan_at(plan, i)->action == action && g_str_equal(plan_at(plan, i)->id, id))
      return plan_at(plan, i);
  return NULL;
}

gboolean plan_extend(Plan *plan, const Plan *findings, PlanAction last) {
  for (PlanAction action = PLAN_REPLACE; action <= last; action++) {
    gboolean has_grown = FALSE;
    for (guint i = 0; i < findings->len; i++)
      if (plan_at(findings, i)->action == action)
        has_grown |= plan_add(plan, *plan_at(findings, i));
    // What failed before may compile now.
    for (guint i = plan->len; has_grown && action < PLAN_REORDER && i-- > 0;)
      if (plan_at(plan, i)->action >= PLAN_REORDER)
        g_array_remove_index(plan, i);
    if (has_grown)
      return TRUE;
  }
  return FALSE;
}
