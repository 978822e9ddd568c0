// Follows the plan through a cell, and learns from the cell's errors what to add to it.
#include "offload/compiler/worker/edit.h"

Edit *edit_new(Definitions *all) {
  Edit *edit = g_new0(Edit, 1);
  edit->all = all;
  edit->plan = plan_new();
  edit->findings = plan_new();
  edit->positions = g_hash_table_new(NULL, NULL);
  edit->words = g_hash_table_new(NULL, NULL);
  return edit;
}

void edit_free(Edit *edit) {
  g_array_unref(edit->plan);
  g_array_unref(edit->findings);
  g_hash_table_unref(edit->positions);
  g_hash_table_unref(edit->words);
  g_free(edit->position);
  g_free(edit);
}

const char *edit_position(Edit *edit) {
  if (!edit->position)
    edit->position = bridge_position(edit->all->bridge);
  return edit->position;
}

static void forget_position(Edit *edit) { g_clear_pointer(&edit->position, g_free); }

static gboolean is_in_order(Edit *edit) { return plan_find(edit->plan, PLAN_IN_ORDER, "") != NULL; }

// Whether the plan replaces a whole definition, or so many of its names that none is left.
static gboolean replaces_whole(const Plan *plan, const Definition *definition) {
  guint names = 0;
  for (guint i = 0; i < plan->len; i++) {
    const PlanEntry *entry = plan_at(plan, i);
    if (entry->action != PLAN_REPLACE || !g_str_equal(entry->id, definition->unit->id))
      continue;
    if (!*entry->detail)
      return TRUE;
    names += definition_declares(definition, g_intern_string(entry->detail));
  }
  return names > 0 && names >= definition->unit->names->len;
}

// Returns the definition that the part becomes, or NULL if it stays a member of the whole.
static Definition *detach(Edit *edit, Definition *whole, const char *part) {
  Definitions *all = edit->all;
  definitions_set_indexed(all, whole, FALSE);
  BridgeUnit *unit = bridge_detach(all->bridge, whole->unit, part);
  definitions_set_indexed(all, whole, TRUE);
  if (!unit) {
    definitions_invalidate(all, whole, TRUE);
    return NULL;
  }
  Definition *definition = g_new(Definition, 1);
  *definition = (Definition){.unit = unit,
                             .order = whole->order,
                             .written = whole->written,
                             .visible_before = whole->visible_before,
                             .parsed = whole->parsed,
                             .is_generated = TRUE};
  unit->data = definition;
  definitions_add(all, definition);
  return definition;
}

static void replace(Edit *edit, const PlanEntry *entry) {
  Definition *definition = g_hash_table_lookup(edit->all->by_id, entry->id);
  if (!definition || definition->state == DEFINITION_GONE ||
      definition->state == DEFINITION_REPLACING)
    return;
  if (!replaces_whole(edit->plan, definition))
    definition = detach(edit, definition, entry->detail);
  if (!definition)
    return;
  g_hash_table_insert(edit->positions, definition, (char *)entry->position);
  definitions_withdraw(edit->all, definition, DEFINITION_REPLACING);
}

void edit_reorder(Edit *edit, Definition *definition) {
  const char *id = definition->unit->id;
  if (!plan_find(edit->plan, PLAN_REORDER, id))
    return;
  definition->is_early = definition->unit->is_specialization;
  if (plan_has(edit->plan, (PlanEntry){.action = PLAN_REORDER, .id = id, .detail = PLAN_LAST}))
    definition->postponement = POSTPONED_TO_THE_END;
  else if (!definition->is_early)
    definition->postponement = POSTPONED_UNTIL_NAMED;
}

void edit_doubt_guess(Edit *edit, const char *id) {
  if (plan_find(edit->plan, PLAN_GUESS, id))
    plan_add(edit->findings, (PlanEntry){.action = PLAN_GUESS});
}

void edit_begin(Edit *edit, GVariant *plan) {
  edit->start = ++edit->all->clock;
  edit->is_parsed = edit->has_cascading_error = FALSE;
  g_hash_table_remove_all(edit->positions);
  g_array_unref(edit->plan);
  edit->plan = plan_decode(plan);
  g_array_set_size(edit->findings, 0);
  for (guint i = 0; i < edit->plan->len; i++) {
    const PlanEntry *entry = plan_at(edit->plan, i);
    Definition *definition = g_hash_table_lookup(edit->all->by_id, entry->id);
    // Of a definition with several names, the cell may replace only some.
    if (entry->action == PLAN_REPLACE &&
        (!definition || definition->state != DEFINITION_LIVE || definition->unit->names->len != 1))
      edit_doubt_guess(edit, entry->id);
    if (entry->action == PLAN_REPLACE && !is_in_order(edit))
      replace(edit, entry);
    if (entry->action == PLAN_REORDER && definition)
      edit_reorder(edit, definition);
  }
}

