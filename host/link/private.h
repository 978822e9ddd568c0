// The executor's private header: its table of symbols, and the batches of code behind them.
#pragma once
#include "base/jit/native.h"
#include "base/jit/stubs.h"
#include "host/link/executor.h"
#include "host/link/storage.h"

// One object file: the functions that a link needed, with copies of what they inline.
typedef struct {
  NativeCode *code;
  GHashTable *sources; // Name → serial, for each definition that went into it.
  guint users;         // Stubs that point into it.
  gboolean is_optimised, is_stale;
} Batch;

typedef struct {
  char *name;
  void *address; // A function's stub, or a variable's storage, IrPlace or thread-local key.
  // A variable.
  guint64 serial;
  gsize size;
  gboolean is_borrowed;
  IrPlace *place;   // Set if the owner's hook stores the variable.
  gboolean follows; // Its initial value points into a variable that has a place.
  // A function.
  Batch *batch;
  gboolean is_exposed; // A pointer that user code holds may lead to it.
  char *refusal;       // Why it cannot be used.
} Symbol;

struct Executor {
  IrStore *store;
  int level;
  ExecutorHooks hooks;
  ExecutorProcess process;
  NativeJit *jit;
  Stubs *stubs;
  Storage *storage;
  Libraries *libraries;
  GHashTable *mappings, *built_in; // Name → address.
  GHashTable *symbols;             // Name → Symbol.
  GPtrArray *batches;
  GHashTable *outdated; // The function Symbols whose code is stale or was refused.
  gboolean has_unused_batch;
  IrTools tools;
  ExecutorWatch watch;
};

#define BODY_SUFFIX ".body"
#define THREAD_LOCAL_ADDRESS "tandem.thread_local"
#define LIBRARY_THREAD_LOCAL_ADDRESS "tandem.library_thread_local"
#define PLACED_ADDRESS "tandem.placed"
#define WATCHED_ACCESS "tandem.watched_access"
#define WATCH_FLAGS "tandem.watch_flags"
#define WATCH_OBSERVER "tandem.watch_observer"

// symbols.c
Symbol *symbols_function(Executor *executor, const char *name);
// NULL if the variable has no storage yet.
Symbol *symbols_variable(Executor *executor, const IrDefinition *definition);
// NULL unless the name means a variable that the owner's hook stores.
IrPlace *symbols_place(Executor *executor, const char *name);
// Gives storage and initial values to these IrDefinitions, which have none yet.
gboolean symbols_place_variables(Executor *executor, GPtrArray *variables, GError **error);
// Where a name is to be found outside the cells, or NULL.
void *symbols_external(Executor *executor, const char *name, GError **error);
// The address that generated code uses for any name that has been linked.
void *symbols_resolve(const char *name, void *data); // data is the Executor.
void symbols_set_code(Executor *executor, Symbol *symbol, Batch *batch, void *code);
void symbols_refuse(Executor *executor, Symbol *symbol, const char *reason);
void symbols_forget(Executor *executor, Symbol *symbol);

// batch.c: generates code for the IrDefinitions in included, and points the stubs of those in
// exported (a set) at it.
gboolean batch_build(Executor *executor, GPtrArray *included, GHashTable *exported,
                     gboolean optimise, GError **error);
void batch_free(Batch *batch);

// lower_thread_locals.c: makes each use of a thread-local variable a call that finds its address.
void lower_thread_locals(LLVMModuleRef module, IrStore *store);
// lower_placed.c: the same for a variable that the owner's hook stores. That call is to
// placed_address.
void lower_placed(LLVMModuleRef module, Executor *executor);
void *placed_address(const IrPlace *place);
// idle_device.c: the set of the instructions before which the device has no work.
GHashTable *find_idle_instructions(LLVMModuleRef module);
// watch_accesses.c: adds the calls of the watch's on_access to optimised code.
void watch_accesses(LLVMModuleRef module, const ExecutorWatch *watch, ExecutorWatching watching);
