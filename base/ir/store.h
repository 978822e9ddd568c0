// The definitions that cells have made on one side, as unoptimised IR. Host and device both build
// their code the same way: walk from what must run to all that it reaches, then extract that.
//
// Every function and variable has one store-wide name. Names from the source keep their linker
// name, `static` ones too, so that each exists once however many cells Clang emits it in. What
// Clang made up for one module (string literals, initialiser functions) gets a unique name. A
// name means its newest definition if it is a function, and its first if it is a variable or an
// inline function. (The compiler gives an inline function that must replace another weak linkage.)
//
// A store is not thread-safe, and neither are the modules extracted from it: they share a context.
#pragma once
#include "base/ir/ir.h"

typedef struct IrStore IrStore;
// What one module added. It belongs to the store.
typedef struct IrUnit IrUnit;

typedef struct {
  const char *name;
  LLVMValueRef value;    // A function or variable in its unit's module. Do not change it.
  IrUnit *unit;          // Where it came from.
  guint64 serial;        // Never reused: tells whether a name still means the same definition.
  gboolean is_inline;    // Clang emits it on demand: inline, a template instance, or `static`.
  gboolean is_anonymous; // Clang made up its name.
  gboolean is_copy;      // Of a function that a library defines, given only for inlining.
} IrDefinition;

IrStore *ir_store_new(void);
void ir_store_free(IrStore *store);
LLVMContextRef ir_store_context(IrStore *store);

// Takes a module of the store's context. It must have no aliases. `llvm.*` variables (used,
// global_ctors, global.annotations) are dropped, so read those first.
IrUnit *ir_store_add(IrStore *store, LLVMModuleRef module);
// Frees the unit. Names that it had replaced mean their earlier definitions again.
void ir_store_remove(IrStore *store, IrUnit *unit);
// The unit's IrDefinitions. A variable or inline function that was there already is not among them.
GPtrArray *ir_unit_definitions(IrUnit *unit);

typedef struct {
  // Whether something that the store cannot see needs an inline definition.
  gboolean (*keeps)(const IrDefinition *definition, void *data);
  void (*freeing)(IrUnit *unit, void *data); // May be NULL.
  void *data;
} IrCollector;
// Says that the unit will never be removed, oldest first. The definitions that it replaced are
// freed, and so is each permanent unit left with nothing that a later cell could not emit again.
void ir_store_make_permanent(IrStore *store, IrUnit *unit, const IrCollector *collector);

// What the name means now, or NULL.
const IrDefinition *ir_store_find(IrStore *store, const char *name);
// Makes names mean what they did before the unit that begins with this serial, as far as that is
// still kept. 0 brings the present back, and must come before the store next changes.
void ir_store_hide_from(IrStore *store, guint64 serial);

typedef struct {
  const char *name;
  gboolean takes_address; // FALSE where it is only ever called.
  LLVMValueRef value;     // The declaration or definition in the referring module.
} IrReference;
// The IrReferences of a definition's body or initialiser, each name once, without intrinsics.
GArray *ir_definition_references(const IrDefinition *definition);

// Called once for each name reached. definition is NULL where the store has none; from is NULL for
// a root. Returns whether to go on into what the definition refers to.
typedef gboolean (*IrVisitor)(const char *name, const IrDefinition *definition,
                              const IrDefinition *from, void *data);
void ir_store_walk(IrStore *store, const char *const *roots, gsize count, IrVisitor visit,
                   void *data);

// A new module holding copies of these IrDefinitions (at least one), all with external linkage,
// and declarations of whatever else they refer to. The caller owns it.
LLVMModuleRef ir_store_extract(IrStore *store, GPtrArray *definitions, GError **error);