static gboolean renew_kind(Edit *edit, GHashTable *words, BridgeKind kind) {
  g_autoptr(GList) all = definitions_all(edit->all);
  gboolean has_found = FALSE;
  for (GList *link = all; link; link = link->next) {
    Definition *definition = link->data;
    if (definition->unit->kind != kind || definition->order > edit->start ||
        definition->unit->owners->len > 0)
      continue;
    EACH_NAME (name, definition->unit->names)
      if (g_hash_table_contains(words, g_intern_string(definitions_short_name(name)))) {
        definitions_invalidate(edit->all, definition, TRUE);
        has_found = TRUE;
      }
  }
  return has_found;
}

// Invalidates the template that the next declaration specializes, which discards its instances. A
// library's template cannot be replayed, so then the user's types among its arguments are
// invalidated.
static void renew(Edit *edit) {
  g_autoptr(GHashTable) words = g_hash_table_new(NULL, NULL);
  bridge_peek_words(edit->all->bridge, TRUE, words);
  if (!renew_kind(edit, words, BRIDGE_TEMPLATE))
    renew_kind(edit, words, BRIDGE_CONSTANT);
}

static gboolean is_planned_here(Edit *edit, PlanAction action, const char *detail) {
  for (guint i = 0; i < edit->plan->len; i++) {
    const PlanEntry *entry = plan_at(edit->plan, i);
    if (entry->action == action && g_str_equal(entry->detail, detail) &&
        g_str_equal(entry->position, edit_position(edit)))
      return TRUE;
  }
  return FALSE;
}

static gboolean is_replaced_later(Edit *edit, const Definition *definition) {
  const char *position = g_hash_table_lookup(edit->positions, definition);
  return definition->state == DEFINITION_REPLACING && position &&
         !g_str_equal(position, edit_position(edit));
}

static gboolean replaces_more(Edit *edit) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, edit->positions);
  for (void *definition = NULL; g_hash_table_iter_next(&iterator, &definition, NULL);)
    if (is_replaced_later(edit, definition))
      return TRUE;
  return FALSE;
}

static void prepare_declaration(Edit *edit) {
  for (GList *link = edit->all->waiting.head; link; link = link->next)
    ((Definition *)link->data)->replays = 0;
  for (guint i = 0; i < edit->plan->len; i++) {
    const PlanEntry *entry = plan_at(edit->plan, i);
    if (entry->action == PLAN_REPLACE && g_str_equal(entry->position, edit_position(edit)) &&
        is_in_order(edit))
      replace(edit, entry);
  }
  // The template's users are not replayed until after the specialization, or they would instantiate
  // the template again.
  if (is_planned_here(edit, PLAN_RENEW, ""))
    renew(edit);
  else
    replay_ready(edit);
  g_hash_table_remove_all(edit->words);
  if (edit->all->waiting.head || replaces_more(edit))
    bridge_peek_words(edit->all->bridge, FALSE, edit->words);
  gboolean with_implied = !is_planned_here(edit, PLAN_RENEW, PLAN_ALONE);
  if (!replay_named(edit, with_implied, is_planned_here(edit, PLAN_FORCE, "")) &&
      replaces_more(edit) && !is_in_order(edit))
    plan_add(edit->findings, (PlanEntry){.action = PLAN_IN_ORDER});
}

static void remove_definition(Edit *edit, Definition *definition) {
  Definitions *all = edit->all;
  if (definition->unit->kind == BRIDGE_MACRO)
    bridge_remove_macro(all->bridge, definition->unit);
  definitions_withdraw(all, definition, DEFINITION_GONE);
  definitions_invalidate_users(all, definition, FALSE);
  if (definition->unit->kind == BRIDGE_MACRO)
    successors_note_macro(edit, (char *)definition->unit->names->pdata[0] + strlen("#"));
}

// Whether later cells have defined again all that a branch defined.
static gboolean is_superseded(GPtrArray *units) {
  gboolean has_defined = FALSE;
  for (guint i = 0; i < units->len; i++) {
    const BridgeUnit *unit = units->pdata[i];
    if (!unit->data || !unit->is_definition)
      continue;
    if (((Definition *)unit->data)->state != DEFINITION_GONE)
      return FALSE;
    has_defined = TRUE;
  }
  return has_defined;
}

