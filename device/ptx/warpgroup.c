// Lowers wgmma. Each warp computes its 16 rows of the product when it issues the instruction, so
// its registers hold the result at once. On a GPU the four warps multiply together, and programs
// let one thread release a tile for all of them. So a wait is also a barrier for the warpgroup.
#include "device/ptx/lowering.h"
#include "device/ptx/operations.h"

enum { BLOCK_COLUMNS = 8, MOST_COLUMNS = 256, DEPTH_BITS = 256, A_REGISTERS = 4 };

// Takes a modifier such as m64n128k16, and returns N.
static guint take_shape(Ptx *ptx, guint depth) {
  for (guint columns = BLOCK_COLUMNS; columns <= MOST_COLUMNS; columns += BLOCK_COLUMNS) {
    char shape[sizeof "m64n256k512"];
    g_snprintf(shape, sizeof shape, "m64n%uk%u", columns, depth);
    if (ptx_take(ptx, shape))
      return columns;
  }
  ptx_fail(ptx, "with these types, its shape must be m64nNk%u with N a multiple of 8 up to 256",
           depth);
  return BLOCK_COLUMNS;
}

static gboolean types_agree(PtxElement d, PtxElement a, PtxElement b) {
  switch (a) {
  case PTX_ELEMENT_BF16:
  case PTX_ELEMENT_TF32:
    return b == a && d == PTX_ELEMENT_F32;
  case PTX_ELEMENT_F16:
    return b == a && (d == PTX_ELEMENT_F32 || d == PTX_ELEMENT_F16);
  case PTX_ELEMENT_E4M3:
  case PTX_ELEMENT_E5M2:
    return (b == PTX_ELEMENT_E4M3 || b == PTX_ELEMENT_E5M2) &&
           (d == PTX_ELEMENT_F32 || d == PTX_ELEMENT_F16);
  case PTX_ELEMENT_S8:
  case PTX_ELEMENT_U8:
    return (b == PTX_ELEMENT_S8 || b == PTX_ELEMENT_U8) && d == PTX_ELEMENT_S32;
  default:
    return a == PTX_ELEMENT_B1 && b == a && d == PTX_ELEMENT_S32;
  }
}

static PtxWarpgroupProduct take_modifiers(Ptx *ptx) {
  PtxWarpgroupProduct product = {.bits = 0};
  product.d = ptx_matrix_element(ptx, ptx_take_type(ptx, 0, PTX_MATRIX_KINDS));
  product.a = ptx_matrix_element(ptx, ptx_take_type(ptx, 1, PTX_MATRIX_KINDS));
  product.b = ptx_matrix_element(ptx, ptx_take_type(ptx, 2, PTX_MATRIX_KINDS));
  if (!types_agree(product.d, product.a, product.b))
    ptx_fail(ptx, "its types do not go together");
  product.is_sparse = product.a != PTX_ELEMENT_B1 && ptx_take(ptx, "sp");
  product.across =
      take_shape(ptx, (DEPTH_BITS << product.is_sparse) / ptx_element_bits(product.a)) /
      BLOCK_COLUMNS;
  product.saturates = product.d == PTX_ELEMENT_S32 && ptx_take(ptx, "satfinite");
  if (product.a == PTX_ELEMENT_B1) {
    ptx_require(ptx, "and");
    ptx_require(ptx, "popc");
  }
  product.has_a_in_registers = ptx_operand(ptx, 1)->kind == PTX_VECTOR;
  return product;
}

// Reads an immediate operand that is either `set` or `clear`.
static gboolean read_flag(Ptx *ptx, guint position, int set, int clear) {
  int value = (int)ptx_read_constant(ptx, position);
  if (value != set && value != clear)
    ptx_fail(ptx, "operand %u must be %d or %d", position + 1, clear, set);
  return value == set;
}

