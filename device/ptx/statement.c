// Lowers the statements of one asm block in order. Scopes, declarations, labels, guards and control
// flow are handled here. Other instructions are looked up in the opcode tables.
#include "device/ptx/lowering.h"

void ptx_allow_branches(Ptx *ptx) {
  if (!ptx->rest)
    ptx->rest = emit_split_before(ptx->ir, ptx->call);
}

// The block of the label with this name in the innermost scope that has one, or NULL.
static LLVMBasicBlockRef find_label(Ptx *ptx, const char *name) {
  for (const PtxStatement *inner = ptx->statement; inner; inner = inner->scope) {
    for (guint i = 0; i < ptx->syntax->statements->len; i++) {
      const PtxStatement *label = ptx->syntax->statements->pdata[i];
      if (label->kind == PTX_LABEL && label->scope == inner->scope &&
          g_str_equal(label->name, name))
        return g_hash_table_lookup(ptx->labels, label);
    }
  }
  return NULL;
}

static void lower_branch(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_ignore(ptx, "uni");
  const PtxOperand *label = ptx_operand(ptx, 0);
  LLVMBasicBlockRef target = label->kind == PTX_NAME ? find_label(ptx, label->name) : NULL;
  if (!target) {
    ptx_fail(ptx, "the target must be a label in the same asm statement");
    return;
  }
  emit_jump(ptx->ir, NULL, target);
}

static void lower_trap(Ptx *ptx, int variant G_GNUC_UNUSED) { ptx_intrinsic(ptx, "trap", NULL, 0); }
static void lower_exit(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_intrinsic(ptx, "nvvm.exit", NULL, 0);
}

static void lower_sleep(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_require(ptx, "u32");
  ptx_intrinsic(ptx, "nvvm.nanosleep", EMIT_LIST(ptx_read_word(ptx, 0)));
}

// The kernels of a stream never overlap on the CPU device, so griddepcontrol has nothing to do.
static void lower_grid_dependency(Ptx *ptx, int variant G_GNUC_UNUSED) {
  ptx_require(ptx, "wait launch_dependents");
}

const PtxOpcode ptx_control_opcodes[] = {
    {"bra", lower_branch},
    {"trap", lower_trap},
    {"brkpt", lower_trap},
    {"exit", lower_exit},
    {"nanosleep", lower_sleep},
    {"griddepcontrol", lower_grid_dependency},
    {NULL},
};

static gboolean has_type_of(Ptx *ptx, PtxKinds kinds) {
  for (guint i = 0; i < ptx->statement->modifiers->len; i++) {
    const PtxType *type = ptx_type_named(ptx->statement->modifiers->pdata[i]);
    if (type)
      return (type->kind & kinds) != 0;
  }
  return FALSE;
}

// An opcode such as add has an entry for integers and another for floating point.
static const PtxOpcode *find_opcode(Ptx *ptx) {
#define LIST_TABLE(name) ptx_##name##_opcodes,
  static const PtxOpcode *const tables[] = {PTX_OPCODE_TABLES(LIST_TABLE)};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    for (const PtxOpcode *opcode = tables[i]; opcode->name; opcode++)
      if (g_str_equal(opcode->name, ptx->statement->name) &&
          (!opcode->kinds || has_type_of(ptx, opcode->kinds)))
        return opcode;
  return NULL;
}

static void lower_lanewise(Ptx *ptx, const PtxOpcode *opcode) {
  const PtxType *type = ptx_take_type(ptx, 0, opcode->kinds);
  if (type->bits > 64) {
    ptx_fail(ptx, "the type is too wide");
    return;
  }
  LLVMValueRef results[2];
  for (unsigned lane = 0; lane < type->lanes; lane++) {
    LLVMValueRef sources[3];
    for (unsigned i = 0; i < opcode->source_count; i++) {
      sources[i] = emit_field(ptx->ir, ptx_read(ptx, i + 1, type), lane, type->bits);
      if (type->kind & PTX_REALS)
        sources[i] = ptx_real(ptx, sources[i], type);
    }
    results[lane] = opcode->lane(ptx, type, sources, opcode->variant);
    // An integer result is final. A floating-point result still has to be encoded.
    if (LLVMGetTypeKind(LLVMTypeOf(results[lane])) != LLVMIntegerTypeKind)
      results[lane] = ptx_real_result(ptx, results[lane], type, PTX_NEAREST);
  }
  ptx_write(ptx, emit_join(ptx->ir, results, type->lanes));
}