// The new branch is parsed as if this cell contained it, and replaces all that the old branch
// defined.
static void change_branch(Edit *edit, Definition *conditional) {
  Definitions *all = edit->all;
  g_autoptr(GPtrArray) units = g_ptr_array_new();
  g_autoptr(GPtrArray) members = g_ptr_array_new();
  bridge_branch_units(all->bridge, conditional->unit, units);
  definitions_set_state(all, conditional, DEFINITION_GONE);
  if (is_superseded(units) || plan_find(edit->plan, PLAN_DROP, conditional->unit->id))
    return;
  for (guint i = 0; i < units->len; i++) {
    Definition *member = ((BridgeUnit *)units->pdata[i])->data;
    if (!member || member->unit != units->pdata[i] || member->state == DEFINITION_GONE ||
        member->unit->kind == BRIDGE_INCLUDE)
      continue;
    g_ptr_array_add(members, member);
    if (member->unit->kind == BRIDGE_CONDITIONAL)
      definitions_set_state(all, member, DEFINITION_GONE);
    else if (member->unit->kind == BRIDGE_MACRO && member->unit->from_header &&
             !conditional->unit->from_header)
      remove_definition(edit,
                        member); // It may be the guard of a header that both branches include.
    else if (member->unit->kind != BRIDGE_MACRO)
      definitions_withdraw(all, member, DEFINITION_REPLACING);
  }
  edit->reopened = conditional;
  bridge_begin_conditional(all->bridge, conditional->unit);
  edit_parse(edit);
  bridge_end_conditional(all->bridge);
  forget_position(edit);
  edit->reopened = NULL;
  for (guint i = 0; i < members->len; i++)
    if (((Definition *)members->pdata[i])->state != DEFINITION_GONE)
      remove_definition(edit, members->pdata[i]);
}

static void change_branches(Edit *edit) {
  Definitions *all = edit->all;
  for (Definition *conditional = NULL;
       !edit->reopened && (conditional = g_queue_pop_head(&all->conditionals));)
    if (conditional->state == DEFINITION_LIVE &&
        bridge_branch_changed(all->bridge, conditional->unit))
      change_branch(edit, conditional);
}

void edit_parse(Edit *edit) {
  do {
    forget_position(edit);
    change_branches(edit);
    if (!bridge_is_at_end(edit->all->bridge))
      prepare_declaration(edit);
  } while (bridge_parse_next(edit->all->bridge));
}

static gboolean is_quoted_in(const char *message, const Definition *definition) {
  EACH_NAME (name, definition->unit->names) {
    g_autofree char *quoted = g_strdup_printf("'%s'", definitions_short_name(name));
    if (strstr(message, quoted))
      return TRUE;
  }
  return FALSE;
}

gboolean edit_names_any(Edit *edit, GPtrArray *names) {
  EACH_NAME (name, names) {
    // All literals with a suffix count as one word.
    const char *word = strstr(name, "operator\"\"") ? "operator\"\"" : definitions_short_name(name);
    if (g_hash_table_contains(edit->words, g_intern_string(word)))
      return TRUE;
  }
  return FALSE;
}

// Whether the declaration being parsed may need something that is hidden.
static gboolean may_need_hidden(Edit *edit) {
  for (guint i = 0; i < edit->all->touched->len; i++) {
    Definition *definition = edit->all->touched->pdata[i];
    BridgeUnit *unit = definition->unit;
    gboolean is_hidden =
        is_replaced_later(edit, definition) || definition->state == DEFINITION_WAITING;
    if (is_hidden && (edit_names_any(edit, unit->names) || edit_names_any(edit, unit->owners) ||
                      edit_names_any(edit, unit->adl_types)))
      return TRUE;
  }
  return FALSE;
}

