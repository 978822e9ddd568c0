#include "offload/compiler/compiled_cell.h"

#define STEP_TYPE "(usssu)"
#define SYMBOL_TYPE "(ssb)"
#define CELL_FORMAT "(@ay@a" STEP_TYPE "@a" SYMBOL_TYPE "b)"

typedef struct {
  CompiledCell cell; // First, so that a pointer to it is a pointer to the whole.
  GVariant *encoded;
} DecodedCell;

static GVariant *encode_steps(const CompiledCell *cell) {
  GVariantBuilder steps;
  g_variant_builder_init(&steps, G_VARIANT_TYPE("a" STEP_TYPE));
  for (gsize i = 0; i < cell->step_count; i++) {
    const CompiledStep *step = &cell->steps[i];
    g_variant_builder_add(&steps, STEP_TYPE, step->kind, step->function, step->variable,
                          step->replaces, step->line);
  }
  return g_variant_builder_end(&steps);
}

static void decode_steps(GVariant *encoded, CompiledCell *cell) {
  cell->step_count = g_variant_n_children(encoded);
  CompiledStep *steps = g_new(CompiledStep, cell->step_count);
  for (gsize i = 0; i < cell->step_count; i++)
    g_variant_get_child(encoded, i, "(u&s&s&su)", &steps[i].kind, &steps[i].function,
                        &steps[i].variable, &steps[i].replaces, &steps[i].line);
  cell->steps = steps;
}

static GVariant *encode_symbols(const CompiledCell *cell) {
  GVariantBuilder symbols;
  g_variant_builder_init(&symbols, G_VARIANT_TYPE("a" SYMBOL_TYPE));
  for (gsize i = 0; i < cell->device_symbol_count; i++) {
    const DeviceSymbol *symbol = &cell->device_symbols[i];
    g_variant_builder_add(&symbols, SYMBOL_TYPE, symbol->host_name, symbol->device_name,
                          symbol->is_kernel);
  }
  return g_variant_builder_end(&symbols);
}

static void decode_symbols(GVariant *encoded, CompiledCell *cell) {
  cell->device_symbol_count = g_variant_n_children(encoded);
  DeviceSymbol *symbols = g_new(DeviceSymbol, cell->device_symbol_count);
  for (gsize i = 0; i < cell->device_symbol_count; i++)
    g_variant_get_child(encoded, i, "(&s&sb)", &symbols[i].host_name, &symbols[i].device_name,
                        &symbols[i].is_kernel);
  cell->device_symbols = symbols;
}

GVariant *compiled_cell_encode(const CompiledCell *cell) {
  GVariant *bitcode = cell->bitcode
                          ? g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, cell->bitcode, TRUE)
                          : g_variant_new_array(G_VARIANT_TYPE_BYTE, NULL, 0);
  return g_variant_new(CELL_FORMAT, bitcode, encode_steps(cell), encode_symbols(cell),
                       cell->defines_main);
}

CompiledCell *compiled_cell_decode(GVariant *encoded) {
  DecodedCell *decoded = g_new(DecodedCell, 1);
  *decoded = (DecodedCell){.encoded = g_variant_ref(encoded)};
  CompiledCell *cell = &decoded->cell;
  g_autoptr(GVariant) bitcode = NULL, steps = NULL, symbols = NULL;
  g_variant_get(encoded, CELL_FORMAT, &bitcode, &steps, &symbols, &cell->defines_main);
  if (g_variant_get_size(bitcode) > 0)
    cell->bitcode = g_variant_get_data_as_bytes(bitcode);
  decode_steps(steps, cell);
  decode_symbols(symbols, cell);
  return cell;
}

void compiled_cell_free(CompiledCell *cell) {
  DecodedCell *decoded = (DecodedCell *)cell;
  g_clear_pointer(&cell->bitcode, g_bytes_unref);
  g_free((CompiledStep *)cell->steps);
  g_free((DeviceSymbol *)cell->device_symbols);
  g_variant_unref(decoded->encoded);
  g_free(decoded);
}
