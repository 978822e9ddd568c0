// One Clang instance with its action and incremental parser, for C. The bridge holds mechanism: it
// parses, reports what was declared and what that uses, hides declarations and generates IR. What
// to hide and parse again is the caller's decision. Nothing here undoes a failed parse: the caller
// throws the process away. Strings that the bridge hands out live as long as what holds them.
#pragma once
#include "compiler/code.h"
#include "compiler/names.h"
#include <glib.h>

G_BEGIN_DECLS

typedef struct Bridge Bridge;

typedef enum {
  BRIDGE_FUNCTION,  // Its users depend on its signature alone.
  BRIDGE_VARIABLE,  // Its value outlives what computed it.
  BRIDGE_TEMPLATE,  // It holds on to names that are looked up again later.
  BRIDGE_CONSTANT,  // Types, aliases and anything else that is compiled into its users.
  BRIDGE_MACRO,     // A #define.
  BRIDGE_INCLUDE,   // An #include of a system header.
  BRIDGE_STATEMENT, // A statement that made a lambda, which may outlive it.
} BridgeKind;

// One declaration in the user's code, outside any class or function. Names are qualified and
// interned (g_intern_string); a macro's starts with '#'. The bridge owns it.
typedef struct BridgeUnit {
  BridgeKind kind;
  const char *id;      // The same on both sides, and after a replay.
  const char *place;   // FILE:LINE.
  const char *summary; // One line for a listing.
  const char *source;  // Its text, inside its namespaces.
  GPtrArray *names;
  GPtrArray *interface_uses; // Names whose change also changes this unit for its users.
  GPtrArray *body_uses;
  GPtrArray *owners; // Names that must be declared afresh before this one can be defined again.
  struct BridgeUnit *predecessor; // The hidden unit that declared the same thing, if any.
  gboolean is_definition;
  gboolean keeps_interface; // Code compiled against the predecessor works with this one.
  gboolean was_reset;       // A replayed variable that could not keep its value.
  gboolean from_header;
  void *data; // The caller's.
} BridgeUnit;

typedef struct {
  gboolean is_error;
  const char *key;      // Equal for the same diagnostic on both sides.
  const char *message;  // The first line, without its place.
  const char *text;     // As Clang prints it, with its notes.
  BridgeUnit *conflict; // The unit whose definition this error collides with, if any.
  const char *missing;  // The header that was not found, if that is the error.
} BridgeDiagnostic;

typedef struct {
  void (*declared)(BridgeUnit *unit, void *data);
  void (*diagnosed)(const BridgeDiagnostic *diagnostic, void *data);
  void *data;
} BridgeListener;

// Precompiles text, with Clang's command line. Adds the path of each file read to inputs.
GBytes *bridge_precompile(const char *const *arguments, const char *text, GPtrArray *inputs,
                          const BridgeListener *listener);

// Creation and teardown. Each step needs those before it; ending one that never began is allowed.
Bridge *bridge_new(const BridgeListener *listener);
gboolean bridge_create_instance(Bridge *bridge, const char *const *arguments);
gboolean bridge_begin_action(Bridge *bridge);
// Parses the prelude and then the opening, whose code comes with the first cell's.
gboolean bridge_create_parser(Bridge *bridge, const char *opening);
// These fail, and do nothing, where something that refers to their object is still alive.
gboolean bridge_reset_parser(Bridge *bridge);
gboolean bridge_finalize_action(Bridge *bridge);
gboolean bridge_destroy_instance(Bridge *bridge);
gboolean bridge_destroy_context(Bridge *bridge);
void bridge_free(Bridge *bridge);

typedef struct {
  const char *text;
  const char *name;      // For diagnostics.
  const char *directory; // Where quoted includes are looked for first.
  guint line;
  guint number; // Never used before in this history, and the same on both sides.
} BridgeCell;

void bridge_begin_cell(Bridge *bridge, const BridgeCell *cell);
// Parses one declaration or statement. FALSE at the end of the cell.
gboolean bridge_parse_next(Bridge *bridge);
// Takes a unit's names out of scope. Adds to also the units that redeclared the same things, which
// are hidden with it.
void bridge_hide(Bridge *bridge, BridgeUnit *hidden, GPtrArray *also);
// Parses a hidden unit's text again, here, with the newest definitions of its macros.
void bridge_replay(Bridge *bridge, BridgeUnit *replayed);
// Makes the functions of a hidden unit that get no successor in this cell refuse to link. Members
// are spared, for the objects that exist, unless the unit is broken rather than replaced.
void bridge_retire(Bridge *bridge, BridgeUnit *retired, gboolean is_broken);
// Instantiates what the cell needs. FALSE if the cell has had an error.
gboolean bridge_end_cell(Bridge *bridge);
CompilerSyntax bridge_syntax(Bridge *bridge);
// Generates the cell's IR: a GVariant of COMPILER_CODE_TYPE, or NULL after an error.
GVariant *bridge_generate(Bridge *bridge);

typedef struct {
  const char *text;
  CompilerNameKind kind;
  CompilerOrigin origin;
  const char *signature;       // Empty in a long list of a library's names.
  const char *place, *comment; // Of a declaration: FILE:LINE, and the comment as written.
} BridgeName;

typedef struct {
  guint cursor;     // An offset into the cell's text.
  const char *word; // What stands just before it.
  CompilerGoal goal;
  void (*found)(const BridgeName *name, void *data);
  void *data;
} BridgeQuery;

// These take the place of bridge_begin_cell and bridge_end_cell. Parsing stops at the cursor, and
// the process is of no further use.
void bridge_begin_query(Bridge *bridge, const BridgeCell *cell, const BridgeQuery *query);
void bridge_end_query(Bridge *bridge);

// The directives that give the macros in use their meanings for this unit, where those differ from
// the ones last returned. A NULL unit asks for today's meanings. The caller frees it.
char *bridge_macro_directives(Bridge *bridge, BridgeUnit *unit, GHashTable *written);
// For each global name or macro in the text that a library declares, gives the path of its header
// and then those of the headers that included that one, until `visit` returns TRUE.
void bridge_each_header_used(Bridge *bridge, const char *text,
                             gboolean (*visit)(const char *path, void *data), void *data);
// Adds FILE:LINE for an offset into an object file's text, and then for each call that it was
// inlined from. The caller frees them.
void bridge_locate(GBytes *object, guint64 offset, GPtrArray *places);

G_END_DECLS
