// The definitions that cells have made on one side (host or device), as unoptimised IR. Both sides
// build code in the same way: they walk from what must run to everything that it reaches, and
// extract those definitions into one module.
//
// Every function and variable has one name across the store. Names from the source, including
// `static` ones, keep their linker name, so that each exists once however many cells Clang emits it
// in. Names that Clang generates for one module (string literals, initialiser functions) are made
// unique. The name of a function refers to its newest definition. The name of a variable or an
// inline function refers to its first, except that an inline function with weak linkage replaces
// the earlier one: the compiler marks redefinitions in that way.
//
// A store is not thread-safe. Neither are the modules extracted from it, which share its context.
#pragma once
#include "base/ir/ir.h"

typedef struct IrStore IrStore;
// The definitions that one module added. The store owns its units.
typedef struct IrUnit IrUnit;

typedef struct {
  const char *name;
  LLVMValueRef value; // A function or variable in its unit's module. Do not change it.
  IrUnit *unit;       // The unit that added it.
  // Never reused, so it shows whether a name still refers to the same definition.
  guint64 serial;
  gboolean is_inline;    // Clang emits it on demand: inline, a template instance, or `static`.
  gboolean is_anonymous; // Clang generated its name.
  // It is available_externally: a library defines the function, and this body is only for inlining.
  gboolean is_copy;
} IrDefinition;

IrStore *ir_store_new(void);
void ir_store_free(IrStore *store);
LLVMContextRef ir_store_context(IrStore *store);

// Takes ownership of a module of the store's context, which must have no aliases. The `llvm.*`
// variables (used, global_ctors, global.annotations) are deleted, so read those first.
IrUnit *ir_store_add(IrStore *store, LLVMModuleRef module);
// Frees the unit. The names that it had redefined refer to their earlier definitions again.
void ir_store_remove(IrStore *store, IrUnit *unit);
// The unit's IrDefinitions. They exclude variables and inline functions that the store already had.
GPtrArray *ir_unit_definitions(IrUnit *unit);

typedef struct {
  // Whether an inline definition is needed by something outside the store, or will not be emitted
  // again.
  gboolean (*keeps)(const IrDefinition *definition, void *data);
  void (*freeing)(IrUnit *unit, void *data); // Called before a unit is freed. May be NULL.
  void *data;
} IrCollector;
// Declares that the caller will never remove the unit. Units must be made permanent oldest first.
// This frees the definitions that the unit replaced, and each permanent unit that is left with only
// unused definitions which Clang can emit again on demand.
void ir_store_make_permanent(IrStore *store, IrUnit *unit, const IrCollector *collector);

// The definition that the name refers to now, or NULL.
const IrDefinition *ir_store_find(IrStore *store, const char *name);
// Hides the definitions from this serial on, so that names refer to the earlier definitions where
// those have not been freed. A serial of 0 ends the hiding, which must be done before the store is
// next changed.
void ir_store_hide_from(IrStore *store, guint64 serial);

typedef struct {
  const char *name;
  gboolean takes_address; // FALSE if it is only ever called.
  LLVMValueRef value;     // The declaration or definition in the referring module.
} IrReference;
// The IrReferences of a definition's body or initialiser, each name once, without intrinsics.
GArray *ir_definition_references(const IrDefinition *definition);

// Called once for each name that is reached. `definition` is NULL if the store has none, and `from`
// is NULL for a root. Returns whether the walk should follow the definition's references.
typedef gboolean (*IrVisitor)(const char *name, const IrDefinition *definition,
                              const IrDefinition *from, void *data);
void ir_store_walk(IrStore *store, const char *const *roots, gsize count, IrVisitor visit,
                   void *data);

// A new module with copies of these IrDefinitions (at least one), all with external linkage, and
// declarations of everything else that they refer to. The caller owns the module.
LLVMModuleRef ir_store_extract(IrStore *store, GPtrArray *definitions, GError **error);
