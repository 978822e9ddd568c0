// The code that one compiler generates for a cell, and its encoding for the socket.
#pragma once
#include "offload/compiler/code.h"
#include <glib.h>

G_BEGIN_DECLS

// One statement or initialiser to run. A name that does not apply is "".
typedef struct {
  CompilerStepKind kind;
  const char *function; // The function to call.
  const char *variable; // The variable that the function initialises.
  const char *replaces; // The earlier variable that this variable replaces.
  guint line;           // 0 for a step that belongs to no line of the cell.
} CompiledStep;

// A kernel or device variable. Host code refers to a kernel by its launch stub and to a device
// variable by its shadow, so each has a linker name on both sides.
typedef struct {
  const char *host_name, *device_name;
  gboolean is_kernel;
} DeviceSymbol;

typedef struct {
  GBytes *bitcode;           // NULL if the cell defines nothing on this side.
  const CompiledStep *steps; // In the order in which they run.
  gsize step_count;
  const DeviceSymbol *device_symbols;
  gsize device_symbol_count;
  gboolean defines_main;
} CompiledCell;

// Returns a floating GVariant, which refers to the bitcode without copying it.
GVariant *compiled_cell_encode(const CompiledCell *cell);
// The result keeps a reference to `encoded`, and its bitcode and names point into that.
CompiledCell *compiled_cell_decode(GVariant *encoded);
// Frees a result of compiled_cell_decode.
void compiled_cell_free(CompiledCell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledCell, compiled_cell_free)

G_END_DECLS