gboolean edit_note_error(Edit *edit, const BridgeDiagnostic *error) {
  Definition *other = error->conflict ? error->conflict->data : NULL;
  if (edit->replaying) {
    if (!edit->failure) {
      if ((edit->is_urgent || error->follows_instance) && g_hash_table_size(edit->positions) > 1)
        plan_add(edit->findings, (PlanEntry){.action = PLAN_IN_ORDER});
      edit->failure = g_strdup(error->message);
      edit->is_superseded = other && other->written > edit->replaying->written;
    }
    return TRUE;
  }
  const char *position = edit_position(edit);
  if (other && other->written < edit->start) {
    plan_add(edit->findings, (PlanEntry){.action = PLAN_REPLACE,
                                         .id = other->unit->id,
                                         .position = position,
                                         .detail = error->conflict_part});
    return TRUE;
  }
  if (other && other->conditional &&
      (!edit->reopened || other->conditional != edit->reopened->unit->id))
    plan_add(edit->findings, (PlanEntry){.action = PLAN_DROP, .id = other->conditional});
  if (error->follows_instance)
    plan_add(edit->findings,
             (PlanEntry){.action = PLAN_RENEW,
                         .position = position,
                         .detail = is_planned_here(edit, PLAN_RENEW, "") ? PLAN_ALONE : ""});
  if (may_need_hidden(edit))
    plan_add(edit->findings, replaces_more(edit) && !is_in_order(edit)
                                 ? (PlanEntry){.action = PLAN_IN_ORDER}
                                 : (PlanEntry){.action = PLAN_FORCE, .position = position});
  return FALSE;
}

void edit_explain_error(Edit *edit, const char *message, GString *text) {
  g_autoptr(GList) all = definitions_all(edit->all);
  for (GList *link = all; link; link = link->next) {
    Definition *definition = link->data;
    if (definition->state == DEFINITION_BROKEN && definition->reason &&
        is_quoted_in(message, definition))
      g_string_append_printf(text, "%s: note: '%s' no longer compiles: %s\n",
                             definition->unit->place, (char *)definition->unit->names->pdata[0],
                             definition->reason);
  }
}

static void conclude(Edit *edit, Definition *definition, GPtrArray *notices) {
  BridgeUnit *unit = definition->unit;
  const char *name = unit->names->len ? unit->names->pdata[0] : "this declaration";
  const PlanEntry *broken = plan_find(edit->plan, PLAN_BREAK, unit->id);
  definition->is_early = FALSE;
  definition->replays = 0;
  definition->postponement = NOT_POSTPONED;
  if (definition->state == DEFINITION_BROKEN && !unit->is_specialization &&
      successors_exist(edit, definition)) {
    definitions_set_state(edit->all, definition, DEFINITION_GONE);
  } else if (definition->state == DEFINITION_BROKEN && broken) {
    if (g_strcmp0(definition->reason, broken->detail) != 0)
      g_ptr_array_add(notices, g_strdup_printf("%s: warning: '%s' no longer compiles, and will not "
                                               "run until it does: %s\n",
                                               unit->place, name, broken->detail));
    g_free(definition->reason);
    definition->reason = g_strdup(broken->detail);
  } else if (definition->state == DEFINITION_LIVE) {
    g_clear_pointer(&definition->reason, g_free);
    if (unit->was_reset)
      g_ptr_array_add(notices,
                      g_strdup_printf("%s: note: '%s' was initialised again, since what it is "
                                      "made of changed; %%undo brings back the old one\n",
                                      unit->place, name));
    unit->was_reset = FALSE;
  }
}

void edit_end(Edit *edit, GPtrArray *notices) {
  Definitions *all = edit->all;
  edit->is_parsed = TRUE;
  // A hidden definition that the cell did not replace after all is replayed, unless an overload
  // took its name.
  for (guint i = 0; i < all->touched->len; i++) {
    Definition *definition = all->touched->pdata[i];
    if (definition->state != DEFINITION_REPLACING)
      continue;
    edit_doubt_guess(edit, definition->unit->id);
    definitions_invalidate_users(all, definition, FALSE);
    gboolean is_gone = definition->is_generated || successors_exist(edit, definition);
    definitions_set_state(all, definition, is_gone ? DEFINITION_GONE : DEFINITION_WAITING);
  }
  replay_rest(edit);
  // The plan may have reordered a definition that did not have to be replayed after all.
  for (guint i = 0; i < edit->plan->len; i++) {
    const PlanEntry *entry = plan_at(edit->plan, i);
    Definition *definition = g_hash_table_lookup(all->by_id, entry->id);
    if (entry->action == PLAN_REORDER && definition)
      g_ptr_array_add(all->touched, definition);
  }

  for (guint i = 0; i < all->touched->len; i++)
    conclude(edit, all->touched->pdata[i], notices);
  for (guint i = 0; i < all->hidden->len; i++) {
    BridgeUnit *unit = all->hidden->pdata[i];
    bridge_mark_outdated(all->bridge, unit, ((Definition *)unit->data)->state == DEFINITION_BROKEN);
  }
  g_ptr_array_set_size(all->touched, 0);
  g_ptr_array_set_size(all->hidden, 0);
}
