// Creating an interpreter, and tearing down as much of one as exists.
#include "offload/session/interpreter.h"

#include "base/util/error.h"
#include "device/libraries/libraries.h"
#include "offload/commands/display/display.h"
#include "offload/compiler/setup.h"
#include "offload/session/checking.h"
#include "offload/session/mpi.h"
#include "offload/session/options.h"
#include "offload/session/tools.h"
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const char *const side_names[SIDES] = {"host", "device"};

const char *tandem_step_name(TandemStep step) {
  static const char *const names[] = {"open device",
                                      "create host instance",
                                      "create device instance",
                                      "begin host action",
                                      "begin device action",
                                      "create host parser",
                                      "create device parser",
                                      "create executor",
                                      "run destructors",
                                      "reset host parser",
                                      "reset device parser",
                                      "finalize host action",
                                      "finalize device action",
                                      "unregister kernels",
                                      "unload modules",
                                      "free executor",
                                      "release device",
                                      "unload plugins",
                                      "destroy device instance",
                                      "destroy host instance",
                                      "destroy contexts"};
  G_STATIC_ASSERT(G_N_ELEMENTS(names) == TANDEM_STEP_DESTROY_CONTEXTS + 1);
  return (gsize)step < G_N_ELEMENTS(names) ? names[step] : "unknown step";
}

static gboolean is_done(TandemInterpreter *interpreter, TandemStep step) {
  return interpreter->steps_done >> step & 1;
}

static gboolean report(TandemInterpreter *interpreter, TandemStep step, GError **error) {
  interpreter->steps_done |= 1U << step;
  return !interpreter->options->on_step ||
         interpreter->options->on_step(step, interpreter->options->data) ||
         error_set(error, "creation was stopped after the step '%s'", tandem_step_name(step));
}

static gboolean take_outcome(TandemInterpreter *interpreter, int side, TandemStep step,
                             GError **error) {
  g_autoptr(GVariant) reply = compile_wait(interpreter, side);
  StepReply outcome = step_reply_decode(reply);
  if (!outcome.succeeded)
    return error_set(error, "the %s compiler failed at the step '%s': %s", side_names[side],
                     tandem_step_name(step), outcome.diagnostics);
  return report(interpreter, step, error);
}

static gboolean open_device(TandemInterpreter *interpreter, const TandemOptions *options,
                            GError **error) {
  const char *choice = options->device ? options->device : "auto";
  guint64 ordinal = 0;
  gboolean is_gpu = g_str_equal(choice, "gpu") ||
                    (g_str_has_prefix(choice, "gpu:") &&
                     g_ascii_string_to_unsigned(choice + 4, 10, 0, G_MAXINT, &ordinal, NULL));
  gboolean is_cpu = g_str_equal(choice, "cpu");
  if (!is_gpu && !is_cpu && !g_str_equal(choice, "auto"))
    return error_set(error, "unknown device '%s'; choose auto, cpu, gpu or gpu:N", choice);
  DeviceOptions wanted = {is_gpu   ? DEVICE_GPU
                          : is_cpu ? DEVICE_CPU
                                   : DEVICE_AUTO,
                          strchr(choice, ':') ? (int)ordinal : DEVICE_ALL_GPUS,
                          options->cpu_devices, options->arch};
  if (options->check)
    checking_choose_cpu(interpreter, &wanted);
  interpreter->device = device_new(&wanted, error);
  if (interpreter->device && device_fallback_reason(interpreter->device))
    call_say(interpreter, TANDEM_MESSAGE_DIAGNOSTIC, "warning: kernels run on the CPU device: %s\n",
             device_fallback_reason(interpreter->device));
  return interpreter->device && report(interpreter, TANDEM_STEP_OPEN_DEVICE, error);
}

// Both sides work at once, and both are heard even if the first fails.
static gboolean take_both(TandemInterpreter *interpreter, TandemStep host_step, GError **error) {
  gboolean succeeded = take_outcome(interpreter, HOST, host_step, error);
  return take_outcome(interpreter, DEVICE, host_step + 1, succeeded ? error : NULL) && succeeded;
}

