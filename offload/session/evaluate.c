#include "offload/session/evaluate.h"

#include "offload/session/array_bounds.h"
#include "offload/session/call.h"
#include "offload/session/part.h"
#include "offload/session/private.h"

static gboolean evaluate_part(Session *session, const Source *source, const Part *part,
                              CommandLines *lines);

static gboolean evaluate_bound(Session *session, const Source *source, const Part *part,
                               const CompilerArrayBound *bound, gssize *count) {
  guint line = array_bounds_line(part, bound);
  g_autofree char *code =
      g_strdup_printf("__tandem_found((void *)(long)(%.*s));", (int)(bound->end - bound->begin),
                      part->code->str + bound->begin);
  Source generated = {.name = source->name, .directory = source->directory, .is_generated = TRUE};
  *count = (gssize)evaluate_address(session, &generated, code, line);
  if (call_status(session) != TANDEM_OK)
    return FALSE;
  g_autofree char *place = g_strdup_printf("%s:%u", source->name, line);
  return *count >= 0 ||
         call_fail(session, place, "the size of this array is negative: %zd", *count);
}

// Runs the code before an array, evaluates the array's bound, and then compiles the rest.
static gboolean evaluate_around_array(Session *session, const Source *source, const Part *part,
                                      const CompilerArrayBound *bound) {
  g_auto(ArrayPiece) before = array_bounds_piece_before(part, bound);
  gssize count = 0;
  if (!evaluate_part(session, source, &before, NULL) ||
      !evaluate_bound(session, source, part, bound, &count))
    return FALSE;
  g_auto(ArrayPiece) rest = array_bounds_piece_from(part, bound, count);
  // For %undo, the two pieces are one cell.
  Source same_cell = *source;
  same_cell.is_generated = TRUE;
  return evaluate_part(session, &same_cell, &rest, NULL);
}

static gboolean evaluate_part(Session *session, const Source *source, const Part *part,
                              CommandLines *lines) {
  CompilerArrayBound bound = {0};
  gboolean succeeded = part_evaluate(session, source, part, lines, &bound);
  return bound.end ? evaluate_around_array(session, source, part, &bound) : succeeded;
}

static GArray *split(Session *session, const Source *source, const char *text, guint line,
                     const CommandLines *lines) {
  g_autoptr(GError) error = NULL;
  CellRules rules = {.ends_part = session->hooks->command_ends_part,
                     .is_valid = session->hooks->command_is_valid,
                     .decided = lines->decided};
  GArray *parts = cell_split(text, line, &rules, &error);
  if (!parts) {
    g_autofree char *place = g_strdup_printf("%s:%u", source->name, line);
    call_fail(session, place, "%s", error->message);
  }
  return parts;
}

void evaluate_cell(Session *session, const Source *source, const char *text, guint line) {
  if (session->hooks->handle_cell(session, source, text, line))
    return;
  g_auto(CommandLines) lines = command_lines_new();
  g_autoptr(GArray) parts = split(session, source, text, line, &lines);
  if (parts && !source->is_generated)
    sources_add(session->sources, source->name, line, text);
  for (guint i = 0; parts && i < parts->len;) {
    const Part *part = &g_array_index(parts, Part, i++);
    lines.has_changed = FALSE;
    if (evaluate_part(session, source, part, &lines))
      continue;
    GArray *rest =
        lines.has_changed ? split(session, source, part->start, part->line, &lines) : NULL;
    g_array_unref(parts);
    parts = rest;
    i = 0;
  }
}

typedef struct {
  void *address;
} Found;

static void note_found(Found *found, void *address) { found->address = address; }

void *evaluate_address(Session *session, const Source *source, const char *code, guint line) {
  Found *found = SESSION_STATE(session, Found);
  executor_bind(session->program.executor, "__tandem_found", note_found, found);
  found->address = NULL;
  evaluate_cell(session, source, code, line);
  return found->address;
}
