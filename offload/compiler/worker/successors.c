// Adds each new unit to the table, in place of the definition that it replaces, and invalidates the
// earlier code whose meaning it changes.
#include "offload/compiler/worker/edit.h"

static gboolean are_overloads(const BridgeUnit *one, const BridgeUnit *other) {
  return (one->adl_name && other->adl_name) || one->is_specialization || other->is_specialization ||
         (one->kind == BRIDGE_FUNCTION && other->kind == BRIDGE_FUNCTION);
}

// A hidden definition of the name that the unit was found to collide with, or that is of another
// kind.
static Definition *find_collision(Edit *edit, BridgeUnit *unit, const char *name,
                                  const Definition *except) {
  GPtrArray *definers = definitions_named(edit->all, name);
  for (guint i = 0; i < definers->len; i++) {
    Definition *other = definers->pdata[i];
    gboolean is_replacing = other->state == DEFINITION_REPLACING;
    gboolean has_collided =
        is_replacing && unit->is_specialization == other->unit->is_specialization &&
        g_strcmp0(g_hash_table_lookup(edit->positions, other), edit_position(edit)) == 0;
    if (other != except && (has_collided || ((is_replacing || other->state == DEFINITION_BROKEN) &&
                                             !are_overloads(unit, other->unit))))
      return other;
  }
  return NULL;
}

// The hidden definition whose place a unit of the cell takes.
static Definition *find_predecessor(Edit *edit, BridgeUnit *unit, const char *name) {
  Definition *same = unit->predecessor ? unit->predecessor->data : NULL;
  gboolean is_hidden = same && (same->state != DEFINITION_LIVE || unit->kind == BRIDGE_MACRO);
  return is_hidden && g_ptr_array_find(definitions_named(edit->all, name), same, NULL)
             ? same
             : find_collision(edit, unit, name, NULL);
}

// Code that was parsed while an overload was hidden may have been bound to another overload. That
// is right only for code whose order lies between the two.
static void rebind_callers(Definitions *all, Definition *old, const char *name) {
  GPtrArray *overloads = definitions_named(all, name);
  guint64 first = old->order;
  for (guint i = 0; i < overloads->len; i++)
    first = MIN(first, ((Definition *)overloads->pdata[i])->order);
  g_autoptr(GList) users = old->unit->adl_name ? definitions_users(all, name) : NULL;
  for (GList *link = users; link; link = link->next) {
    Definition *user = link->data;
    if (user->state == DEFINITION_LIVE && user->parsed > old->hidden &&
        (user->order > old->order || user->order < first) && !definition_declares(user, name))
      definitions_invalidate(all, user, g_ptr_array_find(user->unit->interface_uses, name, NULL));
  }
}

// A library's template may have been instantiated with a call of the old operator. Only declaring
// the operands' types again discards such instances.
static void renew_operand_types(Definitions *all, const Definition *function) {
  const BridgeUnit *unit = function->unit;
  if (!unit->adl_name || !g_str_has_prefix(unit->adl_name, "?operator") || !unit->predecessor)
    return;
  EACH_NAME (name, unit->interface_uses) {
    g_autoptr(GPtrArray) types = g_ptr_array_copy(definitions_named(all, name), NULL, NULL);
    for (guint i = 0; i < types->len; i++)
      if (((Definition *)types->pdata[i])->parsed < ((Definition *)unit->predecessor->data)->parsed)
        definitions_invalidate(all, types->pdata[i], TRUE);
  }
}

static void succeed(Definitions *all, Definition *definition, Definition *old, const char *name) {
  BridgeUnit *unit = definition->unit;
  gboolean completes = unit->is_definition || !old->unit->is_definition;
  if (unit->kind == BRIDGE_MACRO || old->state == DEFINITION_BROKEN)
    old->hidden = ++all->clock;
  if (!completes && (unit->kind != BRIDGE_FUNCTION || old->state != DEFINITION_REPLACING))
    return;
  if (!old->is_declared && !(unit->kind == BRIDGE_MACRO && unit->keeps_interface))
    definitions_invalidate_users(all, old, unit->keeps_interface);
  if (!old->is_declared && !unit->was_declared && old->state == DEFINITION_REPLACING &&
      definitions_named(all, name)->len > 2)
    rebind_callers(all, old, name);
  if (completes && !unit->keeps_interface && unit->kind == BRIDGE_FUNCTION)
    renew_operand_types(all, definition);
  old->is_declared = TRUE;
  if (completes) {
    definition->order = MIN(definition->order, old->order);
    definitions_set_state(all, old, DEFINITION_GONE);
  }
}

