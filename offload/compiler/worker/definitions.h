// The table of the user's definitions: which are live, which names each declares and uses, and what
// must be hidden along with a definition when it changes. edit.h decides when that happens. To hide
// a definition is to take it out of name lookup, and to replay it is to parse its text again.
#pragma once
#include "offload/compiler/bridge/bridge.h"

#define EACH_NAME(name, array)                                                                     \
  for (const char *name = NULL, *name##_index = NULL;                                              \
       (gsize)name##_index < (array)->len && (name = (array)->pdata[(gsize)name##_index]);         \
       name##_index = (const char *)((gsize)name##_index + 1))

typedef enum {
  DEFINITION_LIVE,
  DEFINITION_REPLACING, // Hidden, until this cell defines it again.
  DEFINITION_WAITING,   // Hidden, until it is replayed.
  DEFINITION_BROKEN,    // It did not compile when last replayed.
  DEFINITION_GONE,
} DefinitionState;

// How long a replay is postponed, because a later part of the cell may be what lets it compile.
typedef enum { NOT_POSTPONED, POSTPONED_UNTIL_NAMED, POSTPONED_TO_THE_END } Postponement;

// The guint64 fields are readings of Definitions.clock, a counter.
typedef struct {
  BridgeUnit *unit;
  DefinitionState state;
  guint64 order;          // Its place among all definitions. A successor takes its predecessor's.
  guint64 written;        // When the user wrote it.
  guint64 visible_before; // It can refer only to definitions whose order is less than this.
  guint64 parsed, hidden;
  guint64 hoisted_in;     // The start of the last cell that set is_early.
  gboolean is_declared;   // Replacing, and the successor has a prototype already.
  gboolean is_forward;    // Replacing, and the successor is an incomplete type so far.
  gboolean is_early;      // A specialization that is to be replayed before its template's users.
  gboolean is_generated;  // A prototype that the user did not write. It is never replayed.
  gboolean has_cascaded;  // Its users have been invalidated since it was hidden.
  gboolean has_new_macro; // A macro that it uses has changed, and so perhaps its signature.
  guint replays;          // How often it was replayed since the cell's latest declaration.
  Postponement postponement;
  const char *conditional; // The id of the #if group whose new branch it came from, or NULL.
  char *reason;            // Why it is broken, or was before this replay.

  // For dependencies.c.
  gboolean is_visiting, is_declaring;
  guint64 blocked_in, circular_in;
} Definition;

typedef struct {
  Bridge *bridge;
  GHashTable *by_id;      // Owns them.
  GHashTable *definers;   // Name → array of Definition.
  GHashTable *companions; // The same.
  GHashTable *users;      // Name → set of Definition.
  GHashTable *directives; // Set of Definition.
  guint64 clock;

  // Since the cell began.
  GPtrArray *hidden;   // BridgeUnits.
  GPtrArray *touched;  // Definitions that left the live state, or were revived.
  GQueue waiting;      // In order.
  GQueue conditionals; // The #if groups whose macros have changed.
} Definitions;

Definitions *definitions_new(Bridge *bridge);
void definitions_free(Definitions *all);

// Adds a definition to the table, which then owns it.
void definitions_add(Definitions *all, Definition *definition);
// A definition must be out of the indexes while its unit changes.
void definitions_set_indexed(Definitions *all, Definition *definition, gboolean is_indexed);
void definitions_set_state(Definitions *all, Definition *definition, DefinitionState state);

// Hides a definition. Its other declarations and its owners are hidden too, and will be replayed.
void definitions_withdraw(Definitions *all, Definition *definition, DefinitionState state);
// Hides a definition so that it will be replayed. With in_interface the change affects its users,
// which are invalidated too.
void definitions_invalidate(Definitions *all, Definition *definition, gboolean in_interface);
// Invalidates the class or template that holds a member or a specialization.
void definitions_invalidate_owners(Definitions *all, Definition *member);
// Invalidates what was compiled with a definition that has been hidden.
void definitions_invalidate_users(Definitions *all, Definition *changed, gboolean only_templates);
// The live templates whose instances could call a function through argument-dependent lookup. The
// caller frees the list.
GList *definitions_adl_callers(Definitions *all, Definition *function);

// Every Definition that is not gone, in order.
GList *definitions_all(Definitions *all);
// The Definitions that declare an interned name.
GPtrArray *definitions_named(Definitions *all, const char *name);
// The Definitions that code may need through a name that they do not declare: a class's members
// that are defined outside it, a template's deduction guides, and the functions that take a type.
GPtrArray *definitions_companions(Definitions *all, const char *name);
// The Definitions that use a name, in order. The caller frees the list.
GList *definitions_users(Definitions *all, const char *name);

// The live declaration that was made from a definition's head, or NULL.
Definition *definitions_generated_declaration(Definitions *all, const Definition *definition);
// Whether one of a name's definitions is broken.
gboolean definitions_is_broken(Definitions *all, const char *name);
// Whether a name in `user` can refer to `other`.
gboolean definitions_is_seen(Definitions *all, const Definition *other, const Definition *user);
gboolean definition_declares(const Definition *definition, const char *name);
// Whether code that uses a member's owner can be compiled while the member is hidden.
gboolean definition_is_only_linked(const Definition *member);
// Whether it is a member or a specialization of the class or template with this name.
gboolean definition_belongs_to(const Definition *definition, const char *name);
// A qualified name's last component.
const char *definitions_short_name(const char *name);