static gboolean do_both(TandemInterpreter *interpreter, MessageKind kind, TandemStep host_step,
                        GError **error) {
  for (int side = 0; side < SIDES; side++)
    compiler_ask(interpreter->compilers[side], kind, NULL);
  return take_both(interpreter, host_step, error);
}

static gboolean start_compilers(TandemInterpreter *interpreter, const TandemOptions *options,
                                GError **error) {
  g_autofree char *program = setup_resource("compiler");
  for (int side = 0; side < SIDES; side++)
    if (!(interpreter->compilers[side] = compiler_spawn(program, error)))
      return FALSE;
  for (int side = 0; side < SIDES; side++)
    compiler_ask(interpreter->compilers[side], MESSAGE_CREATE_INSTANCE,
                 setup_start_message(side == DEVICE, interpreter->device, interpreter->toolkit,
                                     options->compiler_arguments, NULL));
  if (!take_both(interpreter, TANDEM_STEP_CREATE_HOST_INSTANCE, error) ||
      !do_both(interpreter, MESSAGE_BEGIN_ACTION, TANDEM_STEP_BEGIN_HOST_ACTION, error) ||
      !do_both(interpreter, MESSAGE_CREATE_PARSER, TANDEM_STEP_CREATE_HOST_PARSER, error))
    return FALSE;
  // One for %reset, and one for the first cell.
  for (int i = 0; i < 2 * SIDES; i++)
    compiler_checkpoint(interpreter->compilers[i % SIDES]);
  return TRUE;
}

static gboolean load_libraries(TandemInterpreter *interpreter, const TandemOptions *options,
                               GError **error) {
  for (const char *const *folder = options->library_paths; folder && *folder; folder++)
    libraries_add_folder(interpreter->libraries, *folder);
  if (interpreter->toolkit) {
    g_autofree char *folder = g_build_filename(interpreter->toolkit, "lib64", NULL);
    libraries_add_folder(interpreter->libraries, folder);
  }
  for (const char *const *name = options->libraries; name && *name; name++)
    if (!libraries_load(interpreter->libraries, *name, error))
      return FALSE;
  return TRUE;
}

static void show_value(const char *text, void *interpreter) {
  call_say(interpreter, TANDEM_MESSAGE_VALUE, "%s\n", text);
}

static void create_executor(TandemInterpreter *interpreter) {
  ExecutorHooks hooks = pairs_hooks(interpreter);
  interpreter->pairs = pairs_new();
  interpreter->program =
      device_program_new(interpreter->device, interpreter->toolkit, interpreter->level);
  interpreter->runtime =
      runtime_new(interpreter->device, interpreter->program, interpreter->toolkit);
  libraries_register(interpreter->runtime);
  interpreter->host_store = ir_store_new();
  interpreter->executor =
      executor_new(interpreter->host_store, interpreter->libraries, interpreter->level, &hooks);
  code_tools_attach(interpreter);
  interpreter->values = values_new(interpreter->executor, show_value, interpreter);
  display_bind(interpreter);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, interpreter->mappings);
  for (void *name = NULL, *address = NULL; g_hash_table_iter_next(&iterator, &name, &address);)
    executor_map(interpreter->executor, name, address);
}

static void free_executor(TandemInterpreter *interpreter) {
  history_clear(interpreter);
  g_clear_pointer(&interpreter->executor, executor_free);
  g_clear_pointer(&interpreter->values, values_free);
  g_clear_pointer(&interpreter->pairs, g_hash_table_unref);
}

static void free_contexts(TandemInterpreter *interpreter) {
  g_clear_pointer(&interpreter->program, device_program_free);
  g_clear_pointer(&interpreter->host_store, ir_store_free);
}

void tandem_allow_reset(TandemInterpreter *interpreter) { device_allow_reset(interpreter->device); }

void lifecycle_reset(TandemInterpreter *interpreter) {
  run_all_destructors(interpreter);
  for (int side = 0; side < SIDES; side++) {
    compiler_restore(interpreter->compilers[side], interpreter->history.length + 2);
    compiler_checkpoint(interpreter->compilers[side]);
    compiler_checkpoint(interpreter->compilers[side]);
  }
  runtime_free(interpreter->runtime);
  device_program_unload(interpreter->program);
  free_executor(interpreter);
  free_contexts(interpreter);
  create_executor(interpreter);
  interpreter->main_is_waiting = FALSE;
}

