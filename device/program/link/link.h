// The device linker: from the cells' stored IR to one module that holds some kernels and all that
// they reach. It knows nothing of devices, and the program serialises calls to it.
//
// Kernels are loaded as separate modules, where one function's address would differ from module to
// module and die with it. So a function pointer is a small number that stands for the function's
// name, and a call through one is a switch over the functions of its type whose address is taken.
#pragma once
#include "base/ir/store.h"
#include "base/ir/tools.h"

// NVPTX's address spaces.
enum { LINK_SPACE_GLOBAL = 1, LINK_SPACE_SHARED = 3, LINK_SPACE_CONSTANT = 4 };

typedef struct Linker Linker;

Linker *linker_new(void);
void linker_free(Linker *linker);
IrStore *linker_store(Linker *linker);
// The linker's own copy, which asks for nothing until it is set.
IrTools *linker_tools(Linker *linker);
// Takes a module of the store's context.
IrUnit *linker_add(Linker *linker, LLVMModuleRef module);
void linker_remove(Linker *linker, IrUnit *unit);
// As ir_store_make_permanent. freeing is told of each unit that goes.
void linker_make_permanent(Linker *linker, IrUnit *unit, void (*freeing)(IrUnit *unit, void *data),
                           void *data);
// The IrDefinitions that are the newest of their names, oldest first. The caller frees the array.
GPtrArray *linker_definitions(Linker *linker);
// The value of a pointer to the named function. It never changes.
guint64 linker_function_id(Linker *linker, const char *name);

gboolean link_is_kernel(LLVMValueRef global);
// Whether it only holds the place of a function that no longer compiles.
gboolean link_is_retired(const IrDefinition *definition);
#define LINK_RETIRED_MESSAGE "'%s' is out of date: it, or something that it uses, has been replaced"
// Whether a variable needs storage that outlives a module: not a literal, and not __shared__.
gboolean link_needs_storage(const IrDefinition *definition);

// What some roots reach. It holds until the store next changes.
typedef struct {
  GPtrArray *definitions; // The roots come first.
  guint root_count;
  GPtrArray *targets;  // The definitions that a call through a pointer may lead to.
  GHashTable *missing; // Name that nothing defines → the IrDefinition that refers to it.
  gboolean calls_indirectly;
  guint extension_changes;
} LinkPlan;

LinkPlan *link_plan_new(Linker *linker, const IrDefinition *const *roots, guint count);
void link_plan_free(LinkPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkPlan, link_plan_free)
// Equal for two plans if and only if they give the same module.
GBytes *link_plan_fingerprint(const LinkPlan *plan);

// The plan's module, in the store's context. Only the roots and the variables that need storage
// have external linkage. Fails, naming it, if the code needs something that is not defined.
LLVMModuleRef link_module(Linker *linker, const LinkPlan *plan, GError **error);
// The same for one kernel that the CPU device will run, with what the tools ask for done to it.
LLVMModuleRef link_module_for_cpu(Linker *linker, const LinkPlan *plan, GError **error);
