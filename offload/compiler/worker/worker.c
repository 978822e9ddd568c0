#include "offload/compiler/worker/worker.h"

#include "offload/compiler/message.h"
#include "offload/compiler/worker/edit.h"
#include "offload/compiler/worker/listing.h"
#include "offload/compiler/worker/prelude_cache.h"
#include <unistd.h>

// As many as Clang itself shows before it gives up.
enum { MOST_ERRORS_SHOWN = 20 };
// Nobody asked for a cell that is being edited to be compiled, so it must not hold them up for
// good.
enum { MOST_QUERY_SECONDS = 60 };

struct Worker {
  Bridge *bridge;
  Definitions *definitions;
  Edit *edit;
  GVariant *array_bound;  // The bytes of this cell's first CompilerArrayBound, or NULL.
  GPtrArray *diagnostics; // MESSAGE_DIAGNOSTIC
  GHashTable *said;       // The place and message of each diagnostic of this cell.
  guint errors;
  gboolean is_completing;
  char *opening;
  PreludeFile precompiled;
};

static void add_diagnostic(Worker *worker, gboolean is_error, const char *key, const char *text) {
  g_ptr_array_add(worker->diagnostics,
                  g_variant_ref_sink(g_variant_new("(b^ay^ay)", is_error, key, text)));
}

static void explain_missing_header(GString *text, const char *header) {
  const char *from_toolkit =
      "^((thrust|cub|cuda|nv|crt|nvtx3|cooperative_groups)/|"
      "cu(da|blas|rand|fft|sparse|solver|dnn|pti|Complex)|nv|npp|nccl|mma\\.h)";
  if (g_regex_match_simple(from_toolkit, header, G_REGEX_RAW, 0))
    g_string_append_printf(
        text,
        "note: <%s> comes with NVIDIA's CUDA toolkit; install it (developer.nvidia."
        "com/cuda-downloads), then set CUDA_HOME or pass --cuda-path\n",
        header);
}

static void on_diagnostic(const BridgeDiagnostic *diagnostic, void *data) {
  Worker *worker = data;
  // The body of a function completes just as well with the old one in sight.
  gboolean is_harmless = worker->is_completing && diagnostic->conflict &&
                         diagnostic->conflict->kind == BRIDGE_FUNCTION;
  gboolean is_explained =
      diagnostic->is_error && !is_harmless && edit_note_error(worker->edit, diagnostic);
  if (worker->edit->replaying)
    return;
  // The parser reads some text twice, first to see what it is.
  if (!g_hash_table_add(worker->said, g_strconcat(diagnostic->key, diagnostic->message, NULL)))
    return;
  worker->errors += diagnostic->is_error;
  if (worker->errors > MOST_ERRORS_SHOWN) {
    if (worker->errors == MOST_ERRORS_SHOWN + 1 && diagnostic->is_error)
      add_diagnostic(worker, TRUE, "", "note: there are more errors, which are not shown\n");
    return;
  }
  g_autoptr(GString) text = g_string_new(diagnostic->text);
  if (diagnostic->missing)
    explain_missing_header(text, diagnostic->missing);
  if (diagnostic->is_error && !is_explained)
    edit_explain_error(worker->edit, diagnostic->message, text);
  add_diagnostic(worker, diagnostic->is_error, diagnostic->key, text->str);
}

static void on_unit(BridgeUnit *unit, void *data) {
  succession_declared(((Worker *)data)->edit, unit);
}

static void on_undefined(const char *macro, void *data) {
  succession_macro_changed(((Worker *)data)->edit, macro);
}

static void on_array_bound(const CompilerArrayBound *bound, void *data) {
  Worker *worker = data;
  if (!worker->array_bound)
    worker->array_bound = g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bound, sizeof *bound, 1);
}

Worker *worker_new(void) {
  Worker *worker = g_new0(Worker, 1);
  worker->bridge = bridge_new(&(BridgeListener){.declared = on_unit,
                                                .diagnosed = on_diagnostic,
                                                .undefined = on_undefined,
                                                .found_array_bound = on_array_bound,
                                                .data = worker});
  worker->definitions = definitions_new(worker->bridge);
  worker->diagnostics = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
  worker->edit = edit_new(worker->definitions);
  worker->said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  return worker;
}

void worker_free(Worker *worker) {
  bridge_free(worker->bridge);
  definitions_free(worker->definitions);
  g_ptr_array_unref(worker->diagnostics);
  edit_free(worker->edit);
  g_hash_table_unref(worker->said);
  g_free(worker->opening);
  g_free(worker->precompiled.path);
  g_free(worker);
}

gboolean worker_is_intact(const Worker *worker) {
  return prelude_file_is_intact(&worker->precompiled);
}

static GVariant *outcome(Worker *worker, gboolean succeeded) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < worker->diagnostics->len; i++) {
    const char *part = NULL;
    g_variant_get_child(worker->diagnostics->pdata[i], 2, "^&ay", &part);
    g_string_append(text, part);
  }
  g_ptr_array_set_size(worker->diagnostics, 0);
  return g_variant_new("(b^ay)", succeeded, g_strchomp(text->str));
}

