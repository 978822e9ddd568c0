// Merges the two compilers' lists of live definitions. They differ only where __CUDA_ARCH__ decides
// whether something is declared at all.
#include "offload/session/interpreter.h"

#include "base/util/error.h"

typedef struct {
  const char *id, *summary, *source;
} Row;

typedef void (*RowHandler)(GString *out, const Row *row, const char *condition);

static Row row_at(GVariant *rows, gsize index) {
  Row row;
  g_variant_get_child(rows, index, "(^&ay^&ay^&ay)", &row.id, &row.summary, &row.source);
  return row;
}

static GHashTable *ids_of(GVariant *rows) {
  GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
  for (gsize i = 0; i < g_variant_n_children(rows); i++)
    g_hash_table_add(ids, (char *)row_at(rows, i).id);
  return ids;
}

static char *merge(TandemInterpreter *self, RowHandler handle, GError **error) {
  if (!compile_prepare(self, error))
    return NULL;
  for (int side = 0; side < SIDES; side++)
    compiler_ask(self->compilers[side], MESSAGE_LIST, NULL);
  g_autoptr(GVariant) host = compiler_wait(self->compilers[HOST], -1);
  g_autoptr(GVariant) device = compiler_wait(self->compilers[DEVICE], -1);
  if (!host || !device) {
    compile_go_back(self, 0);
    error_set(error, "the compiler crashed, or was killed");
    return NULL;
  }
  g_autoptr(GHashTable) on_host = ids_of(host);
  g_autoptr(GHashTable) on_device = ids_of(device);
  GString *out = g_string_new(NULL);
  for (gsize i = 0, next = 0; i < g_variant_n_children(host); i++) {
    Row row = row_at(host, i);
    gboolean is_shared = g_hash_table_contains(on_device, row.id);
    for (gboolean has_met = !is_shared; !has_met && next < g_variant_n_children(device); next++) {
      Row other = row_at(device, next);
      has_met = g_str_equal(other.id, row.id);
      if (!g_hash_table_contains(on_host, other.id))
        handle(out, &other, "ifdef");
    }
    handle(out, &row, is_shared ? NULL : "ifndef");
  }
  return g_string_free(out, FALSE);
}

static void add_summary(GString *out, const Row *row, G_GNUC_UNUSED const char *condition) {
  if (*row->summary)
    g_string_append_printf(out, "%s\n", row->summary);
}

static void add_source(GString *out, const Row *row, const char *condition) {
  if (condition && *row->source)
    g_string_append_printf(out, "#%s __CUDA_ARCH__\n%s#endif\n", condition, row->source);
  else
    g_string_append(out, row->source);
}

char *listing_summaries(TandemInterpreter *self, GError **error) {
  return merge(self, add_summary, error);
}

char *listing_source(TandemInterpreter *self, GError **error) {
  return merge(self, add_source, error);
}
