#include "offload/session/listing.h"

#include "base/util/error.h"
#include "offload/compiler/payloads.h"
#include "offload/session/compilers.h"
#include "offload/session/private.h"

typedef void (*RowHandler)(GString *out, const ListingRow *row, const char *condition);

static GHashTable *ids_of(const GArray *rows) {
  GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < rows->len; i++)
    g_hash_table_add(ids, (char *)g_array_index(rows, ListingRow, i).id);
  return ids;
}

static char *merge(Session *session, RowHandler handle, GError **error) {
  if (compilers_prepare(session, error) > COMPILER_REPLACED)
    return NULL;
  for (int side = 0; side < SIDES; side++)
    compiler_ask(session->compilers.sides[side], MESSAGE_LIST, NULL);
  g_autoptr(GVariant) host_reply = compiler_wait(session->compilers.sides[HOST], -1);
  g_autoptr(GVariant) device_reply = compiler_wait(session->compilers.sides[DEVICE], -1);
  if (!host_reply || !device_reply) {
    compilers_roll_back(session, 0);
    error_set(error, "the compiler crashed, or was killed");
    return NULL;
  }
  g_autoptr(GArray) host = listing_reply_decode(host_reply);
  g_autoptr(GArray) device = listing_reply_decode(device_reply);
  g_autoptr(GHashTable) on_host = ids_of(host);
  g_autoptr(GHashTable) on_device = ids_of(device);
  GString *out = g_string_new(NULL);
  for (guint i = 0, next = 0; i < host->len; i++) {
    ListingRow row = g_array_index(host, ListingRow, i);
    gboolean is_shared = g_hash_table_contains(on_device, row.id);
    for (gboolean has_caught_up = !is_shared; !has_caught_up && next < device->len; next++) {
      ListingRow other = g_array_index(device, ListingRow, next);
      has_caught_up = g_str_equal(other.id, row.id);
      if (!g_hash_table_contains(on_host, other.id))
        handle(out, &other, "ifdef");
    }
    handle(out, &row, is_shared ? NULL : "ifndef");
  }
  return g_string_free(out, FALSE);
}

static void add_summary(GString *out, const ListingRow *row, G_GNUC_UNUSED const char *condition) {
  if (*row->summary)
    g_string_append_printf(out, "%s\n", row->summary);
}

static void add_source(GString *out, const ListingRow *row, const char *condition) {
  if (condition && *row->source)
    g_string_append_printf(out, "#%s __CUDA_ARCH__\n%s#endif\n", condition, row->source);
  else
    g_string_append(out, row->source);
}

char *listing_summaries(Session *session, GError **error) {
  return merge(session, add_summary, error);
}

char *listing_source(Session *session, GError **error) { return merge(session, add_source, error); }
