#include "offload/compiler/worker/worker.h"

#include "base/util/cache_folder.h"
#include "base/util/pasted.h"
#include "offload/compiler/message.h"
#include "offload/compiler/payloads.h"
#include "offload/compiler/worker/edit.h"
#include "offload/compiler/worker/file_cache.h"
#include "offload/compiler/worker/forwarders.h"
#include "offload/compiler/worker/listing.h"
#include "offload/compiler/worker/prelude.h"
#include <unistd.h>

// As many as Clang itself shows before it gives up.
enum { MOST_ERRORS_SHOWN = 20 };
// The user is waiting to go on typing, so a query that takes longer than this ends the process.
enum { MOST_QUERY_SECONDS = 60 };
// A cell that compiles faster than this is not worth an entry in the cache.
enum { LEAST_CACHED_MICROSECONDS = 100000 };

struct Worker {
  Bridge *bridge;
  Definitions *definitions;
  Edit *edit;
  CompilerArrayBound array_bound; // The cell's first that is not a constant, or all zero.
  GArray *diagnostics;            // Of CompilerDiagnostic, whose strings it owns.
  GHashTable *reported;           // The key and message of each diagnostic of this cell.
  guint errors;
  gboolean is_completing;
  char *opening;
  Prelude prelude;
  GVariant *start;   // The request that created the instance, until the first cell.
  GVariant *put_off; // A cell that has been answered from the cache, and not parsed yet.
};

static void add_diagnostic(Worker *worker, gboolean is_error, const char *key, const char *text) {
  CompilerDiagnostic added = {.is_error = is_error, .key = g_strdup(key), .text = g_strdup(text)};
  g_array_append_val(worker->diagnostics, added);
}

static void diagnostic_clear(CompilerDiagnostic *diagnostic) {
  g_free((char *)diagnostic->key);
  g_free((char *)diagnostic->text);
}

static void explain_missing_header(GString *text, const char *header) {
  const char *from_toolkit = "^((thrust|cub|cuda|nv|crt|nvtx3|cooperative_groups)/|"
                             "cu(da|blas|rand|fft|sparse|solver|dnn|pti|Complex)|nv|npp|nccl)";
  if (g_regex_match_simple(from_toolkit, header, G_REGEX_RAW, 0))
    g_string_append_printf(
        text,
        "note: <%s> comes with NVIDIA's CUDA toolkit; install it (developer.nvidia."
        "com/cuda-downloads), then set CUDA_HOME or pass --cuda-path\n",
        header);
}

// Clang's message has the character's code point, unless it is a kind of space.
static void explain_pasted_character(GString *text, const char *message) {
  const char *code = strstr(message, "<U+");
  const char *advice =
      code ? pasted_advice((gunichar)g_ascii_strtoull(code + strlen("<U+"), NULL, 16)) : NULL;
  if (advice)
    g_string_append_printf(text, "note: this is %s\n", advice);
  if (g_str_has_prefix(message, "treating Unicode character as whitespace"))
    g_string_append_printf(text, "note: this is %s, since nvcc refuses it\n",
                           pasted_advice_in("\u00a0"));
}

static void on_diagnostic(const BridgeDiagnostic *diagnostic, void *data) {
  Worker *worker = data;
  // Completion inside a function's body works even while its earlier definition is visible.
  gboolean is_harmless = worker->is_completing && diagnostic->conflict &&
                         diagnostic->conflict->kind == BRIDGE_FUNCTION;
  gboolean is_explained =
      diagnostic->is_error && !is_harmless && edit_note_error(worker->edit, diagnostic);
  if (worker->edit->replaying)
    return;
  // The parser reads some text twice, the first time to classify it, and so may repeat itself.
  if (!g_hash_table_add(worker->reported, g_strconcat(diagnostic->key, diagnostic->message, NULL)))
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
  explain_pasted_character(text, diagnostic->message);
  if (diagnostic->is_error && !is_explained)
    edit_explain_error(worker->edit, diagnostic->message, text);
  add_diagnostic(worker, diagnostic->is_error, diagnostic->key, text->str);
}

static void on_unit(BridgeUnit *unit, void *data) {
  successors_note_unit(((Worker *)data)->edit, unit);
}

static void on_undefined(const char *macro, void *data) {
  successors_note_macro(((Worker *)data)->edit, macro);
}

static void on_array_bound(const CompilerArrayBound *bound, void *data) {
  Worker *worker = data;
  if (!worker->array_bound.end)
    worker->array_bound = *bound;
}

Worker *worker_new(void) {
  Worker *worker = g_new0(Worker, 1);
  worker->bridge = bridge_new(&(BridgeListener){.declared = on_unit,
                                                .diagnosed = on_diagnostic,
                                                .undefined = on_undefined,
                                                .found_array_bound = on_array_bound,
                                                .generated = forwarders_inline,
                                                .data = worker});
  worker->definitions = definitions_new(worker->bridge);
  worker->diagnostics = g_array_new(FALSE, FALSE, sizeof(CompilerDiagnostic));
  g_array_set_clear_func(worker->diagnostics, (GDestroyNotify)diagnostic_clear);
  worker->edit = edit_new(worker->definitions);
  worker->reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  return worker;
}