static gboolean build(TandemInterpreter *interpreter, const TandemOptions *options,
                      GError **error) {
  if (interpreter->interrupt < 0)
    return error_set(error, "cannot open a descriptor: %s", g_strerror(errno));
  if (!setup_level(options->compiler_arguments, &interpreter->level, error) ||
      !setup_find_toolkit(options->cuda_path, &interpreter->toolkit, error) ||
      !open_device(interpreter, options, error) || !start_compilers(interpreter, options, error) ||
      !load_libraries(interpreter, options, error) ||
      !code_tools_start(interpreter, options, error))
    return FALSE;
  create_executor(interpreter);
  if (options->check)
    checking_start(interpreter);
  return report(interpreter, TANDEM_STEP_CREATE_EXECUTOR, error);
}

TandemInterpreter *tandem_create(const TandemOptions *options, char **error) {
  static const TandemOptions defaults;
  TandemOptions *own = mpi_extend_options(options ? options : &defaults);
  if (!own->program_arguments)
    options_append(&own->program_arguments, "", "tandem");
  TandemInterpreter *interpreter = g_new(TandemInterpreter, 1);
  *interpreter = (TandemInterpreter){own};
  if (own->on_wait)
    interpreter->progress = progress_new(own->on_wait, own->data);
  interpreter->start_folder = g_get_current_dir();
  interpreter->heads = heads_new();
  interpreter->sources = sources_new();
  interpreter->libraries = libraries_new();
  interpreter->mappings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  interpreter->allocations = g_hash_table_new(NULL, NULL);
  for (gsize kind = 0; kind < G_N_ELEMENTS(interpreter->messages); kind++)
    interpreter->messages[kind] = g_string_new(NULL);
  interpreter->interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  tandem_result(interpreter);

  g_autoptr(GError) failure = NULL;
  Progress *outer = progress_attach(interpreter->progress);
  gboolean is_built = build(interpreter, own, &failure);
  progress_attach(outer);
  if (is_built)
    return interpreter;
  if (error)
    *error = strdup(failure->message);
  tandem_destroy(interpreter);
  return NULL;
}

// Undoes a step of creation in one compiler, if that step was done.
static void undo_step(TandemInterpreter *interpreter, int side, TandemStep created,
                      MessageKind kind, TandemStep step) {
  g_autoptr(GError) error = NULL;
  if (!is_done(interpreter, created))
    return;
  compiler_ask(interpreter->compilers[side], kind, NULL);
  if (!take_outcome(interpreter, side, step, &error))
    call_fail(interpreter, NULL, "%s", error->message);
}

// A compiler that was killed, and has not been needed since, has nothing left to tear down.
static void forget_killed_compilers(TandemInterpreter *interpreter) {
  const guint32 host_steps = 1U << TANDEM_STEP_CREATE_HOST_INSTANCE |
                             1U << TANDEM_STEP_BEGIN_HOST_ACTION |
                             1U << TANDEM_STEP_CREATE_HOST_PARSER;
  for (int side = 0; side < SIDES; side++)
    if (interpreter->compilers[side] && !compiler_is_alive(interpreter->compilers[side]))
      interpreter->steps_done &= ~(host_steps << side);
}

static void release_device(TandemInterpreter *interpreter) {
  if (interpreter->executor) {
    g_clear_pointer(&interpreter->runtime, runtime_free);
    checking_stop(interpreter);
    report(interpreter, TANDEM_STEP_UNREGISTER_KERNELS, NULL);
    device_program_unload(interpreter->program);
    report(interpreter, TANDEM_STEP_UNLOAD_MODULES, NULL);
    free_executor(interpreter);
    report(interpreter, TANDEM_STEP_FREE_EXECUTOR, NULL);
  }
  if (interpreter->device) {
    g_clear_pointer(&interpreter->device, device_close);
    report(interpreter, TANDEM_STEP_RELEASE_DEVICE, NULL);
  }
}

