#include "offload/api/editor/query.h"

void query_names_free(QueryNames *names) {
  g_array_unref(names->all);
  g_variant_unref(names->reply);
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
static QueryNames *ask_side(TandemInterpreter *self, int side, const char *code, const char *word,
                            gsize cursor, CompilerGoal goal) {
  g_autoptr(Plan) plan = plan_new();
  QueryNames *names = NULL;
  for (gboolean has_grown = TRUE; has_grown;) {
    QueryRequest query = {.cell = {.text = code,
                                   .name = "<this cell>",
                                   .directory = ".",
                                   .line = 1,
                                   .number = self->compiles + 1,
                                   .plan = plan_encode(plan)},
                          .cursor = (guint)cursor,
                          .word = word,
                          .goal = goal};
    g_autoptr(GVariant) request = g_variant_ref_sink(query_request_encode(&query));
    GVariant *reply = ask_copy(self, side, code, request);
    if (!reply)
      break;
    g_auto(QueryReply) found = query_reply_decode(reply);
    g_clear_pointer(&names, query_names_free);
    names = g_new(QueryNames, 1);
    *names = (QueryNames){.reply = reply, .all = g_steal_pointer(&found.names)};
    has_grown = plan_extend(plan, found.findings, PLAN_REPLACE);
  }
  return names;
}

QueryNames *query_names(TandemInterpreter *self, const char *code, gsize start, gsize cursor,
                        CompilerGoal goal) {
  g_autofree char *word = g_strndup(code + start, cursor - start);
  QueryNames *names = ask_side(self, HOST, code, word, cursor, goal);
  if (names && names->all->len == 0 && strstr(code, "__CUDA_ARCH__")) {
    query_names_free(names);
    names = ask_side(self, DEVICE, code, word, cursor, goal);
  }
  return names;
}