void worker_free(Worker *worker) {
  bridge_free(worker->bridge);
  definitions_free(worker->definitions);
  g_array_unref(worker->diagnostics);
  edit_free(worker->edit);
  g_hash_table_unref(worker->reported);
  g_clear_pointer(&worker->start, g_variant_unref);
  g_clear_pointer(&worker->put_off, g_variant_unref);
  g_free(worker->opening);
  prelude_clear(&worker->prelude);
  g_free(worker);
}

gboolean worker_is_intact(const Worker *worker) {
  return prelude_file_is_intact(worker->prelude.top);
}

static GVariant *step_reply(Worker *worker, gboolean succeeded) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < worker->diagnostics->len; i++)
    g_string_append(text, g_array_index(worker->diagnostics, CompilerDiagnostic, i).text);
  g_array_set_size(worker->diagnostics, 0);
  return step_reply_encode(
      &(StepReply){.succeeded = succeeded, .diagnostics = g_strchomp(text->str)});
}

static gboolean create_instance(Worker *worker, GVariant *request) {
  g_auto(StartRequest) start = start_request_decode(request);
  worker->opening = g_strdup(start.opening);
  worker->prelude = prelude_load(&start);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder, start.arguments);
  g_strv_builder_addv(builder, start.later_arguments);
  prelude_add_input(builder, worker->prelude.top, start.prelude);
  g_auto(GStrv) command = g_strv_builder_end(builder);
  return bridge_create_instance(worker->bridge, (const char *const *)command);
}

// Parses a cell to its end or, if there is a query, to the query's cursor.
static void parse(Worker *worker, const CellRequest *request, const BridgeQuery *query) {
  BridgeCell cell = {.text = request->text,
                     .name = request->name,
                     .directory = request->directory,
                     .line = request->line,
                     .number = request->number};
  g_array_set_size(worker->diagnostics, 0);
  g_hash_table_remove_all(worker->reported);
  worker->array_bound = (CompilerArrayBound){0};
  edit_begin(worker->edit, request->plan);
  if (query)
    bridge_begin_query(worker->bridge, &cell, query);
  else
    bridge_begin_cell(worker->bridge, &cell);
  edit_parse(worker->edit);
}

static void on_name(const QueryName *name, void *names) { query_name_encode(name, names); }

static GVariant *find_names(Worker *worker, GVariant *request) {
  g_auto(QueryRequest) query = query_request_decode(request);
  g_autoptr(GString) names = g_string_new(NULL);
  BridgeQuery search = {.cursor = query.cursor,
                        .word = query.word,
                        .goal = query.goal,
                        .found = on_name,
                        .data = names};
  worker->is_completing = query.goal != COMPILER_FIND_DECLARATIONS;
  alarm(MOST_QUERY_SECONDS);
  parse(worker, &query.cell, &search);
  bridge_end_query(worker->bridge);
  return query_reply_encode(worker->edit->findings, names);
}

// This errs on the safe side: the words count wherever they are.
static gboolean may_read_files(const char *text) {
  return strstr(text, "include") || strstr(text, "import") || strstr(text, "embed");
}

// An #include reads a header of the user's again if it has changed, but not a precompiled one.
static void warn_of_changed_header(Worker *worker, const CellRequest *cell) {
  const char *header = prelude_changed_header(&worker->prelude);
  if (!header)
    return;
  g_autofree char *text = g_strdup_printf(
      "%s:%u: warning: '%s' has changed since it was precompiled; %%reset reads it again\n",
      cell->name, cell->line, header);
  add_diagnostic(worker, FALSE, "changed header", text);
}

static GVariant *compile(Worker *worker, GVariant *request) {
  g_auto(CellRequest) cell = cell_request_decode(request);
  // Clang reads the clock once, at the first __DATE__ or __TIME__.
  gboolean had_time = bridge_used_clock(worker->bridge);
  parse(worker, &cell, NULL);
  g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
  edit_end(worker->edit, notices);
  gboolean is_complete = bridge_end_cell(worker->bridge) && !worker->array_bound.end &&
                         worker->edit->findings->len == 0;
  GVariant *code = is_complete ? bridge_generate(worker->bridge) : NULL;
  for (guint i = 0; code && i < notices->len; i++)
    add_diagnostic(worker, FALSE, notices->pdata[i], notices->pdata[i]);
  if (may_read_files(cell.text))
    warn_of_changed_header(worker, &cell);
  gboolean is_repeatable =
      !may_read_files(cell.text) && had_time == bridge_used_clock(worker->bridge);
  return compile_reply_encode(&(CompileReply){.diagnostics = worker->diagnostics,
                                              .findings = worker->edit->findings,
                                              .code = code,
                                              .syntax = bridge_syntax(worker->bridge),
                                              .array_bound = worker->array_bound,
                                              .is_repeatable = is_repeatable});
}

