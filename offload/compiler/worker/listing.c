#include "offload/compiler/worker/listing.h"

#include "offload/compiler/payloads.h"
#include "offload/compiler/worker/dependencies.h"

// What the prelude declares for every cell, and nvcc may not declare for a file.
static const char *const prelude_headers[] = {
    "assert.h",         "stdarg.h", "stdint.h",        "stdio.h",
    "cuda.h",           "curand.h", "curand_mtgp32.h", "curand_mtgp32_kernel.h",
    "math_constants.h", "nv/target"};

typedef struct {
  Bridge *bridge;
  Definitions *definitions;
  GHashTable *listed, *declared, *macros;
  GPtrArray *rows;
  gboolean uses_header[G_N_ELEMENTS(prelude_headers)];
} Listing;

static GVariant *row_new(const char *id, const char *summary, const char *source) {
  return listing_row_encode(&(ListingRow){.id = id, .summary = summary, .source = source});
}

static gboolean note_header(const char *path, void *listing) {
  for (gsize i = 0; i < G_N_ELEMENTS(prelude_headers); i++) {
    g_autofree char *ending = g_strconcat("/", prelude_headers[i], NULL);
    if (g_str_has_suffix(path, ending))
      return ((Listing *)listing)->uses_header[i] = TRUE;
  }
  return FALSE;
}

static gboolean is_included(Listing *listing, const char *directive) {
  GPtrArray *includes = definitions_named(listing->definitions, g_intern_string(directive));
  for (guint i = 0; i < includes->len; i++)
    if (g_hash_table_contains(listing->listed, includes->pdata[i]))
      return TRUE;
  return FALSE;
}

// These includes go first, since the prelude came before every cell.
static void add_prelude_headers(Listing *listing) {
  for (gsize i = G_N_ELEMENTS(prelude_headers); i-- > 0;) {
    const char *name = prelude_headers[i];
    g_autofree char *directive = g_strdup_printf("#include <%s>", name);
    g_autofree char *cxx_form = g_strdup_printf("#include <c%.*s>", (int)strcspn(name, "."), name);
    if (!listing->uses_header[i] || is_included(listing, directive) ||
        is_included(listing, cxx_form))
      continue;
    g_autofree char *line = g_strconcat(directive, "\n", NULL);
    g_ptr_array_insert(listing->rows, 0, row_new(directive, "", line));
  }
}

static void add_row(Listing *listing, BridgeUnit *unit, const char *id, const char *summary,
                    const char *source) {
  g_autofree char *directives = bridge_macro_directives(listing->bridge, unit, listing->macros);
  g_autofree char *text = g_strconcat(directives, source, *source ? "\n" : "", NULL);
  bridge_each_header_used(listing->bridge, text, note_header, listing);
  g_ptr_array_add(listing->rows, row_new(id, summary, text));
}

static gboolean is_unlisted(Walk *walk, Definition *definition) {
  BridgeKind kind = definition->unit->kind;
  return definition->state == DEFINITION_LIVE && kind != BRIDGE_STATEMENT &&
         kind != BRIDGE_CONDITIONAL &&
         !g_hash_table_contains(((Listing *)walk->data)->listed, definition);
}

static void add_definition(Walk *walk, Definition *definition, gboolean only_declares) {
  Listing *listing = walk->data;
  BridgeUnit *unit = definition->unit;
  if (!g_hash_table_add(only_declares ? listing->declared : listing->listed, definition))
    return;
  g_autofree char *source = unit->kind == BRIDGE_MACRO
                                ? g_strdup("")
                                : bridge_portable_source(listing->bridge, unit, only_declares);
  g_autofree char *id = g_strconcat(unit->id, only_declares ? ":first" : "", NULL);
  add_row(listing, unit, id, only_declares || unit->from_header ? "" : unit->summary, source);
}

GVariant *listing_new(Bridge *bridge, Definitions *definitions) {
  g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) declared = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) macros = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) rows = g_ptr_array_new();
  Listing listing = {.bridge = bridge,
                     .definitions = definitions,
                     .rows = rows,
                     .listed = listed,
                     .declared = declared,
                     .macros = macros};
  Walk walk = {
      .all = definitions, .is_pending = is_unlisted, .take = add_definition, .data = &listing};
  g_autoptr(GList) all = definitions_all(definitions);

  // Uses of a library's names are not recorded, so includes are listed first, along with the macros
  // that may configure them.
  guint64 last_include = 0;
  for (GList *link = all; link; link = link->next)
    if (((Definition *)link->data)->unit->kind == BRIDGE_INCLUDE)
      last_include = ((Definition *)link->data)->order;
  for (GList *link = all; link && ((Definition *)link->data)->order <= last_include;
       link = link->next) {
    BridgeKind kind = ((Definition *)link->data)->unit->kind;
    if (kind == BRIDGE_INCLUDE || kind == BRIDGE_MACRO)
      dependencies_take(&walk, link->data);
  }
  g_autofree char *renamings = bridge_renaming_directives(bridge);
  g_ptr_array_add(rows, row_new("renamings", "", renamings));
  for (GList *link = all; link; link = link->next)
    if (!dependencies_take(&walk, link->data))
      add_definition(&walk, link->data, FALSE);
  add_row(&listing, NULL, "", "", "");
  add_prelude_headers(&listing);
  return g_variant_new_array(NULL, (GVariant **)rows->pdata, rows->len);
}
