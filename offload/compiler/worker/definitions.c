#include "offload/compiler/worker/definitions.h"

static void definition_free(Definition *definition) {
  g_free(definition->reason);
  g_free(definition);
}

Definitions *definitions_new(Bridge *bridge) {
  Definitions *all = g_new0(Definitions, 1);
  all->bridge = bridge;
  all->by_id =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)definition_free);
  all->definers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
  all->companions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
  all->users = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
  all->directives = g_hash_table_new(NULL, NULL);
  all->hidden = g_ptr_array_new();
  all->touched = g_ptr_array_new();
  return all;
}

void definitions_free(Definitions *all) {
  GHashTable *tables[] = {all->by_id, all->definers, all->companions, all->users, all->directives};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    g_hash_table_unref(tables[i]);
  g_ptr_array_unref(all->hidden);
  g_ptr_array_unref(all->touched);
  g_queue_clear(&all->waiting);
  g_queue_clear(&all->conditionals);
  g_free(all);
}

static int compare(const void *left, const void *right, G_GNUC_UNUSED void *data) {
  const Definition *first = left, *second = right;
  if (first->order != second->order)
    return first->order < second->order ? -1 : 1;
  return (first->written > second->written) - (first->written < second->written);
}

static GPtrArray *array_at(GHashTable *index, const char *name) {
  if (!g_hash_table_contains(index, name))
    g_hash_table_insert(index, (char *)name, g_ptr_array_new());
  return g_hash_table_lookup(index, name);
}

GPtrArray *definitions_named(Definitions *all, const char *name) {
  return array_at(all->definers, name);
}

GPtrArray *definitions_companions(Definitions *all, const char *name) {
  return array_at(all->companions, name);
}

static GHashTable *users_of(Definitions *all, const char *name) {
  if (!g_hash_table_contains(all->users, name))
    g_hash_table_insert(all->users, (char *)name, g_hash_table_new(NULL, NULL));
  return g_hash_table_lookup(all->users, name);
}

GList *definitions_users(Definitions *all, const char *name) {
  return g_list_sort_with_data(g_hash_table_get_keys(users_of(all, name)), compare, NULL);
}

GList *definitions_all(Definitions *all) {
  GList *list = NULL;
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, all->by_id);
  for (void *definition = NULL; g_hash_table_iter_next(&iterator, NULL, &definition);)
    if (((Definition *)definition)->state != DEFINITION_GONE)
      list = g_list_prepend(list, definition);
  return g_list_sort_with_data(list, compare, NULL);
}

Definition *definitions_generated_declaration(Definitions *all, const Definition *definition) {
  g_autofree char *id = g_strconcat(definition->unit->id, BRIDGE_DECLARATION_SUFFIX, NULL);
  Definition *declaration = g_hash_table_lookup(all->by_id, id);
  return declaration && declaration->state == DEFINITION_LIVE ? declaration : NULL;
}

gboolean definitions_is_broken(Definitions *all, const char *name) {
  GPtrArray *definers = definitions_named(all, name);
  for (guint i = 0; i < definers->len; i++)
    if (((Definition *)definers->pdata[i])->state == DEFINITION_BROKEN)
      return TRUE;
  return FALSE;
}

// A later overload is visible if it takes a type that also came later. Only an edit can have made
// the user pass that type, and then the user is meant to call this overload.
gboolean definitions_is_seen(Definitions *all, const Definition *other, const Definition *user) {
  if (other->order < user->visible_before)
    return TRUE;
  if (!other->unit->adl_name || other->unit->kind != BRIDGE_FUNCTION)
    return FALSE;
  EACH_NAME (name, other->unit->interface_uses) {
    GPtrArray *definers = definitions_named(all, name);
    if (definers->len > 0 && ((Definition *)definers->pdata[0])->order > user->visible_before)
      return TRUE;
  }
  return FALSE;
}

gboolean definition_declares(const Definition *definition, const char *name) {
  return g_ptr_array_find(definition->unit->names, name, NULL);
}

gboolean definition_belongs_to(const Definition *definition, const char *name) {
  return g_ptr_array_find(definition->unit->owners, name, NULL);
}

gboolean definition_is_only_linked(const Definition *member) {
  BridgeKind kind = member->unit->kind;
  return (kind == BRIDGE_FUNCTION || kind == BRIDGE_VARIABLE) && !member->unit->is_specialization;
}