// Running a cell again must not pile up its prototypes and includes.
static void drop_repeats(Definitions *all, Definition *definition, const char *name) {
  BridgeUnit *unit = definition->unit;
  GPtrArray *definers = definitions_named(all, name);
  for (guint i = definers->len; i-- > 0;) {
    Definition *other = definers->pdata[i];
    if (other != definition && other->state != DEFINITION_REPLACING &&
        other->unit->kind == unit->kind && other->unit->is_definition == unit->is_definition &&
        unit->kind != BRIDGE_MACRO && g_str_equal(other->unit->source, unit->source)) {
      definition->order = MIN(definition->order, other->order);
      // Clang has made the two redeclarations of one entity, so the new one owns what the old one
      // did.
      if (other->state == DEFINITION_LIVE)
        definition->parsed = MIN(definition->parsed, other->parsed);
      definitions_set_state(all, other, DEFINITION_GONE);
    }
  }
}

// A broken definition is replayed when something that it uses changes, and so are those that were
// broken because it was missing. The replay is postponed, since the rest of the cell may be part of
// the repair.
static void revive_users(Edit *edit, const char *name) {
  g_autoptr(GList) users = definitions_users(edit->all, name);
  for (GList *link = users; link; link = link->next) {
    Definition *user = link->data;
    if (user->state != DEFINITION_BROKEN || user->hidden > edit->start)
      continue;
    Definition *placeholder = definitions_generated_declaration(edit->all, user);
    if (placeholder && !user->unit->can_be_declared)
      definitions_invalidate(edit->all, placeholder, TRUE);
    definitions_withdraw(edit->all, user, DEFINITION_WAITING);
    user->postponement = MAX(user->postponement, POSTPONED_UNTIL_NAMED);
    // Some code may have been compiled without it in the meantime.
    definitions_invalidate_users(edit->all, user, FALSE);
    if (user->unit->is_specialization) {
      user->parsed = ++edit->all->clock;
      user->is_early = TRUE;
      definitions_invalidate_owners(edit->all, user);
    }
    EACH_NAME (own, user->unit->names)
      revive_users(edit, own);
    EACH_NAME (owner, user->unit->owners)
      revive_users(edit, owner);
    if (user->unit->adl_name)
      revive_users(edit, user->unit->adl_name);
  }
}

// The new type's own members may need prototypes that mention it, so those come back now.
static void note_forward(Definitions *all, const char *name) {
  g_autoptr(GPtrArray) definers = g_ptr_array_copy(definitions_named(all, name), NULL, NULL);
  for (guint i = 0; i < definers->len; i++) {
    Definition *old = definers->pdata[i];
    if (old->state == DEFINITION_REPLACING && !old->is_forward) {
      old->is_forward = TRUE;
      definitions_invalidate_users(all, old, FALSE);
    }
  }
}

// A cell that defines a function again and adds an overload is an edit of the cell that it came
// from, so the overload takes its place beside that function, and earlier callers see it.
static void join_overloads(Edit *edit, Definition *definition, const char *name) {
  GPtrArray *definers = definitions_named(edit->all, name);
  for (guint i = 0; i < definers->len; i++) {
    Definition *other = definers->pdata[i];
    if (other->unit->adl_name && other->unit->is_definition && other->order < edit->start &&
        (other->state == DEFINITION_REPLACING || other->written > edit->start))
      definition->order = MIN(definition->order, other->order);
  }
  g_autoptr(GList) users =
      definition->order < edit->start ? definitions_users(edit->all, name) : NULL;
  for (GList *link = users; link; link = link->next) {
    Definition *user = link->data;
    if (user->written < edit->start && user->visible_before > definition->order)
      definitions_invalidate(edit->all, user,
                             g_ptr_array_find(user->unit->interface_uses, name, NULL));
  }
}

// In a fresh file, templates are instantiated at the end, where they find every overload.
static void reach_instances(Edit *edit, Definition *function) {
  g_autoptr(GList) patterns = definitions_adl_callers(edit->all, function);
  for (GList *link = patterns; link; link = link->next)
    if (((Definition *)link->data)->order < edit->start)
      definitions_invalidate(edit->all, link->data, TRUE);
}

// Instances that should have used a new specialization are discarded by replaying their template,
// unless this cell defined the template.
static void precede_instances(Edit *edit, Definition *specialization) {
  gboolean has_earlier_owner = FALSE;
  EACH_NAME (name, specialization->unit->owners) {
    GPtrArray *owners = definitions_named(edit->all, name);
    for (guint i = 0; i < owners->len; i++)
      has_earlier_owner |= ((Definition *)owners->pdata[i])->order < edit->start;
  }
  if (!has_earlier_owner || specialization->hoisted_in == edit->start)
    return;
  specialization->hoisted_in = edit->start;
  definitions_invalidate(edit->all, specialization, TRUE);
  specialization->is_early = TRUE;
}