static void refuse_untaken_modifiers(Ptx *ptx) {
  for (guint i = 0; i < ptx->statement->modifiers->len; i++)
    if (i >= 64 || !(ptx->taken_modifiers >> i & 1))
      ptx_fail(ptx, "the CPU device does not support .%s here",
               (char *)ptx->statement->modifiers->pdata[i]);
}

static void lower_instruction(Ptx *ptx) {
  const PtxOpcode *opcode = find_opcode(ptx);
  if (!opcode) {
    ptx_fail(ptx, "the CPU device does not support this instruction");
    return;
  }
  const PtxOperand *guard = ptx->statement->guard;
  EmitIf guarded = {0};
  if (guard) {
    ptx_allow_branches(ptx);
    guarded = emit_if(ptx->ir, ptx_value(ptx, guard, ptx_type_named("pred")));
  }
  if (opcode->lower)
    opcode->lower(ptx, opcode->variant);
  else
    lower_lanewise(ptx, opcode);
  if (guard)
    emit_end_if(ptx->ir, &guarded);
  refuse_untaken_modifiers(ptx);
  if (ptx->taken_operands < ptx_operand_count(ptx))
    ptx_fail(ptx, "it has too many operands");
}

static void open_scope(Ptx *ptx) {
  g_ptr_array_add(ptx->scopes, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
}

static void declare(Ptx *ptx) {
  if (ptx->scopes->len == 0)
    open_scope(ptx);
  for (guint i = 0; i < ptx_operand_count(ptx); i++) {
    const PtxType *type = ptx_take_type(ptx, 0, PTX_INTEGERS | PTX_REALS | PTX_PREDICATE);
    g_hash_table_insert(ptx->scopes->pdata[ptx->scopes->len - 1],
                        g_strdup(ptx_operand(ptx, i)->name), ptx_register_new(ptx, ptx_size(type)));
  }
  refuse_untaken_modifiers(ptx);
}

static void lower_statement(Ptx *ptx, const PtxStatement *statement) {
  ptx->statement = statement;
  ptx->taken_modifiers = ptx->taken_operands = 0;
  if (statement->kind == PTX_LABEL)
    emit_fall_into(ptx->ir, g_hash_table_lookup(ptx->labels, statement));
  else if (ptx->error)
    // After an error only the labels are lowered, because each of their blocks needs a terminator.
    return;
  else if (statement->kind == PTX_INSTRUCTION)
    lower_instruction(ptx);
  else if (statement->kind == PTX_DECLARATION)
    declare(ptx);
  else if (statement->kind == PTX_OPEN)
    open_scope(ptx);
  else if (ptx->scopes->len > 0)
    g_ptr_array_set_size(ptx->scopes, (int)ptx->scopes->len - 1);
}

void ptx_lower_statements(Ptx *ptx) {
  GPtrArray *statements = ptx->syntax->statements;
  g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
  ptx->labels = labels;
  ptx->rest = NULL;
  for (guint i = 0; i < statements->len; i++)
    if (((PtxStatement *)statements->pdata[i])->kind == PTX_LABEL) {
      ptx_allow_branches(ptx);
      g_hash_table_insert(labels, statements->pdata[i], emit_block(ptx->ir));
    }
  for (guint i = 0; i < statements->len; i++)
    lower_statement(ptx, statements->pdata[i]);
  if (ptx->rest)
    emit_fall_into(ptx->ir, ptx->rest);
  emit_before(ptx->ir, ptx->call);
  ptx->labels = NULL;
}
