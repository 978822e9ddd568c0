// Parses hidden definitions again, between the cell's own declarations.
#include "offload/compiler/worker/dependencies.h"
#include "offload/compiler/worker/edit.h"

// More replays than this between two declarations mean that definitions invalidate each other.
enum { MOST_REPLAYS = 50 };

// The live definitions that came after this one's place, as BridgeUnits.
static GPtrArray *unseen_by(Edit *edit, const Definition *definition) {
  GPtrArray *units = g_ptr_array_new();
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, edit->all->definers);
  for (void *name = NULL, *definers = NULL; g_hash_table_iter_next(&iterator, &name, &definers);)
    for (guint i = 0; i < ((GPtrArray *)definers)->len; i++) {
      Definition *other = ((GPtrArray *)definers)->pdata[i];
      // A prototype must find the definition that it declares.
      gboolean may_be_same =
          !definition->unit->is_definition && definition_declares(definition, name);
      if (!may_be_same && other->state == DEFINITION_LIVE &&
          !definitions_is_seen(edit->all, other, definition))
        g_ptr_array_add(units, other->unit);
    }
  return units;
}

static gboolean uses_broken(Definitions *all, const BridgeUnit *unit) {
  GPtrArray *lists[] = {unit->interface_uses, unit->body_uses};
  for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
    EACH_NAME (name, lists[i])
      if (definitions_is_broken(all, name))
        return TRUE;
  return FALSE;
}

// Whether another waiting definition could be needed by an instance of a template, which is a use
// that is not recorded for the code that causes the instantiation.
static gboolean may_have_unrecorded_need(const Definitions *all, const Definition *user) {
  for (GList *link = all->waiting.head; link; link = link->next) {
    const Definition *other = link->data;
    const BridgeUnit *unit = other->unit;
    if (other != user && !definition_is_only_linked(other) &&
        (unit->is_specialization || unit->owners->len > 0 || unit->adl_name))
      return TRUE;
  }
  return FALSE;
}

// Returns whether it compiled. A failure goes into the findings, and the cell is then attempted
// again.
static gboolean parse_again(Edit *edit, Definition *definition, gboolean only_declares) {
  g_autofree char *id =
      g_strconcat(definition->unit->id, only_declares ? BRIDGE_DECLARATION_SUFFIX : "", NULL);
  if (!only_declares && ++definition->replays > MOST_REPLAYS)
    plan_add(edit->findings,
             (PlanEntry){.action = PLAN_BREAK, .id = id, .detail = "it depends on itself"});
  if (plan_find(edit->plan, PLAN_BREAK, id) || plan_find(edit->findings, PLAN_BREAK, id))
    return FALSE;
  if (plan_find(edit->plan, PLAN_REVEAL, id))
    definition->visible_before = edit->all->clock;
  g_autoptr(GPtrArray) unseen = unseen_by(edit, definition);
  gboolean has_new_macro = definition->has_new_macro,
           is_explained = uses_broken(edit->all, definition->unit);
  edit->replaying = definition;
  edit->only_declares = only_declares;
  edit->is_superseded = FALSE;
  gboolean has_masked =
      bridge_replay(edit->all->bridge, definition->unit,
                    &(BridgeReplay){.unseen = unseen, .only_declares = only_declares});
  edit->replaying = NULL;
  g_autofree char *failure = g_steal_pointer(&edit->failure);
  if (!failure)
    return TRUE;
  // The next attempt will show whether this failure only follows from an earlier one.
  if (edit->has_cascading_error)
    return FALSE;
  // The replay may have come too early: more of the cell is still to come, or the definition needs
  // a waiting one through a changed macro or an instance of a template.
  gboolean may_need_waiting = !is_explained && may_have_unrecorded_need(edit->all, definition);
  gboolean may_be_early = !edit->is_parsed || definition->unit->is_specialization ||
                          may_need_waiting || (has_new_macro && edit->all->waiting.head);
  gboolean is_repeat = (edit->is_urgent || has_new_macro || may_need_waiting) &&
                       plan_find(edit->plan, PLAN_REORDER, id);
  PlanEntry reorder = {.action = PLAN_REORDER, .id = id, .detail = is_repeat ? PLAN_LAST : ""};
  if (may_be_early && !plan_has(edit->plan, reorder)) {
    plan_add(edit->findings, reorder);
    edit->has_cascading_error = edit->is_urgent;
  }
  // Clang recovers from an error in a specialization by declaring a template.
  edit->has_cascading_error |= definition->unit->is_specialization;
  if (has_masked && !is_explained)
    plan_add(edit->findings, (PlanEntry){.action = PLAN_REVEAL, .id = id});
  if (edit->is_superseded && !only_declares)
    plan_add(edit->findings, (PlanEntry){.action = PLAN_DROP, .id = id});
  plan_add(edit->findings, (PlanEntry){.action = PLAN_BREAK, .id = id, .detail = failure});
  return FALSE;
}

static void declare(Edit *edit, Definition *definition) {
  if (!definitions_generated_declaration(edit->all, definition))
    parse_again(edit, definition, TRUE);
}

