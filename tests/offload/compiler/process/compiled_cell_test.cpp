// The encoding of a compiled cell.
#include "offload/compiler/compiled_cell.h"

#include <gtest/gtest.h>

namespace {
// Returns the cell in the serialised form in which it arrives from the socket.
GVariant *serialised(const CompiledCell &cell) {
  GVariant *encoded = g_variant_ref_sink(compiled_cell_encode(&cell));
  EXPECT_NE(g_variant_get_data(encoded), nullptr);
  return encoded;
}

TEST(CompiledCell, KeepsEveryFieldAndDoesNotCopyTheBitcode) {
  g_autoptr(GBytes) bitcode = g_bytes_new("BC\0\1", 4);
  const CompiledStep step = {.kind = COMPILER_STEP_REPLACE,
                             .function = "initialise",
                             .variable = "newer",
                             .replaces = "older",
                             .line = 7};
  const DeviceSymbol symbol = {.host_name = "stub", .device_name = "kernel", .is_kernel = TRUE};
  GVariant *encoded = serialised({.bitcode = bitcode,
                                  .steps = &step,
                                  .step_count = 1,
                                  .device_symbols = &symbol,
                                  .device_symbol_count = 1,
                                  .defines_main = TRUE});
  g_autoptr(CompiledCell) cell = compiled_cell_decode(encoded);
  EXPECT_EQ(g_bytes_get_data(cell->bitcode, nullptr), g_variant_get_data(encoded));
  g_variant_unref(encoded);

  EXPECT_TRUE(g_bytes_equal(cell->bitcode, bitcode));
  ASSERT_EQ(cell->step_count, 1U);
  EXPECT_EQ(cell->steps->kind, COMPILER_STEP_REPLACE);
  EXPECT_STREQ(cell->steps->function, "initialise");
  EXPECT_STREQ(cell->steps->variable, "newer");
  EXPECT_STREQ(cell->steps->replaces, "older");
  EXPECT_EQ(cell->steps->line, 7U);
  ASSERT_EQ(cell->device_symbol_count, 1U);
  EXPECT_STREQ(cell->device_symbols->host_name, "stub");
  EXPECT_STREQ(cell->device_symbols->device_name, "kernel");
  EXPECT_TRUE(cell->device_symbols->is_kernel);
  EXPECT_TRUE(cell->defines_main);
}

TEST(CompiledCell, MayBeEmpty) {
  g_autoptr(GVariant) encoded = serialised({});
  g_autoptr(CompiledCell) cell = compiled_cell_decode(encoded);
  EXPECT_EQ(cell->bitcode, nullptr);
  EXPECT_EQ(cell->step_count, 0U);
  EXPECT_EQ(cell->device_symbol_count, 0U);
  EXPECT_FALSE(cell->defines_main);
}
} // namespace