// The definition is in the table before its predecessor's users are invalidated, since it may have
// used one of them.
static Definition *add_definition(Edit *edit, BridgeUnit *unit) {
  Definitions *all = edit->all;
  Definition *definition = g_new0(Definition, 1);
  definition->unit = unit;
  definition->order = definition->written = ++all->clock;
  definition->visible_before = definition->parsed = ++all->clock;
  unit->data = definition;
  definitions_add(all, definition);
  gboolean is_new = TRUE;
  EACH_NAME (name, unit->names) {
    Definition *old = find_predecessor(edit, unit, name);
    if (old && (unit->predecessor != old->unit ||
                g_strcmp0(g_hash_table_lookup(edit->positions, old), edit_position(edit)) != 0))
      edit_doubt_guess(edit, old->unit->id);
    if (old)
      succeed(all, definition, old, name);
    // A prototype stands for the hidden definition, and may also replace a prototype.
    Definition *prototype =
        old && old->state != DEFINITION_GONE ? find_collision(edit, unit, name, old) : NULL;
    if (prototype && !prototype->unit->is_definition)
      succeed(all, definition, prototype, name);
    drop_repeats(all, definition, name);
    is_new = is_new && !old && definition->order == definition->written;
    if (unit->kind == BRIDGE_MACRO)
      successors_note_macro(edit, name + strlen("#"));
    if (is_new && unit->adl_name && !unit->was_declared) {
      join_overloads(edit, definition, name);
      reach_instances(edit, definition);
    }
  }
  if (edit->reopened) {
    definition->order = MIN(definition->order, edit->reopened->order);
    definition->conditional = edit->reopened->unit->id;
  }
  return definition;
}

static Definition *add_generated(Edit *edit, BridgeUnit *unit) {
  const Definition *whole = edit->replaying;
  Definition *definition = g_new(Definition, 1);
  *definition = (Definition){.unit = unit,
                             .order = whole->order,
                             .written = whole->written - 1,
                             .visible_before = whole->visible_before,
                             .parsed = ++edit->all->clock,
                             .is_generated = TRUE};
  unit->data = definition;
  unit->summary = "";
  definitions_add(edit->all, definition);
  return definition;
}

// A template compiles even if a function that it calls is broken. The use stays recorded, so that
// the template is replayed when the function is repaired.
static void keep_broken_uses(Definitions *all, GPtrArray *before, GPtrArray *now) {
  EACH_NAME (name, before)
    if (definitions_is_broken(all, name) && !g_ptr_array_find(now, name, NULL))
      g_ptr_array_add(now, (char *)name);
}

static Definition *restore(Definitions *all, Definition *replayed, BridgeUnit *unit) {
  keep_broken_uses(all, replayed->unit->interface_uses, unit->interface_uses);
  keep_broken_uses(all, replayed->unit->body_uses, unit->body_uses);
  definitions_set_indexed(all, replayed, FALSE);
  replayed->unit = unit;
  unit->data = replayed;
  definitions_set_indexed(all, replayed, TRUE);
  definitions_set_state(all, replayed, DEFINITION_LIVE);
  replayed->parsed = ++all->clock;
  replayed->is_early = FALSE;
  if (replayed->has_new_macro && !unit->keeps_interface && !replayed->has_cascaded)
    definitions_invalidate_users(all, replayed, FALSE);
  replayed->has_new_macro = FALSE;
  return replayed;
}

void successors_note_unit(Edit *edit, BridgeUnit *unit) {
  Definition *definition = NULL;
  if (!edit->replaying)
    definition = add_definition(edit, unit);
  else if (edit->only_declares)
    definition = add_generated(edit, unit);
  else if (edit->replaying->state == DEFINITION_WAITING)
    definition = restore(edit->all, edit->replaying, unit);
  EACH_NAME (name, unit->names) {
    if (unit->kind == BRIDGE_CONSTANT && !unit->is_definition && !unit->is_specialization)
      note_forward(edit->all, name);
    revive_users(edit, name);
  }
  if (unit->adl_name)
    revive_users(edit, unit->adl_name);
  EACH_NAME (owner, unit->adl_name ? unit->interface_uses : unit->owners)
    revive_users(edit, owner);
  if (definition)
    edit_reorder(edit, definition);
  if (definition && unit->follows_instance)
    precede_instances(edit, definition);
}

void successors_note_macro(Edit *edit, const char *macro) {
  g_autofree char *text = g_strconcat("#?", macro, NULL);
  const char *name = g_intern_string(text);
  g_autoptr(GList) users = definitions_users(edit->all, name);
  for (GList *link = users; link; link = link->next) {
    Definition *user = link->data;
    if (user->written > edit->start || user->state == DEFINITION_BROKEN ||
        !bridge_tests_changed(edit->all->bridge, user->unit))
      continue;
    user->has_new_macro = TRUE;
    definitions_invalidate(edit->all, user,
                           g_ptr_array_find(user->unit->interface_uses, name, NULL));
  }
  revive_users(edit, name);
}

gboolean successors_exist(Edit *edit, const Definition *definition) {
  EACH_NAME (name, definition->unit->names) {
    GPtrArray *definers = definitions_named(edit->all, name);
    for (guint i = 0; i < definers->len; i++) {
      Definition *other = definers->pdata[i];
      if (other->state == DEFINITION_LIVE && other->written > edit->start &&
          other->unit->is_definition &&
          other->unit->is_specialization == definition->unit->is_specialization)
        return TRUE;
    }
  }
  return FALSE;
}