// Reads the operands after B, and completes the product with those that are constants.
static void read_options(Ptx *ptx, PtxWarpgroupProduct *product) {
  guint next = 3, bits = ptx_element_bits(product->a);
  if (product->is_sparse) {
    ptx_put(ptx, PTX_WARPGROUP_METADATA, ptx_read_word(ptx, next++));
    product->selector = ptx_read_selector(ptx, next++, product->a, 2);
  }
  ptx_put(ptx, PTX_WARPGROUP_ADDS,
          emit_resize(ptx->ir, ptx_read(ptx, next++, ptx_type_named("pred")), 32, FALSE));
  if (product->d == PTX_ELEMENT_S32)
    return;
  product->negates = read_flag(ptx, next++, -1, 1);
  product->negates ^= read_flag(ptx, next++, -1, 1);
  if (bits == 16 && !product->has_a_in_registers)
    product->transposes_a = read_flag(ptx, next++, 1, 0);
  if (bits == 16)
    product->transposes_b = read_flag(ptx, next, 1, 0);
}

static void put_vector(Ptx *ptx, guint first, const PtxOperand *vector, guint count) {
  for (guint i = 0; i < count; i++)
    ptx_put(ptx, first + i,
            ptx_value(ptx, ptx_element(ptx, vector, i, count), ptx_type_named("b32")));
}

static void multiply(Ptx *ptx) {
  Emitter *ir = ptx->ir;
  PtxWarpgroupProduct product = take_modifiers(ptx);
  const PtxOperand *accumulator = ptx_operand(ptx, 0);
  guint count = product.across * ptx_element_bits(product.d) / BLOCK_COLUMNS;
  if (ptx->error)
    return;
  put_vector(ptx, 0, accumulator, count);
  if (product.has_a_in_registers)
    put_vector(ptx, PTX_WARPGROUP_A, ptx_operand(ptx, 1), A_REGISTERS);
  else
    ptx_put(ptx, PTX_WARPGROUP_A_DESCRIPTOR, ptx_read(ptx, 1, ptx_type_named("b64")));
  ptx_put(ptx, PTX_WARPGROUP_B_DESCRIPTOR, ptx_read(ptx, 2, ptx_type_named("b64")));
  read_options(ptx, &product);
  EMIT_CALL(ir, PTX_WARPGROUP_NAME, ir->none, emit_i32(ir, product.bits));
  for (guint i = 0; i < count; i++)
    ptx_assign(ptx, ptx_element(ptx, accumulator, i, count),
               EMIT_CALL(ir, PTX_GET_NAME "32", ir->i32, emit_i32(ir, i)), FALSE);
}

static void lower_warpgroup(Ptx *ptx, int variant G_GNUC_UNUSED) {
  enum { MULTIPLY, COMMIT, WAIT };
  Emitter *ir = ptx->ir;
  LLVMValueRef completion = emit_i32(ir, PTX_PRODUCT_GROUP);
  ptx_ignore(ptx, "sync aligned");
  int operation = ptx_require(ptx, "mma_async commit_group wait_group fence");
  if (operation == MULTIPLY) {
    multiply(ptx);
  } else if (operation == COMMIT) {
    EMIT_CALL(ir, PTX_COMMIT_NAME, ir->none, completion);
  } else if (operation == WAIT) {
    EMIT_CALL(ir, PTX_WAIT_NAME, ir->none, completion, ptx_read_word(ptx, 0));
    emit_named_call(ir, PTX_WARPGROUP_SYNC_NAME, ir->none, NULL, 0);
  } else {
    emit_named_call(ir, PTX_WARPGROUP_FENCE_NAME, ir->none, NULL, 0);
  }
}

static void refuse_blackwell(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_fail(ptx, "the CPU device does not support Blackwell's tcgen05 instructions");
}

const PtxOpcode ptx_warpgroup_opcodes[] = {
    {"wgmma", lower_warpgroup}, {"tcgen05", refuse_blackwell}, {NULL}};