const char *definitions_short_name(const char *name) {
  const char *colon = strrchr(name, ':');
  return colon ? colon + 1 : name;
}

static void set_in_array(GPtrArray *array, Definition *definition, gboolean is_in) {
  if (is_in)
    g_ptr_array_add(array, definition);
  else
    g_ptr_array_remove(array, definition);
}

static void set_in_set(GHashTable *set, Definition *definition, gboolean is_in) {
  if (is_in)
    g_hash_table_add(set, definition);
  else
    g_hash_table_remove(set, definition);
}

void definitions_set_indexed(Definitions *all, Definition *definition, gboolean is_indexed) {
  BridgeUnit *unit = definition->unit;
  EACH_NAME (name, unit->names)
    set_in_array(definitions_named(all, name), definition, is_indexed);
  EACH_NAME (name, unit->adl_name && unit->owners->len == 0 ? unit->adl_types : unit->owners)
    if (!definition_declares(definition, name))
      set_in_array(definitions_companions(all, name), definition, is_indexed);
  // A variable keeps its value when something in its initialiser changes, so those uses are not
  // indexed.
  GPtrArray *lists[] = {unit->interface_uses, unit->body_uses};
  for (gsize i = 0; i < (unit->kind == BRIDGE_VARIABLE ? 1 : 2); i++)
    EACH_NAME (name, lists[i])
      set_in_set(users_of(all, name), definition, is_indexed);
  if (unit->kind == BRIDGE_DIRECTIVE)
    set_in_set(all->directives, definition, is_indexed);
}

void definitions_add(Definitions *all, Definition *definition) {
  // A generated prototype has the same id as the previous one, which stays in the table under
  // another key.
  const char *id = definition->unit->id;
  void *key = NULL, *earlier = NULL;
  if (g_hash_table_steal_extended(all->by_id, id, &key, &earlier)) {
    g_hash_table_insert(all->by_id, g_strdup_printf("%s:%" G_GUINT64_FORMAT, id, ++all->clock),
                        earlier);
    g_free(key);
  }
  g_hash_table_insert(all->by_id, g_strdup(id), definition);
  definitions_set_indexed(all, definition, TRUE);
}

void definitions_set_state(Definitions *all, Definition *definition, DefinitionState state) {
  if (definition->state == DEFINITION_WAITING)
    g_queue_remove(&all->waiting, definition);
  else if (definition->state != DEFINITION_REPLACING)
    g_ptr_array_add(all->touched, definition);
  if (state == DEFINITION_WAITING)
    g_queue_insert_sorted(&all->waiting, definition, compare, NULL);
  if (state == DEFINITION_GONE && definition->state != DEFINITION_GONE)
    definitions_set_indexed(all, definition, FALSE);
  definition->state = state;
}

// Clang stores a member or a specialization inside its owner, so the owner must be replayed too. An
// owner that was parsed after the member is a successor, which never held it.
void definitions_invalidate_owners(Definitions *all, Definition *member) {
  EACH_NAME (name, member->unit->owners) {
    g_autoptr(GPtrArray) owners = g_ptr_array_copy(definitions_named(all, name), NULL, NULL);
    for (guint i = 0; i < owners->len; i++) {
      Definition *owner = owners->pdata[i];
      if (owner->parsed < member->parsed && !definition_belongs_to(owner, name))
        definitions_invalidate(all, owner, TRUE);
    }
  }
}

static gboolean shares_a_name(const Definition *one, const Definition *other) {
  EACH_NAME (name, one->unit->names)
    if (definition_declares(other, name))
      return TRUE;
  return FALSE;
}

static DefinitionState state_when_invalid(const Definition *definition) {
  return definition->unit->kind == BRIDGE_STATEMENT || definition->is_generated
             ? DEFINITION_GONE
             : DEFINITION_WAITING;
}

static void invalidate_users_of(Definitions *all, Definition *changed, const char *name,
                                gboolean only_templates);

