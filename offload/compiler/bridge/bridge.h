// A C interface to one Clang instance, its action and its incremental parser. The bridge is only
// mechanism: it parses, reports what was declared and what that uses, hides declarations and
// generates IR. The caller decides what to hide and what to parse again. Nothing here undoes a
// failed parse: the process exits instead, and a checkpoint takes over. A string that the bridge
// hands out lives as long as the struct that points to it.
#pragma once
#include "offload/compiler/code.h"
#include "offload/compiler/names.h"
#include <glib.h>
#include <llvm-c/Types.h>

G_BEGIN_DECLS

typedef struct Bridge Bridge;

typedef enum {
  BRIDGE_FUNCTION,    // Its users depend on its signature alone.
  BRIDGE_VARIABLE,    // It keeps its value when its initialiser's uses change.
  BRIDGE_TEMPLATE,    // Its names are looked up again when it is instantiated.
  BRIDGE_CONSTANT,    // Types, aliases and anything else that is compiled into its users.
  BRIDGE_MACRO,       // A #define.
  BRIDGE_INCLUDE,     // An #include of a system header.
  BRIDGE_STATEMENT,   // A statement that made a lambda, which may outlive it.
  BRIDGE_DIRECTIVE,   // A using-directive.
  BRIDGE_CONDITIONAL, // An #if group outside any declaration, up to its #endif.
} BridgeKind;

// One declaration in the user's code, outside any class or function. Names are qualified and
// interned (g_intern_string). A macro's starts with '#', or with "#?" where a conditional tests it.
// A name that argument-dependent lookup has yet to resolve starts with '?', and a class that the
// unit would itself declare if need be with '~'. The bridge owns it.
typedef struct BridgeUnit {
  BridgeKind kind;
  const char *id;      // The same on both sides, and after a replay.
  const char *place;   // FILE:LINE.
  const char *summary; // One line for a listing.
  const char *source;  // Its text, inside its namespaces.
  GPtrArray *names;
  GPtrArray *interface_uses; // Names whose change also changes this unit for its users.
  GPtrArray *body_uses;
  GPtrArray *owners;    // Names that must be declared afresh before this one can be defined again.
  const char *adl_name; // The '?' name that finds it, if it is a non-member function.
  GPtrArray *adl_types; // Then, the types of its parameters, through which that lookup finds it.
  struct BridgeUnit *predecessor; // The hidden unit that declared the same thing, if any.
  gboolean is_definition;
  gboolean is_specialization;
  gboolean follows_instance; // A partial specialization that an existing instance should have used.
  gboolean can_be_declared;  // Its text gives a declaration that is not a definition.
  // Its head can be declared, if only so that its users fail while it is broken.
  gboolean has_placeholder;
  gboolean was_declared;    // An earlier unit is such a declaration.
  gboolean keeps_interface; // Code compiled against the predecessor works with this one.
  gboolean was_reset;       // A replayed variable that could not keep its value.
  gboolean from_header;
  void *data; // The caller's.
} BridgeUnit;

typedef struct {
  gboolean is_error;
  const char *key;           // Equal for the same diagnostic on both sides.
  const char *message;       // The first line, without its place.
  const char *text;          // As Clang prints it, with its notes.
  BridgeUnit *conflict;      // The unit whose definition this error collides with, if any.
  const char *conflict_part; // For bridge_detach, or "" if it collides with the whole unit.
  gboolean follows_instance; // It refuses a specialization because the instance exists already.
  const char *missing;       // The header that was not found, if that is the error.
} BridgeDiagnostic;

