#include "offload/compiler/worker/dependencies.h"

typedef enum {
  NEED_NONE,
  NEED_PREFERRED, // It comes first unless that makes a cycle.
  NEED_FIRM,      // It was parsed first. These needs alone never make a cycle.
} Need;

typedef enum { VISIT_DONE, VISIT_CIRCULAR, VISIT_BLOCKED } Visit;

static gboolean is_owner(const Definition *definition, const char *name) {
  return definition_declares(definition, name) && !definition_belongs_to(definition, name);
}

static gboolean is_any_seen(Definitions *all, const Definition *user, const char *name) {
  GPtrArray *definers = definitions_named(all, name);
  for (guint i = 0; i < definers->len; i++)
    if (is_owner(definers->pdata[i], name) && definitions_is_seen(all, definers->pdata[i], user))
      return TRUE;
  return FALSE;
}

static gboolean has_declaration(Definitions *all, const char *name) {
  GPtrArray *definers = definitions_named(all, name);
  for (guint i = 0; i < definers->len; i++)
    if (!((Definition *)definers->pdata[i])->unit->is_definition)
      return TRUE;
  return FALSE;
}

// Whether a function's callers can do with its separate prototype.
static gboolean has_prototype(Definitions *all, const Definition *function, const char *name) {
  const BridgeUnit *unit = function->unit;
  return unit->kind == BRIDGE_FUNCTION && unit->was_declared && unit->can_be_declared &&
         definition_declares(function, name) && has_declaration(all, name);
}

// Whether lookup would find the name if `user` were parsed now.
static gboolean is_in_scope(Walk *walk, const Definition *user, const char *name) {
  GPtrArray *definers = definitions_named(walk->all, name);
  for (guint i = 0; i < definers->len; i++) {
    Definition *other = definers->pdata[i];
    gboolean is_there = other->state == DEFINITION_LIVE && !walk->is_pending(walk, other);
    if (is_owner(other, name) && (is_there || other == user))
      return TRUE;
  }
  return FALSE;
}

static Need need_for_member(const Definition *user, const Definition *member, const char *name) {
  if (definition_is_only_linked(member) || is_owner(user, name))
    return NEED_NONE;
  gboolean is_sibling = definition_belongs_to(user, name);
  if (member->is_early || (!is_sibling && member->parsed > user->parsed))
    return NEED_PREFERRED;
  if (is_sibling && user->is_early)
    return NEED_NONE;
  return member->parsed < user->parsed ? NEED_FIRM
         : member->order < user->order ? NEED_PREFERRED
                                       : NEED_NONE;
}

// An instance of a template may call a function that it finds through its arguments.
static Need need_for_function(const Walk *walk, const Definition *user, const Definition *function,
                              const char *name) {
  const char *found_as = function->unit->adl_name;
  GHashTable *patterns = g_hash_table_lookup(walk->all->users, found_as);
  gboolean may_be_found =
      g_str_has_prefix(found_as, "?operator") || (patterns && g_hash_table_size(patterns) > 0);
  if (!may_be_found || is_owner(user, name) || definition_belongs_to(user, name))
    return NEED_NONE;
  return function->parsed < user->parsed || walk->is_replay ||
                 definitions_is_seen(walk->all, function, user)
             ? NEED_PREFERRED
             : NEED_NONE;
}

static Need need_for(const Walk *walk, const Definition *user, const Definition *other,
                     const char *name, gboolean is_used) {
  const BridgeUnit *unit = other->unit;
  if (!definition_declares(other, name) && unit->adl_name)
    return is_used ? need_for_function(walk, user, other, name) : NEED_NONE;
  if (definition_belongs_to(other, name))
    return need_for_member(user, other, name);
  if (!definitions_is_seen(walk->all, other, user))
    return is_used && !is_any_seen(walk->all, user, name) ? NEED_PREFERRED : NEED_NONE;
  if (!is_used && unit->adl_name && unit->is_definition)
    return NEED_NONE;
  if (is_used && has_prototype(walk->all, other, name))
    return NEED_NONE;
  // A prototype can usually do with a forward declaration of a class, which may itself need it.
  if (is_used && !user->unit->is_definition && unit->is_definition &&
      has_declaration(walk->all, name))
    return NEED_PREFERRED;
  return other->parsed < user->parsed ? NEED_FIRM : is_used ? NEED_PREFERRED : NEED_NONE;
}