void definitions_withdraw(Definitions *all, Definition *definition, DefinitionState state) {
  g_autoptr(GPtrArray) also = g_ptr_array_new();
  gboolean was_live = definition->state == DEFINITION_LIVE;
  if (was_live) {
    bridge_hide(all->bridge, definition->unit, also);
    g_ptr_array_add(all->hidden, definition->unit);
    definition->has_cascaded = definition->is_declared = definition->is_forward = FALSE;
  }
  definition->hidden = ++all->clock;
  definitions_set_state(all, definition, state);
  for (guint i = 0; i < also->len; i++) {
    Definition *other = ((BridgeUnit *)also->pdata[i])->data;
    if (!other || other->state != DEFINITION_LIVE)
      continue;
    // Another declaration of the same entity has the same users, so they are not invalidated twice.
    if (shares_a_name(definition, other))
      definitions_withdraw(all, other, state_when_invalid(other));
    else
      definitions_invalidate(all, other, other->unit->kind != BRIDGE_FUNCTION);
  }
  if (!was_live)
    return;
  definitions_invalidate_owners(all, definition);
  // A class that names this one in `friend class` must be replayed before the successor is
  // declared. It does not need the successor to compile.
  EACH_NAME (name, definition->unit->names) {
    g_autofree char *as_class = g_strconcat("~", name, NULL);
    invalidate_users_of(all, definition, g_intern_string(as_class), FALSE);
  }
}

void definitions_invalidate(Definitions *all, Definition *definition, gboolean in_interface) {
  gboolean was_live = definition->state == DEFINITION_LIVE;
  if (definition->unit->kind == BRIDGE_CONDITIONAL) {
    if (was_live && !g_queue_find(&all->conditionals, definition))
      g_queue_insert_sorted(&all->conditionals, definition, compare, NULL);
    return;
  }
  if (was_live)
    definitions_withdraw(all, definition, state_when_invalid(definition));
  if (was_live && definition->is_generated)
    definitions_invalidate_users(all, definition, FALSE);
  if (definition->state != DEFINITION_WAITING || definition->has_cascaded ||
      !(was_live || in_interface))
    return;
  definition->has_cascaded = in_interface;
  definitions_invalidate_users(all, definition, !in_interface);
}

static void invalidate_users_of(Definitions *all, Definition *changed, const char *name,
                                gboolean only_templates) {
  guint64 hidden_at = changed->hidden;
  g_autoptr(GList) users = definitions_users(all, name);
  for (GList *link = users; link; link = link->next) {
    Definition *user = link->data;
    BridgeUnit *unit = user->unit;
    gboolean saw_only_successor = user->state == DEFINITION_LIVE && user->parsed > hidden_at;
    if (user == changed || saw_only_successor || (only_templates && unit->kind != BRIDGE_TEMPLATE))
      continue;
    user->has_new_macro |= changed->unit->kind == BRIDGE_MACRO;
    definitions_invalidate(all, user, g_ptr_array_find(unit->interface_uses, name, NULL));
  }
}

// A using-directive changes only when a namespace alias does. Which names were found through it is
// not recorded, so all users of the namespace are invalidated.
static void invalidate_users_of_namespace(Definitions *all, Definition *directive) {
  g_autofree char *prefix =
      g_strconcat(strrchr(directive->unit->names->pdata[0], ' ') + 1, "::", NULL);
  g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(all->users), (GCompareFunc)strcmp);
  for (GList *link = names; link; link = link->next)
    if (g_str_has_prefix(link->data, prefix))
      invalidate_users_of(all, directive, link->data, FALSE);
}

// With only_templates, plain callers are left alone, since they are linked to the successor. A
// template has recorded the old declaration, and would find both.
void definitions_invalidate_users(Definitions *all, Definition *changed, gboolean only_templates) {
  BridgeUnit *unit = changed->unit;
  EACH_NAME (name, unit->names)
    invalidate_users_of(all, changed, name, only_templates);
  if (unit->kind == BRIDGE_DIRECTIVE)
    invalidate_users_of_namespace(all, changed);
  g_autoptr(GList) patterns = only_templates ? NULL : definitions_adl_callers(all, changed);
  for (GList *link = patterns; link; link = link->next)
    if (((Definition *)link->data)->parsed < changed->hidden)
      definitions_invalidate(all, link->data, TRUE);
}

GList *definitions_adl_callers(Definitions *all, Definition *function) {
  const char *name = function->unit->adl_name;
  g_autoptr(GList) patterns = name ? definitions_users(all, name) : NULL;
  GList *finders = NULL;
  for (GList *link = patterns; link; link = link->next) {
    Definition *pattern = link->data;
    if (pattern != function && pattern->state == DEFINITION_LIVE &&
        bridge_instance_may_call(all->bridge, pattern->unit, function->unit))
      finders = g_list_append(finders, pattern);
  }
  return finders;
}