typedef struct {
  void (*declared)(BridgeUnit *unit, void *data);
  void (*diagnosed)(const BridgeDiagnostic *diagnostic, void *data);
  void (*undefined)(const char *macro, void *data); // An #undef of one of the user's macros.
  void (*found_array_bound)(const CompilerArrayBound *bound, void *data);
  // It may simplify a module of device code, unless that has variables' debug information.
  void (*generated)(LLVMModuleRef module);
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
gboolean bridge_is_at_end(Bridge *bridge);
// Where the declaration that is being parsed, or else the next, begins. The caller frees it.
char *bridge_position(Bridge *bridge);
// Adds the next declaration's identifiers, interned, to a set: all, or those before its body.
void bridge_peek_words(Bridge *bridge, gboolean only_head, GHashTable *words);
// Takes a unit's names out of scope. Adds to also the units that redeclared the same things, which
// are hidden with it.
void bridge_hide(Bridge *bridge, BridgeUnit *hidden, GPtrArray *also);
// Takes one part out of a unit. An enumerator, a binding or one declarator of several is returned
// as a unit of its own. A member function only loses its body in the unit's text, and gives NULL.
BridgeUnit *bridge_detach(Bridge *bridge, BridgeUnit *whole, const char *part);

// A unit that is replayed with only_declares gives a unit whose id ends with this.
#define BRIDGE_DECLARATION_SUFFIX ":declaration"

typedef struct {
  GPtrArray *unseen;      // BridgeUnits that name lookup must not find.
  gboolean only_declares; // Leave out the body. The result is another unit.
} BridgeReplay;

// Parses a hidden unit's text again, here, with the newest definitions of its macros. Returns
// whether any of the unseen units could have mattered.
gboolean bridge_replay(Bridge *bridge, BridgeUnit *replayed, const BridgeReplay *how);
// Whether an instance of a template calls a function of this one's name on one of its types.
gboolean bridge_instance_may_call(Bridge *bridge, BridgeUnit *pattern, BridgeUnit *function);

// Whether a macro that the unit's conditionals test has been defined or undefined since.
gboolean bridge_tests_changed(Bridge *bridge, BridgeUnit *unit);
// Whether a BRIDGE_CONDITIONAL would now take another branch.
gboolean bridge_branch_changed(Bridge *bridge, BridgeUnit *conditional);
// Adds the units that came from a conditional's branch to members.
void bridge_branch_units(Bridge *bridge, BridgeUnit *conditional, GPtrArray *members);
// Between these, bridge_parse_next reads the conditional's text as new, without its statements.
void bridge_begin_conditional(Bridge *bridge, BridgeUnit *conditional);
void bridge_end_conditional(Bridge *bridge);
// Removes a macro's definition, also for the units that used it.
void bridge_remove_macro(Bridge *bridge, BridgeUnit *macro);

// Makes calls of a hidden unit's functions fail to link, unless this cell gives them successors. If
// the unit is replaced and not broken, its member functions stay callable, for the objects that
// still exist.
void bridge_mark_outdated(Bridge *bridge, BridgeUnit *outdated, gboolean is_broken);
// Instantiates what the cell needs. FALSE if the cell has had an error.
gboolean bridge_end_cell(Bridge *bridge);
CompilerSyntax bridge_syntax(Bridge *bridge);
// Generates the cell's IR: a floating, encoded CompiledCell, or NULL after an error.
GVariant *bridge_generate(Bridge *bridge);

// Before bridge_create_parser, this says that the only cell will be a whole translation unit. It
// can have no statements, no units are reported, and its symbols keep their ordinary linkage.
void bridge_expect_file(Bridge *bridge, gboolean is_relocatable, gboolean is_for_nvrtc);
// Either of these can follow bridge_create_instance, in place of the other steps. The first gives
// what bridge_generate does, for C or C++. The second gives text, which the caller frees, or NULL.
GVariant *bridge_compile_plain(Bridge *bridge, const char *path, const char *text);
char *bridge_preprocess(Bridge *bridge, const char *path, const char *text);

typedef enum { BRIDGE_USER_HEADER, BRIDGE_SYSTEM_HEADER, BRIDGE_ABSENT_HEADER } BridgeInputKind;
// Gives each header that has been read, or looked for in vain, and that is not precompiled.
void bridge_each_input(Bridge *bridge,
                       void (*visit)(const char *path, BridgeInputKind kind, void *data),
                       void *data);
// Whether __DATE__ or __TIME__ has been expanded.
gboolean bridge_used_clock(Bridge *bridge);

typedef struct {
  guint cursor;     // An offset into the cell's text.
  const char *word; // What stands just before it.
  CompilerGoal goal;
  void (*found)(const QueryName *name, void *data);
  void *data;
} BridgeQuery;

// These take the place of bridge_begin_cell and bridge_end_cell. Parsing stops at the cursor, and
// the process is of no further use.
void bridge_begin_query(Bridge *bridge, const BridgeCell *cell, const BridgeQuery *query);
void bridge_end_query(Bridge *bridge);

// The #define and #undef lines that give macros the meanings that this unit needs, where those
// differ from what `written` records. With a NULL unit, they restore the current meanings. The
// caller frees the text.
char *bridge_macro_directives(Bridge *bridge, BridgeUnit *unit, GHashTable *written);
// A unit's text, or only its declaration, in standard C++. The caller frees it.
char *bridge_portable_source(Bridge *bridge, BridgeUnit *unit, gboolean only_declares);
// bridge_portable_source renames globals that have a library's name. These directives undo that
// when Tandem reads the text. The caller frees them.
char *bridge_renaming_directives(Bridge *bridge);
// For each global name or macro in the text that a library declares, gives the path of its header
// and then those of the headers that included that one, until `visit` returns TRUE.
void bridge_each_header_used(Bridge *bridge, const char *text,
                             gboolean (*visit)(const char *path, void *data), void *data);
// Adds FILE:LINE for an offset into an object file's text, and then for each call that it was
// inlined from. The caller frees them.
void bridge_locate(GBytes *object, guint64 offset, GPtrArray *places);

G_END_DECLS