// A first cell that is a whole program is often the only one. So its reply is cached, and it is
// parsed only if a later request needs its declarations. That must give the same code, which is why
// a cell that reads a header of the user's is not cached.
static GVariant *compile_or_put_off(Worker *worker, GVariant *request) {
  g_autoptr(GVariant) start = g_steal_pointer(&worker->start);
  g_auto(CellRequest) cell = cell_request_decode(request);
  if (!start || !may_read_files(cell.text) || !strstr(cell.text, " main("))
    return compile(worker, request);
  g_autoptr(GVariant) key = g_variant_ref_sink(g_variant_new("(vv)", start, request));
  g_autofree char *folder = cache_folder_path("files");
  g_auto(FileCacheEntry) entry =
      file_cache_find(worker->prelude.top ? folder : "", key, &worker->prelude);
  GVariant *reply = file_cache_load(&entry, COMPILE_REPLY_TYPE);
  if (reply) {
    worker->put_off = g_variant_ref(request);
    return reply;
  }
  reply = compile(worker, request);
  if (!worker->errors && g_get_real_time() - entry.began > LEAST_CACHED_MICROSECONDS)
    file_cache_store_cell(&entry, worker->bridge, reply);
  return reply;
}

static GVariant *compile_cuda_file(Worker *worker, const FileRequest *file) {
  Bridge *bridge = worker->bridge;
  if (!bridge_begin_action(bridge) || !bridge_create_parser(bridge, worker->opening))
    return NULL;
  g_autofree char *directory = g_path_get_dirname(file->path);
  bridge_begin_cell(
      bridge,
      &(BridgeCell){
          .text = file->text, .name = file->path, .directory = directory, .line = 1, .number = 1});
  while (bridge_parse_next(bridge)) {
  }
  return bridge_end_cell(bridge) ? bridge_generate(bridge) : NULL;
}

static GVariant *do_file_job(Worker *worker, const FileRequest *file) {
  if (file->job == FILE_COMPILE_CUDA || file->job == FILE_COMPILE_NVRTC)
    return compile_cuda_file(worker, file);
  if (file->job == FILE_COMPILE_PLAIN)
    return bridge_compile_plain(worker->bridge, file->path, file->text);
  g_autofree char *text = bridge_preprocess(worker->bridge, file->path, file->text);
  return text ? g_variant_new_bytestring(text) : NULL;
}

static GVariant *compile_file(Worker *worker, GVariant *request) {
  g_auto(FileRequest) file = file_request_decode(request);
  bridge_expect_file(worker->bridge, file.is_relocatable, file.job == FILE_COMPILE_NVRTC);
  gboolean is_created = create_instance(worker, file.start);
  if (is_created) // Clang's driver warns of the options that only the other side uses.
    g_array_set_size(worker->diagnostics, 0);
  g_auto(FileCacheEntry) entry = file_cache_find(file.cache_folder, request, &worker->prelude);
  GVariant *cached = file_cache_load(&entry, FILE_REPLY_TYPE);
  if (cached)
    return cached;
  FileReply reply = {.diagnostics = worker->diagnostics,
                     .output = is_created ? do_file_job(worker, &file) : NULL};
  return file_cache_complete(&entry, worker->bridge, &reply);
}

static GVariant *locate(GVariant *request) {
  g_auto(LocateRequest) wanted = locate_request_decode(request);
  g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
  bridge_locate(wanted.object, wanted.offset, places);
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
  if (worker->put_off &&
      (kind == MESSAGE_COMPILE || kind == MESSAGE_QUERY || kind == MESSAGE_LIST)) {
    g_autoptr(GVariant) cell = g_steal_pointer(&worker->put_off);
    g_variant_unref(g_variant_ref_sink(compile(worker, cell)));
  }
  switch (kind) {
  case MESSAGE_CREATE_INSTANCE:
    g_clear_pointer(&worker->start, g_variant_unref);
    worker->start = g_variant_ref(request);
    return step_reply(worker, create_instance(worker, request));
  case MESSAGE_CREATE_PARSER:
    return step_reply(worker, bridge_create_parser(worker->bridge, worker->opening));
  case MESSAGE_COMPILE:
    return compile_or_put_off(worker, request);
  case MESSAGE_QUERY:
    return find_names(worker, request);
  case MESSAGE_LIST:
    return listing_new(worker->bridge, worker->definitions);
  case MESSAGE_COMPILE_FILE:
    return compile_file(worker, request);
  case MESSAGE_LOCATE:
    return locate(request);
  default:
    return step_reply(worker, steps[kind](worker->bridge));
  }
}
