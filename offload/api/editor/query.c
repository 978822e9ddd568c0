#include "offload/api/editor/query.h"

static QueryNames *read_names(GVariant *bytes) {
  gsize size = 0;
  const char *start = g_variant_get_fixed_array(bytes, &size, 1);
  GArray *all = g_array_new(FALSE, FALSE, sizeof(QueryName));
  for (gsize at = 0; at < size;) {
    QueryName name = {.kind = (guchar)start[at], .origin = (guchar)start[at + 1]};
    const char **texts[] = {&name.text, &name.signature, &name.place, &name.comment};
    at += 2;
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
      *texts[i] = start + at;
      at += strlen(start + at) + 1;
    }
    g_array_append_val(all, name);
  }
  QueryNames *names = g_new(QueryNames, 1);
  *names = (QueryNames){bytes, .count = all->len};
  names->all = (QueryName *)g_array_free(all, FALSE);
  return names;
}

void query_names_free(QueryNames *names) {
  g_variant_unref(names->bytes);
  g_free(names->all);
  g_free(names);
}

// The checkpoint is what gets used up, and another is made while the answer is being read.
static GVariant *ask_copy(TandemInterpreter *self, int side, const char *code, GVariant *request) {
  gboolean takes_both =
      self->history.length == 0 && strstr(code, "include") && strpbrk(code, "\r\n");
  int first = takes_both ? HOST : side, last = takes_both ? DEVICE : side;
  // A query says nothing, so a compiler that is lost is left for the next cell to report.
  for (int each = first; each <= last; each++)
    if (compiler_prepare(self->compilers[each], NULL) > COMPILER_REPLACED)
      return NULL;
  for (int each = first; each <= last; each++)
    compiler_use_copy(self->compilers[each]);
  if (takes_both)
    head_start_take(self, code);
  compiler_ask(self->compilers[side], MESSAGE_QUERY, request);
  GVariant *reply = compiler_wait(self->compilers[side], self->interrupt);
  for (int each = first; each <= last; each++) {
    compiler_restore(self->compilers[each], 1);
    compiler_checkpoint(self->compilers[each]);
  }
  return reply;
}

// As in compiling, a cell that defines things again is tried again with the old ones hidden.
static GVariant *ask_side(TandemInterpreter *self, int side, const char *code, const char *word,
                          gsize cursor, CompilerGoal goal) {
  g_autoptr(Plan) plan = plan_new();
  GVariant *names = NULL;
  for (gboolean has_grown = TRUE; has_grown;) {
    g_autoptr(GVariant) request = g_variant_ref_sink(
        g_variant_new("((^ay^ay^ayuu@" PLAN_TYPE ")u^ayu)", code, "<this cell>", ".", 1,
                      self->compiles + 1, plan_encode(plan), (guint)cursor, word, goal));
    g_autoptr(GVariant) reply = ask_copy(self, side, code, request);
    if (!reply)
      break;
    g_clear_pointer(&names, g_variant_unref);
    g_autoptr(GVariant) encoded = NULL;
    g_variant_get(reply, "(@" PLAN_TYPE "@ay)", &encoded, &names);
    g_autoptr(Plan) findings = plan_decode(encoded);
    has_grown = plan_extend(plan, findings, PLAN_REPLACE);
  }
  return names;
}

QueryNames *query_names(TandemInterpreter *self, const char *code, gsize start, gsize cursor,
                        CompilerGoal goal) {
  g_autofree char *word = g_strndup(code + start, cursor - start);
  GVariant *names = ask_side(self, HOST, code, word, cursor, goal);
  if (names && g_variant_get_size(names) == 0 && strstr(code, "__CUDA_ARCH__")) {
    g_variant_unref(names);
    names = ask_side(self, DEVICE, code, word, cursor, goal);
  }
  return names ? read_names(names) : NULL;
}