static void end_compilers(TandemInterpreter *interpreter) {
  for (int side = 0; side < SIDES; side++)
    if (is_done(interpreter, TANDEM_STEP_CREATE_HOST_INSTANCE + side))
      compiler_ask(interpreter->compilers[side], MESSAGE_DESTROY_CONTEXT, NULL);
  for (int side = 0; side < SIDES; side++) {
    if (is_done(interpreter, TANDEM_STEP_CREATE_HOST_INSTANCE + side)) {
      G_GNUC_UNUSED g_autoptr(GVariant) reply = compiler_wait(interpreter->compilers[side], -1);
    }
    if (interpreter->compilers[side] && !compiler_free(interpreter->compilers[side]))
      call_fail(interpreter, NULL, "the %s compiler's process did not end cleanly",
                side_names[side]);
  }
}

static void free_interpreter(TandemInterpreter *interpreter) {
  for (gsize kind = 0; kind < G_N_ELEMENTS(interpreter->messages); kind++)
    g_string_free(interpreter->messages[kind], TRUE);
  close(interpreter->interrupt);
  heads_free(interpreter->heads);
  options_free(interpreter->options);
  code_tools_free(interpreter);
  sources_free(interpreter->sources);
  g_clear_pointer(&interpreter->advice, g_ptr_array_unref);
  libraries_free(interpreter->libraries);
  g_hash_table_unref(interpreter->mappings);
  g_hash_table_unref(interpreter->allocations);
  g_clear_pointer(&interpreter->progress, progress_free);
  g_free(interpreter->toolkit);
  g_free(interpreter->start_folder);
  g_free(interpreter);
}

bool tandem_destroy(TandemInterpreter *interpreter) {
  if (!interpreter)
    return true;
  if (interpreter->executor) {
    if (!call_begin(interpreter))
      return false;
    run_all_destructors(interpreter);
    checking_list_leaks(interpreter);
    call_end(interpreter);
    report(interpreter, TANDEM_STEP_RUN_DESTRUCTORS, NULL);
  }
  // A thread cannot be stopped from outside, so what it may be using is left to it.
  gboolean is_in_use =
      interpreter->executor && lifetime_has_threads(executor_lifetime(interpreter->executor));

  forget_killed_compilers(interpreter);
  // The parsers refer to their Sema, which finalizing an action destroys.
  undo_step(interpreter, HOST, TANDEM_STEP_CREATE_HOST_PARSER, MESSAGE_RESET_PARSER,
            TANDEM_STEP_RESET_HOST_PARSER);
  undo_step(interpreter, DEVICE, TANDEM_STEP_CREATE_DEVICE_PARSER, MESSAGE_RESET_PARSER,
            TANDEM_STEP_RESET_DEVICE_PARSER);
  undo_step(interpreter, HOST, TANDEM_STEP_BEGIN_HOST_ACTION, MESSAGE_FINALIZE_ACTION,
            TANDEM_STEP_FINALIZE_HOST_ACTION);
  undo_step(interpreter, DEVICE, TANDEM_STEP_BEGIN_DEVICE_ACTION, MESSAGE_FINALIZE_ACTION,
            TANDEM_STEP_FINALIZE_DEVICE_ACTION);
  if (!is_in_use)
    release_device(interpreter);
  if (plugins_unload_all(interpreter, is_in_use))
    report(interpreter, TANDEM_STEP_UNLOAD_PLUGINS, NULL);
  undo_step(interpreter, DEVICE, TANDEM_STEP_CREATE_DEVICE_INSTANCE, MESSAGE_DESTROY_INSTANCE,
            TANDEM_STEP_DESTROY_DEVICE_INSTANCE);
  undo_step(interpreter, HOST, TANDEM_STEP_CREATE_HOST_INSTANCE, MESSAGE_DESTROY_INSTANCE,
            TANDEM_STEP_DESTROY_HOST_INSTANCE);
  if (!is_in_use)
    free_contexts(interpreter);
  gboolean had_contexts = interpreter->compilers[HOST] != NULL;
  end_compilers(interpreter);
  if (had_contexts)
    report(interpreter, TANDEM_STEP_DESTROY_CONTEXTS, NULL);

  gboolean is_clean =
      interpreter->result.status == TANDEM_OK || interpreter->result.status == TANDEM_EXITED;
  if (!is_in_use)
    free_interpreter(interpreter);
  return is_clean;
}