// Whether a definition must wait for the successor of another.
static gboolean must_wait(Walk *walk, const Definition *user, const Definition *other,
                          const char *name, gboolean is_used) {
  if (!is_used || other->is_declared || has_prototype(walk->all, other, name))
    return FALSE;
  // The recorded use may have come from a macro's old definition.
  if (walk->is_forced && user->has_new_macro)
    return FALSE;
  if (!definition_declares(other, name) && other->unit->adl_name)
    return !walk->is_forced && need_for_function(walk, user, other, name) != NEED_NONE;
  if (!definition_belongs_to(other, name))
    return !(other->is_forward && !user->unit->is_definition &&
             user->postponement == NOT_POSTPONED) &&
           !(definition_declares(user, name) && !user->unit->is_definition) &&
           !(walk->is_forced && is_in_scope(walk, user, name));
  if (definition_is_only_linked(other) || is_owner(user, name))
    return FALSE;
  if (!definition_belongs_to(user, name))
    return !walk->is_forced;
  gboolean comes_next = g_strcmp0(g_hash_table_lookup(walk->positions, other), walk->position) == 0;
  return need_for_member(user, other, name) != NEED_NONE &&
         (!walk->is_forced || (comes_next && other->unit->is_specialization));
}

static gboolean uses(const Definition *user, const char *name) {
  return g_ptr_array_find(user->unit->interface_uses, name, NULL) ||
         g_ptr_array_find(user->unit->body_uses, name, NULL);
}

// Uses are recorded by name, but an overload for a type that the user has is the one that it calls.
static gboolean is_surely_needed(const Definition *user, const Definition *other) {
  if (!other->unit->adl_name || definition_declares(user, other->unit->names->pdata[0]))
    return FALSE;
  EACH_NAME (type, other->unit->owners->len > 0 ? other->unit->owners : other->unit->adl_types)
    if (uses(user, type))
      return TRUE;
  return FALSE;
}

static Visit visit(Walk *walk, Definition *definition);
static Visit declare(Walk *walk, Definition *definition);

static Visit provide_one(Walk *walk, Definition *user, Definition *other, const char *name,
                         gboolean is_used) {
  // A specialization of a library's template is needed through its arguments, not by its name.
  if (other->unit->is_specialization && other->unit->owners->len > 0 &&
      !definition_belongs_to(other, name))
    return VISIT_DONE;
  if (other->state == DEFINITION_REPLACING && must_wait(walk, user, other, name, is_used))
    return VISIT_BLOCKED;
  Need need = other != user && walk->is_pending(walk, other)
                  ? need_for(walk, user, other, name, is_used)
                  : NEED_NONE;
  Visit result = need == NEED_NONE ? VISIT_DONE : visit(walk, other);
  gboolean can_do_without = result == VISIT_CIRCULAR ? need == NEED_PREFERRED : walk->is_urgent;
  if (result == VISIT_DONE || !can_do_without)
    return result;
  gboolean is_declared = is_owner(other, name) && declare(walk, other) == VISIT_DONE;
  gboolean may_skip = result == VISIT_CIRCULAR || walk->is_forced;
  gboolean is_optional =
      !is_owner(other, name) || (is_in_scope(walk, user, name) && !is_surely_needed(user, other));
  return is_declared || (may_skip && is_optional) ? VISIT_DONE : result;
}

// A namespace alias or a using-directive may have come to mean another namespace's member.
static void provide_same_short_names(Walk *walk, Definition *user, const char *name) {
  const char *word = definitions_short_name(name);
  g_autoptr(GList) waiting = word != name ? g_list_copy(walk->all->waiting.head) : NULL;
  for (GList *link = waiting; link; link = link->next) {
    Definition *other = link->data;
    EACH_NAME (own, other->unit->names)
      if (own != name && other != user && other->unit->owners->len == 0 &&
          g_str_equal(definitions_short_name(own), word))
        visit(walk, other);
  }
}

