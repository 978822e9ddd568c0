// Lowers texture fetches and surface accesses to the intrinsics that take an object's handle.
#include "device/ptx/lowering.h"

typedef struct {
  const char *name; // As it is spelled in an intrinsic's name.
  guint dimensions;
  gboolean has_layer;
} Geometry;

typedef struct {
  LLVMValueRef values[16];
  unsigned count;
} Arguments;

static const Geometry *take_geometry(Ptx *ptx) {
  static const Geometry geometries[] = {{"1d", 1},
                                        {"2d", 2},
                                        {"3d", 3},
                                        {"cube", 3},
                                        {"1d.array", 1, TRUE},
                                        {"2d.array", 2, TRUE},
                                        {"cube.array", 3, TRUE}};
  return &geometries[ptx_require(ptx, "1d 2d 3d cube a1d a2d acube")];
}

// PTX pads a vector of three to four.
static void add_vector(Ptx *ptx, Arguments *arguments, const PtxOperand *vector, guint count,
                       const PtxType *type) {
  guint length = vector->kind == PTX_VECTOR ? MAX(vector->parts->len, count) : count;
  for (guint i = 0; i < count; i++)
    arguments->values[arguments->count++] =
        ptx_value(ptx, ptx_element(ptx, vector, i, length), type);
}

// Reads an operand of the form [handle, {layer, x, y}].
static Arguments read_coordinates(Ptx *ptx, guint position, const Geometry *geometry,
                                  const PtxType *type) {
  Arguments arguments = {0};
  const PtxOperand *address = ptx_operand(ptx, position);
  if (address->kind != PTX_ADDRESS || address->parts->len != 2) {
    ptx_fail(ptx, "an operand should be an object and coordinates in brackets");
    return arguments;
  }
  add_vector(ptx, &arguments, address->parts->pdata[0], 1, ptx_type_named("b64"));
  add_vector(ptx, &arguments, address->parts->pdata[1], geometry->has_layer + geometry->dimensions,
             type);
  return arguments;
}

static void call_and_write(Ptx *ptx, const char *name, Arguments *arguments, guint result_count) {
  LLVMValueRef results =
      ptx->error ? NULL : ptx_intrinsic(ptx, name, arguments->values, arguments->count);
  if (!results || result_count == 0)
    return;
  const PtxOperand *vector = ptx_operand(ptx, 0);
  // The second result says whether the texels were resident, which they always are.
  if (vector->kind == PTX_PAIR) {
    ptx_assign(ptx, vector->parts->pdata[1], emit_integer(ptx->ir, 1, 1), FALSE);
    vector = vector->parts->pdata[0];
  }
  for (guint i = 0; i < result_count; i++)
    ptx_assign(ptx, ptx_element(ptx, vector, i, result_count), emit_extract(ptx->ir, results, i),
               FALSE);
}

static void lower_fetch(Ptx *ptx, int is_gather) {
  enum { BASE, LEVEL, GRADIENT };
  static const char *const details[] = {"", ".level", ".grad"};
  const Geometry *geometry = take_geometry(ptx);
  int detail = is_gather ? BASE : MAX(ptx_take_one(ptx, "base level grad"), BASE);
  ptx_require(ptx, "v4");
  const PtxType *texel = ptx_take_type(ptx, 0, PTX_INTEGERS | PTX_FLOAT),
                *real = ptx_type_named("f32");
  const PtxType *coordinate = ptx_take_type(ptx, 1, PTX_SIGNED | PTX_FLOAT);
  Arguments arguments = read_coordinates(ptx, 1, geometry, coordinate);
  for (int i = 0; i < detail; i++)
    add_vector(ptx, &arguments, ptx_operand(ptx, 2 + i), detail == LEVEL ? 1 : geometry->dimensions,
               real);
  g_autofree char *family =
      is_gather ? g_strdup_printf("tld4.unified.%c", "rgba"[ptx_require(ptx, "r g b a")])
                : g_strdup("tex.unified");
  g_autofree char *name = g_strdup_printf("nvvm.%s.%s%s.v4%s.%s", family, geometry->name,
                                          details[detail], texel->name, coordinate->name);
  call_and_write(ptx, name, &arguments, 4);
}

static void lower_surface_access(Ptx *ptx, int is_store) {
  static const char *const modes[] = {"trap", "clamp", "zero"};
  ptx_require(ptx, "b");
  ptx_ignore(ptx, "ca cg cs cv wb wt");
  const Geometry *geometry = take_geometry(ptx);
  const PtxType *type = ptx_take_type(ptx, 0, PTX_BITS);
  guint count = ptx_take_vector(ptx);
  Arguments arguments = read_coordinates(ptx, !is_store, geometry, ptx_type_named("s32"));
  if (is_store)
    add_vector(ptx, &arguments, ptx_operand(ptx, 1), count, type);
  g_autofree char *vector = count > 1 ? g_strdup_printf("v%u", count) : g_strdup("");
  g_autofree char *name =
      g_strdup_printf("nvvm.%s.%s.%si%u.%s", is_store ? "sust.b" : "suld", geometry->name, vector,
                      type->bits, modes[ptx_require(ptx, "trap clamp zero")]);
  call_and_write(ptx, name, &arguments, is_store ? 0 : count);
}

const PtxOpcode ptx_texture_opcodes[] = {
    {"tex", lower_fetch, FALSE},
    {"tld4", lower_fetch, TRUE},
    {"suld", lower_surface_access, FALSE},
    {"sust", lower_surface_access, TRUE},
    {NULL},
};