static gboolean create_instance(Worker *worker, GVariant *request) {
  g_autofree const char **arguments = NULL, **more = NULL;
  const char *prelude = NULL, *libraries = NULL, *cache = NULL;
  g_variant_get(request, "(^a&ay^a&ay^&ay^&ay^&ay^ay)", &arguments, &more, &prelude, &libraries,
                &cache, &worker->opening);
  worker->precompiled = prelude_cache_get(cache, arguments, prelude, libraries);
  if (!worker->precompiled.path && *libraries)
    worker->precompiled = prelude_cache_get(cache, arguments, prelude, "");
  const char *precompiled = worker->precompiled.path;
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder, arguments);
  g_strv_builder_addv(builder, more);
  g_strv_builder_add_many(builder, "-Xclang", precompiled ? "-include-pch" : "-include", "-Xclang",
                          precompiled ? precompiled : prelude, "/dev/null", NULL);
  g_auto(GStrv) command = g_strv_builder_end(builder);
  return bridge_create_instance(worker->bridge, (const char *const *)command);
}

// Parses a MESSAGE_CELL, to its end or to the cursor of a query.
static void parse(Worker *worker, GVariant *request, const BridgeQuery *query) {
  BridgeCell cell;
  g_autoptr(GVariant) plan = NULL;
  g_variant_get(request, "(^&ay^&ay^&ayuu@" PLAN_TYPE ")", &cell.text, &cell.name, &cell.directory,
                &cell.line, &cell.number, &plan);
  g_ptr_array_set_size(worker->diagnostics, 0);
  g_hash_table_remove_all(worker->said);
  edit_begin(worker->edit, plan);
  if (query)
    bridge_begin_query(worker->bridge, &cell, query);
  else
    bridge_begin_cell(worker->bridge, &cell);
  edit_parse(worker->edit);
}

static void on_name(const BridgeName *name, void *names) {
  g_string_append_c(names, (char)name->kind);
  g_string_append_c(names, (char)name->origin);
  const char *texts[] = {name->text, name->signature, name->place, name->comment};
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    g_string_append_len(names, texts[i], (gssize)strlen(texts[i]) + 1);
}

static GVariant *find_names(Worker *worker, GVariant *request) {
  g_autoptr(GString) names = g_string_new(NULL);
  BridgeQuery query = {.found = on_name, .data = names};
  g_autoptr(GVariant) cell = NULL;
  g_variant_get(request, "(@" MESSAGE_CELL "u^&ayu)", &cell, &query.cursor, &query.word,
                &query.goal);
  worker->is_completing = query.goal != COMPILER_FIND_DECLARATIONS;
  alarm(MOST_QUERY_SECONDS);
  parse(worker, cell, &query);
  bridge_end_query(worker->bridge);
  return g_variant_new("(@" PLAN_TYPE "@ay)", plan_encode(worker->edit->findings),
                       g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, names->str, names->len, 1));
}

static GVariant *compile(Worker *worker, GVariant *request) {
  parse(worker, request, NULL);
  g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
  edit_end(worker->edit, notices);
  gboolean is_complete =
      bridge_end_cell(worker->bridge) && !worker->array_bound && worker->edit->findings->len == 0;
  GVariant *code = is_complete ? bridge_generate(worker->bridge) : NULL;
  for (guint i = 0; code && i < notices->len; i++)
    add_diagnostic(worker, FALSE, notices->pdata[i], notices->pdata[i]);
  CompilerSyntax syntax = bridge_syntax(worker->bridge);
  GVariant *parts[] = {
      g_variant_new_array(G_VARIANT_TYPE(MESSAGE_DIAGNOSTIC),
                          (GVariant **)worker->diagnostics->pdata, worker->diagnostics->len),
      plan_encode(worker->edit->findings),
      g_variant_new_maybe(G_VARIANT_TYPE(COMPILER_CODE_TYPE), code),
      g_variant_new(COMPILER_SYNTAX_TYPE, syntax.command_line, syntax.error_line,
                    syntax.error_is_early_end, syntax.is_unfinished),
      g_variant_new_maybe(G_VARIANT_TYPE_BYTESTRING, g_steal_pointer(&worker->array_bound))};
  return g_variant_new_tuple(parts, G_N_ELEMENTS(parts));
}

static GVariant *locate(GVariant *request) {
  g_autoptr(GVariant) object = NULL;
  guint64 offset = 0;
  g_variant_get(request, "(@ayt)", &object, &offset);
  // A copy, for the alignment that an object file needs.
  g_autoptr(GBytes) bytes = g_bytes_new(g_variant_get_data(object), g_variant_get_size(object));
  g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
  bridge_locate(bytes, offset, places);
  return g_variant_new_bytestring_array((const char *const *)places->pdata, places->len);
}

GVariant *worker_answer(Worker *worker, int kind, GVariant *request) {
  static gboolean (*const steps[])(Bridge *) = {
      [MESSAGE_BEGIN_ACTION] = bridge_begin_action,

      [MESSAGE_RESET_PARSER] = bridge_reset_parser,
      [MESSAGE_FINALIZE_ACTION] = bridge_finalize_action,
      [MESSAGE_DESTROY_INSTANCE] = bridge_destroy_instance,
      [MESSAGE_DESTROY_CONTEXT] = bridge_destroy_context,
  };
  switch (kind) {
  case MESSAGE_CREATE_INSTANCE:
    return outcome(worker, create_instance(worker, request));
  case MESSAGE_CREATE_PARSER:
    return outcome(worker, bridge_create_parser(worker->bridge, worker->opening));
  case MESSAGE_COMPILE:
    return compile(worker, request);
  case MESSAGE_QUERY:
    return find_names(worker, request);
  case MESSAGE_LIST:
    return listing_new(worker->bridge, worker->definitions);
  case MESSAGE_LOCATE:
    return locate(request);
  default:
    return outcome(worker, steps[kind](worker->bridge));
  }
}
