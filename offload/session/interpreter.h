// The interpreter's state, and what the files of this folder do with it.
#pragma once
#include "base/util/progress.h"
#include "device/runtime/runtime.h"
#include "host/guard/signals.h"
#include "host/link/executor.h"
#include "offload/cells/cell.h"
#include "offload/cells/heads.h"
#include "offload/compiler/compiled_cell.h"
#include "offload/compiler/compiler.h"
#include "offload/compiler/payloads.h"
#include "offload/session/command_lines.h"
#include "offload/session/sources.h"
#include "offload/session/values.h"
#include "tandem/tandem.h"

enum { HOST, DEVICE, SIDES };

// What one compiled cell added.
typedef struct Record {
  IrUnit *host;
  DeviceUnit *device;
  GPtrArray *pairs;     // The host names that it paired with device names.
  GPtrArray *replaced;  // Variables, which %undo would bring back.
  GPtrArray *destroyed; // Those of them whose destructors have run, so that it cannot.
  struct Record *next;  // Unseen code that came after it.
} Record;

// Where a cell comes from, and how to take it.
typedef struct {
  const char *name, *directory;
  unsigned flags;
  gboolean is_unseen; // The interpreter wrote it, so %undo does not count it.
} Source;

struct TandemInterpreter {
  TandemOptions *options;
  Progress *progress; // NULL where nobody is told of it.
  int level;
  char *toolkit;
  char *start_folder; // The compilers' working folder.
  guint32 steps_done; // A bit for each TandemStep.

  Device *device;
  Compiler *compilers[SIDES];
  Heads *heads;
  Libraries *libraries;
  GHashTable *mappings;
  GHashTable *allocations; // What tandem_allocate gave → its buffer id.
  Sources *sources;
  struct Checking *checking; // NULL unless kernels are being checked.
  struct CodeTools *tools;

  // What %reset replaces.
  IrStore *host_store;
  Executor *executor;
  Values *values;
  DeviceProgram *program;
  Runtime *runtime;
  GHashTable *pairs;      // Host name → Pair.
  GQueue history;         // The Records that can be undone, oldest first. Each has a checkpoint.
  gboolean has_permanent; // There were others before those.
  gboolean main_is_waiting;
  gboolean shares_cuda_cells; // See notebook_magic.c.

  // The call in progress, or the last.
  guint cells, compiles, files_open;
  gboolean is_busy;
  SignalWatch *watch;
  Progress *outer_progress;    // Of an interpreter whose cell has called this one.
  int interrupt;               // An eventfd, readable from Ctrl-C until the cell has ended.
  GThread *thread;             // That made the call.
  struct Stopwatch *stopwatch; // Of a %time, which runs whenever user code does.
  struct Repeat *repeat;       // Of a %timeit.
  TandemResult result;
  GString *messages[TANDEM_MESSAGE_DIAGNOSTIC + 1];
  void *found;       // By tandem_lookup or tandem_kernel_find.
  GPtrArray *advice; // What tandem_complete or tandem_inspect handed out, or NULL.
};

// lifecycle.c: what %reset replaces.
void lifecycle_reset(TandemInterpreter *interpreter);

// call.c: one call of the API, and what it tells the caller.
gboolean call_begin(TandemInterpreter *self);
const TandemResult *call_end(TandemInterpreter *self);
void call_say(TandemInterpreter *self, TandemMessage kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void call_display(TandemInterpreter *self, const TandemDisplay *display);
// Reports an error at FILE:LINE, or with NULL nowhere, fails the cell and returns FALSE.
gboolean call_fail(TandemInterpreter *self, const char *place, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void call_set_status(TandemInterpreter *self, TandemStatus status);
// Says that the process cannot go on. It does not use the heap, which may be the reason.
void call_give_up(TandemInterpreter *self, const char *cause);
// Whether Ctrl-C has been pressed. Asking forgets it.
gboolean call_take_interrupt(TandemInterpreter *self);
// The same, without forgetting.
gboolean call_is_interrupted(const TandemInterpreter *self);

// compile.c. Sets code to each side's code. On failure the compilers are as they
// were. If the part's lines have to be read in another way, it fails with nothing reported.
// lines is NULL for text that has no commands. If all that stands in the way is the bound of an
// array, it sets that and reports nothing.
gboolean compile_part(TandemInterpreter *self, const Source *source, const Part *part,
                      CommandLines *lines, CompiledCell *code[SIDES], CompilerArrayBound *bound);
// Makes sure that both compilers can answer a request that uses their state. With no error set, the
// process cannot go on, which has been reported.
gboolean compile_prepare(TandemInterpreter *self, GError **error);
// Waits for a compiler's reply as compiler_wait does, until Ctrl-C, and shows progress.
GVariant *compile_wait(TandemInterpreter *self, int side);
// Takes both compilers back to before the last `cells` recorded cells, and what came after.
void compile_go_back(TandemInterpreter *self, guint cells);

// head_start.c: lets the compilers begin with the heavy headers of a first cell already parsed.
void head_start_take(TandemInterpreter *self, const char *code);

// history.c
// Adds compiled code to both programs. The record must then be committed or discarded.
Record *history_add(TandemInterpreter *self, CompiledCell *code[SIDES], GError **error);
void history_discard(TandemInterpreter *self, Record *record);
void history_commit(TandemInterpreter *self, Record *record);
// Commits the record as a part of the one before.
void history_commit_unseen(TandemInterpreter *self, Record *record);
gboolean history_undo(TandemInterpreter *self, guint count, GError **error);
void history_clear(TandemInterpreter *self);

// pairs.c: kernels and device variables, as host code names them.
ExecutorHooks pairs_hooks(TandemInterpreter *self);
GHashTable *pairs_new(void);
void pairs_add(TandemInterpreter *self, const CompiledCell *cell, GPtrArray *added);

// run.c: user code, and how it ended. place is where to say that it failed if nothing better is
// known.
gboolean run_function(TandemInterpreter *self, void *function, const char *place);
gboolean run_call(TandemInterpreter *self, void *function, void *argument, const char *place);
gboolean run_main(TandemInterpreter *self, const char *place);
// Runs a variable's destructors, and says whether it had any.
gboolean run_destructors_of(TandemInterpreter *self, const char *variable);
void run_all_destructors(TandemInterpreter *self);
// Waits for the device, and reports what went wrong there or on another thread.
void run_finish(TandemInterpreter *self, const char *place);

// evaluate.c
void evaluate_cell(TandemInterpreter *self, const Source *source, const char *text, guint line);
gboolean evaluate_part(TandemInterpreter *self, const Source *source, const Part *part,
                       CommandLines *lines);
// Runs code that calls __tandem_found, and returns what it passed, or NULL.
void *evaluate_address(TandemInterpreter *self, const Source *source, const char *code, guint line);
void evaluate_file(TandemInterpreter *self, const char *path, unsigned flags);

// array_bounds.c: evaluates a part that has an array whose bound is not a constant.
gboolean array_bounds_evaluate(TandemInterpreter *self, const Source *source, const Part *part,
                               const CompilerArrayBound *bound);

// commands.c
gboolean command_ends_part(const char *name);
gboolean command_is_valid(const Command *command);
// Refuses a command that cannot work, and does what must precede linking.
gboolean command_prepare(TandemInterpreter *self, const Command *command, GError **error);
gboolean command_run(TandemInterpreter *self, const Source *source, const Command *command,
                     GError **error);

// listing.c: the live definitions of both sides.
char *listing_summaries(TandemInterpreter *self, GError **error);
char *listing_source(TandemInterpreter *self, GError **error);