// Without a broken specialization or overload, its users would compile, and quietly use another.
static gboolean has_alternative(Definitions *all, const Definition *definition) {
  EACH_NAME (name, definition->unit->names) {
    GPtrArray *definers = definitions_named(all, name);
    for (guint i = 0; i < definers->len; i++)
      if (definers->pdata[i] != definition &&
          ((Definition *)definers->pdata[i])->unit->is_definition)
        return TRUE;
  }
  const char *found_as = definition->unit->adl_name;
  g_autoptr(GList) patterns = found_as ? definitions_users(all, found_as) : NULL;
  return patterns || definition->unit->is_specialization;
}

static void replay(Edit *edit, Definition *definition) {
  Definitions *all = edit->all;
  gboolean is_dropped = plan_find(edit->plan, PLAN_DROP, definition->unit->id) != NULL;
  const BridgeUnit *before = definition->unit;
  if (!is_dropped && !parse_again(edit, definition, FALSE)) {
    definitions_withdraw(all, definition, DEFINITION_BROKEN);
    definitions_invalidate_users(all, definition, FALSE);
    if (definition->unit->has_placeholder && has_alternative(all, definition) &&
        plan_find(edit->plan, PLAN_BREAK, definition->unit->id))
      declare(edit, definition);
  } else if (definition->unit == before) {
    definitions_set_state(all, definition, DEFINITION_GONE); // Its text declares nothing any more.
    definitions_invalidate_users(all, definition, FALSE);
  }
}

static gboolean is_waiting(G_GNUC_UNUSED Walk *walk, Definition *definition) {
  return definition->state == DEFINITION_WAITING;
}

static void take(Walk *walk, Definition *definition, gboolean only_declares) {
  Edit *edit = walk->data;
  edit->is_urgent = walk->is_urgent;
  (only_declares ? declare : replay)(edit, definition);
}

static Walk new_walk(Edit *edit, gboolean is_urgent) {
  return (Walk){.all = edit->all,
                .is_pending = is_waiting,
                .take = take,
                .data = edit,
                .is_replay = TRUE,
                .allowed = is_urgent ? POSTPONED_TO_THE_END : edit->allowed,
                .is_urgent = is_urgent,
                .position = edit_position(edit),
                .positions = edit->positions};
}

void replay_ready(Edit *edit) {
  for (gboolean has_replayed = TRUE; has_replayed && edit->all->waiting.head;) {
    Walk walk = new_walk(edit, FALSE);
    g_autoptr(GList) waiting = g_list_copy(edit->all->waiting.head);
    has_replayed = FALSE;
    for (GList *link = waiting; link; link = link->next)
      has_replayed |= is_waiting(&walk, link->data) && dependencies_take(&walk, link->data);
  }
}

// Whether the next declaration could use a definition without naming it.
static gboolean is_implied(Edit *edit, const BridgeUnit *unit) {
  if (unit->adl_name)
    return edit_names_any(edit, unit->adl_types);
  return edit_names_any(edit, unit->owners) || edit_names_any(edit, unit->names);
}

// Whether the next declaration names a definition's class or namespaces as well.
static gboolean is_named_in_full(Edit *edit, const BridgeUnit *unit) {
  g_auto(GStrv) components = g_strsplit(unit->names->pdata[0], "::", -1);
  for (char **scope = components; scope[1]; scope++)
    if (!g_hash_table_contains(edit->words, g_intern_string(*scope)))
      return FALSE;
  return TRUE;
}

// Returns FALSE as replay_named does.
static gboolean replay_if_named(Edit *edit, Walk *walk, Definition *definition,
                                gboolean with_implied) {
  BridgeUnit *unit = definition->unit;
  gboolean is_named = edit_names_any(edit, unit->names) && !unit->is_specialization &&
                      (with_implied || is_named_in_full(edit, unit));
  if ((unit->owners->len > 0 && definition_is_only_linked(definition)) ||
      (definition->postponement == POSTPONED_TO_THE_END && !(is_named && walk->is_forced)))
    return TRUE;
  gboolean is_wanted =
      is_named || unit->kind == BRIDGE_DIRECTIVE || (with_implied && is_implied(edit, unit));
  return !is_wanted || dependencies_take(walk, definition) ||
         (is_named && dependencies_declare(walk, definition)) ||
         !has_alternative(edit->all, definition);
}

gboolean replay_named(Edit *edit, gboolean with_implied, gboolean is_forced) {
  if (!edit->all->waiting.head)
    return TRUE;
  Walk walk = new_walk(edit, TRUE);
  walk.is_forced = is_forced;
  gboolean is_safe = TRUE;
  // A replay can repair a broken definition, which then waits too.
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (guint count = G_MAXUINT; count != g_hash_table_size(seen);) {
    count = g_hash_table_size(seen);
    g_autoptr(GList) waiting = g_list_copy(edit->all->waiting.head);
    for (GList *link = waiting; link; link = link->next)
      if (g_hash_table_add(seen, link->data))
        is_safe &= replay_if_named(edit, &walk, link->data, with_implied);
  }
  return is_safe;
}

// The definitions that never become ready are in a cycle that no prototype can break. They are
// replayed in order.
void replay_rest(Edit *edit) {
  edit->is_urgent = FALSE;
  for (edit->allowed = NOT_POSTPONED; edit->allowed < POSTPONED_TO_THE_END; edit->allowed++)
    replay_ready(edit);
  for (replay_ready(edit); edit->all->waiting.head; replay_ready(edit))
    replay(edit, edit->all->waiting.head->data);
  edit->allowed = NOT_POSTPONED;
}
