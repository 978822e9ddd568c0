// Rewrites PTX, because LLVM makes the frame's addresses only when it selects instructions.
#include "device/codegen/ptx_frames.h"

#include <string.h>

#define FRAME_LINE "\tmov.b64 \t%SPL, "

typedef struct {
  const char *frame;   // Its name, up to a semicolon.
  GHashTable *offsets; // From the number of a 64-bit register to the text of its offset.
} Function;

static gpointer number_of(const char *wide_register) {
  return GSIZE_TO_POINTER(g_ascii_strtoull(wide_register + strlen("%rd"), NULL, 10));
}

// Returns the text of the offset if the line adds one to the frame's address.
static const char *offset_in(const char *line) {
  const char *operands = g_str_has_prefix(line, "\tadd.u64 \t%rd") ? strstr(line, "%SPL, ") : NULL;
  return operands ? operands + strlen("%SPL, ") : NULL;
}

static const char *truncated_in(const char *line) {
  return g_str_has_prefix(line, "\tcvt.u32.u64 \t") ? strstr(line, "%rd") : NULL;
}

// Finds the registers that get one address in the frame, and are then only truncated.
static void find_addresses(Function *function, char **lines, guint count) {
  g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < count; i++) {
    const char *offset = offset_in(lines[i]), *wide = strstr(lines[i], "%rd");
    if (g_str_has_prefix(lines[i], FRAME_LINE))
      function->frame = lines[i] + strlen(FRAME_LINE);
    if (truncated_in(lines[i]) ||
        (offset && g_hash_table_insert(function->offsets, number_of(wide), (gpointer)offset)))
      continue;
    for (; wide; wide = strstr(wide + 1, "%rd"))
      if (g_ascii_isdigit(wide[strlen("%rd")]))
        g_hash_table_add(others, number_of(wide));
  }
  GHashTableIter each;
  gpointer number = NULL;
  for (g_hash_table_iter_init(&each, others); g_hash_table_iter_next(&each, &number, NULL);)
    g_hash_table_remove(function->offsets, number);
}

static void add_function(GString *out, char **lines, guint count) {
  g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
  Function function = {.offsets = offsets};
  find_addresses(&function, lines, count);
  for (guint i = 0; i < count; i++) {
    const char *wide = function.frame ? truncated_in(lines[i]) : NULL;
    const char *offset = wide ? g_hash_table_lookup(offsets, number_of(wide)) : NULL;
    const char *result = offset ? strchr(lines[i], '%') : NULL;
    if (result)
      g_string_append_printf(out, "\tmov.u32 \t%.*s%.*s+%s\n", (int)(wide - result), result,
                             (int)strcspn(function.frame, ";"), function.frame, offset);
    else
      g_string_append_c(g_string_append(out, lines[i]), '\n');
  }
}

GBytes *ptx_narrow_frame_addresses(GBytes *ptx) {
  g_autofree char *text = g_strndup(g_bytes_get_data(ptx, NULL), g_bytes_get_size(ptx));
  if (!strstr(text, FRAME_LINE))
    return g_bytes_ref(ptx);
  GString *out = g_string_new(NULL);
  g_autoptr(GPtrArray) lines = g_ptr_array_new();
  gboolean is_in_asm = FALSE;
  for (char *rest = text, *line = NULL; rest && *rest && (line = strsep(&rest, "\n"));) {
    g_ptr_array_add(lines, line);
    if (g_str_has_suffix(line, " inline asm"))
      is_in_asm = g_str_has_suffix(line, "// begin inline asm");
    if ((!is_in_asm && g_str_equal(line, "}")) || !rest || !*rest) {
      add_function(out, (char **)lines->pdata, lines->len);
      g_ptr_array_set_size(lines, 0);
    }
  }
  return g_string_free_to_bytes(out);
}