static Visit provide_names(Walk *walk, Definition *user, GPtrArray *names, gboolean is_used) {
  EACH_NAME (name, names) {
    if (is_used)
      provide_same_short_names(walk, user, name);
    // Taking a definition changes the indexes.
    g_autoptr(GPtrArray) others = g_ptr_array_copy(definitions_named(walk->all, name), NULL, NULL);
    g_ptr_array_extend(others, definitions_companions(walk->all, name), NULL, NULL);
    for (guint i = 0; i < others->len; i++) {
      Visit result = provide_one(walk, user, others->pdata[i], name, is_used);
      if (result != VISIT_DONE)
        return result;
    }
  }
  return VISIT_DONE;
}

static Visit provide_directives(Walk *walk, Definition *user) {
  g_autoptr(GList) directives = g_hash_table_get_keys(walk->all->directives);
  for (GList *link = directives; link; link = link->next) {
    Definition *directive = link->data;
    gboolean is_needed = user->unit->kind != BRIDGE_MACRO && user->unit->kind != BRIDGE_INCLUDE &&
                         definitions_is_seen(walk->all, directive, user) &&
                         (walk->is_replay || directive->parsed < user->parsed);
    Visit result = is_needed && directive != user ? visit(walk, directive) : VISIT_DONE;
    if (result == VISIT_BLOCKED ? !walk->is_forced
                                : result == VISIT_CIRCULAR && directive->order < user->order)
      return result;
  }
  return VISIT_DONE;
}

static Visit provide(Walk *walk, Definition *user, gboolean only_declares) {
  BridgeUnit *unit = user->unit;
  Visit result = VISIT_DONE;
  // Replaying one definition may hide another that was there a moment ago.
  for (guint hidden = G_MAXUINT; result == VISIT_DONE && hidden != walk->all->hidden->len;) {
    hidden = walk->all->hidden->len;
    result = provide_directives(walk, user);
    if (result == VISIT_DONE)
      result = provide_names(walk, user, unit->names, FALSE);
    if (result == VISIT_DONE)
      result = provide_names(walk, user, unit->interface_uses, TRUE);
    if (result == VISIT_DONE && !only_declares)
      result = provide_names(walk, user, unit->body_uses, TRUE);
  }
  return result;
}

static Visit declare(Walk *walk, Definition *definition) {
  if (!definition->unit->can_be_declared || definition->is_declaring)
    return VISIT_CIRCULAR;
  definition->is_declaring = TRUE;
  // What a template uses is all counted as its interface, its body included.
  Visit result = definition->unit->kind == BRIDGE_FUNCTION
                     ? provide(walk, definition, TRUE)
                     : provide_names(walk, definition, definition->unit->owners, TRUE);
  definition->is_declaring = FALSE;
  if (result == VISIT_DONE && walk->is_pending(walk, definition))
    walk->take(walk, definition, TRUE);
  return result;
}

static Visit visit(Walk *walk, Definition *definition) {
  if (!walk->is_pending(walk, definition))
    return VISIT_DONE;
  if (definition->is_visiting || definition->circular_in == walk->root)
    return VISIT_CIRCULAR;
  if (definition->blocked_in == walk->number || definition->postponement > walk->allowed)
    return VISIT_BLOCKED;
  // A prototype is enough for now. The body is replayed once all that it uses is declared again.
  if (walk->is_urgent && definition->unit->kind == BRIDGE_FUNCTION &&
      definition->unit->can_be_declared)
    return declare(walk, definition);
  definition->is_visiting = TRUE;
  Visit result = provide(walk, definition, FALSE);
  definition->is_visiting = FALSE;
  if (result == VISIT_BLOCKED)
    definition->blocked_in = walk->number;
  else if (result == VISIT_CIRCULAR)
    definition->circular_in = walk->root;
  else if (walk->is_pending(walk, definition))
    walk->take(walk, definition, FALSE);
  // Definitions that were part of a cycle may no longer be, so the marks are reset.
  if (result == VISIT_DONE)
    walk->root = ++walk->all->clock;
  return result;
}

static void begin(Walk *walk) {
  walk->root = ++walk->all->clock;
  walk->number = walk->number ? walk->number : walk->root;
}

gboolean dependencies_take(Walk *walk, Definition *definition) {
  begin(walk);
  return visit(walk, definition) == VISIT_DONE;
}

gboolean dependencies_declare(Walk *walk, Definition *definition) {
  begin(walk);
  return declare(walk, definition) == VISIT_DONE;
}
