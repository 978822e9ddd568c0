// Adds and rewrites the descriptions of variables in debug information.
#include "base/ir/debug.h"

#include "base/ir/emit.h"
#include "base/ir/lines.h"
#include <llvm-c/DebugInfo.h>

#define MARK "tandem.debug"

enum { DW_OP_DEREF = 0x06, DW_OP_CONSTU = 0x10, DW_OP_PLUS = 0x22, DW_ATE_UNSIGNED = 0x08 };
// The indices of some operands of debug metadata nodes, for which LLVM-C has no accessor.
enum { FILE_DIRECTORY = 1, UNIT_GLOBALS = 6, VARIABLE_NAME = 1, VARIABLE_TYPE = 3 };

typedef struct {
  Emitter emit;
  LLVMDIBuilderRef describer;
} Debugging;

static Debugging debugging_new(LLVMModuleRef module) {
  return (Debugging){.emit = emitter_new(module), .describer = LLVMCreateDIBuilder(module)};
}

static void debugging_clear(Debugging *debugging) {
  LLVMDisposeDIBuilder(debugging->describer);
  emitter_clear(&debugging->emit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Debugging, debugging_clear)

// New instructions get no source line, so a debugger treats them as the function's prologue.
static void build_before(Debugging *debugging, LLVMValueRef instruction) {
  LLVMPositionBuilderBefore(debugging->emit.builder, instruction);
  LLVMSetCurrentDebugLocation2(debugging->emit.builder, NULL);
}

static LLVMValueRef first_instruction(LLVMValueRef function) {
  return LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
}

// A DWARF expression that follows `count` pointers (at most two) from a stack slot to a variable,
// and adds the offset to each pointer.
static LLVMMetadataRef dereferences(Debugging *debugging, gsize count, guint64 offset) {
  guint64 steps[] = {DW_OP_DEREF, DW_OP_CONSTU, offset, DW_OP_PLUS,
                     DW_OP_DEREF, DW_OP_CONSTU, offset, DW_OP_PLUS};
  return LLVMDIBuilderCreateExpression(debugging->describer, steps,
                                       count * G_N_ELEMENTS(steps) / 2);
}

// Stores an address in a new stack slot of the function, as soon as the address has been computed.
// Returns the store.
static LLVMValueRef keep_address(Debugging *debugging, LLVMValueRef function,
                                 LLVMValueRef address) {
  build_before(debugging, first_instruction(function));
  LLVMValueRef slot = LLVMBuildAlloca(debugging->emit.builder, debugging->emit.pointer, "");
  if (LLVMIsAInstruction(address)) {
    emit_after(&debugging->emit, address);
    LLVMSetCurrentDebugLocation2(debugging->emit.builder, NULL);
  }
  LLVMValueRef store = LLVMBuildStore(debugging->emit.builder, address, slot);
  LLVMSetVolatile(store, TRUE);
  return store;
}

static void add_local(Debugging *debugging, LLVMValueRef function, const char *name, gsize length,
                      LLVMMetadataRef type, LLVMValueRef address) {
  LLVMMetadataRef scope = LLVMGetSubprogram(function);
  unsigned line = LLVMDISubprogramGetLine(scope);
  LLVMMetadataRef variable =
      LLVMDIBuilderCreateAutoVariable(debugging->describer, scope, name, length,
                                      LLVMDIScopeGetFile(scope), line, type, FALSE, 0, 0);
  LLVMValueRef store = keep_address(debugging, function, address);
  LLVMDIBuilderInsertDeclareRecordBefore(
      debugging->describer, LLVMGetOperand(store, 1), variable, dereferences(debugging, 1, 0),
      LLVMDIBuilderCreateDebugLocation(debugging->emit.context, line, 0, scope, NULL), store);
}

// The variable's DIGlobalVariable, or NULL if it has none.
static LLVMMetadataRef description_of(LLVMValueRef variable) {
  size_t count = 0;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(variable, &count);
  LLVMMetadataRef description = NULL;
  for (size_t i = 0; i < count; i++) {
    LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
    if (LLVMGetMetadataKind(node) == LLVMDIGlobalVariableExpressionMetadataKind)
      description = LLVMDIGlobalVariableExpressionGetVariable(node);
  }
  LLVMDisposeValueMetadataEntries(entries);
  return description;
}

static void show_global(Debugging *debugging, IrStore *store, LLVMValueRef function,
                        LLVMValueRef variable) {
  const IrDefinition *definition = ir_store_find(store, ir_name(variable));
  LLVMMetadataRef description = description_of(variable);
  if (!description && definition)
    description = description_of(definition->value);
  if (!description || LLVMIsThreadLocal(variable))
    return;
  LLVMValueRef node = LLVMMetadataAsValue(debugging->emit.context, description);
  LLVMValueRef name = LLVMGetOperand(node, VARIABLE_NAME);
  unsigned length = 0;
  const char *text = name ? LLVMGetMDString(name, &length) : NULL;
  if (length > 0)
    add_local(debugging, function, text, length,
              LLVMValueAsMetadata(LLVMGetOperand(node, VARIABLE_TYPE)),
              LLVMConstPointerCast(variable, debugging->emit.pointer));
}

static void find_globals(LLVMValueRef user, GHashTable *seen, GPtrArray *variables) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++) {
    LLVMValueRef operand = LLVMGetOperand(user, i);
    if (LLVMIsAGlobalVariable(operand) && g_hash_table_add(seen, operand))
      g_ptr_array_add(variables, operand);
    else if (LLVMIsAConstantExpr(operand))
      find_globals(operand, seen, variables);
  }
}

static void show_globals(Debugging *debugging, IrStore *store, LLVMValueRef function) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) variables = g_ptr_array_new();
  IR_EACH_INSTRUCTION_OF (instruction, function)
    find_globals(instruction, seen, variables);
  for (guint i = 0; i < variables->len; i++)
    show_global(debugging, store, function, variables->pdata[i]);
}

static const char axes[] = "xyz";

static LLVMMetadataRef describe_index(Debugging *debugging) {
  LLVMMetadataRef number = LLVMDIBuilderCreateBasicType(
      debugging->describer, "unsigned int", strlen("unsigned int"), 32, DW_ATE_UNSIGNED, 0);
  LLVMMetadataRef members[3];
  for (guint64 axis = 0; axis < 3; axis++)
    members[axis] = LLVMDIBuilderCreateMemberType(debugging->describer, NULL, &axes[axis], 1, NULL,
                                                  0, 32, 0, 32 * axis, 0, number);
  return LLVMDIBuilderCreateStructType(debugging->describer, NULL, "", 0, NULL, 0, 96, 0, 0, NULL,
                                       members, 3, 0, NULL, "", 0);
}

static void show_index(Debugging *debugging, LLVMValueRef function, const char *name,
                       const char *special_register) {
  Emitter *emit = &debugging->emit;
  build_before(debugging, first_instruction(function));
  LLVMValueRef index = LLVMBuildAlloca(emit->builder, LLVMArrayType2(emit->i32, 3), "");
  for (guint axis = 0; axis < 3; axis++) {
    g_autofree char *intrinsic =
        g_strdup_printf("llvm.nvvm.read.ptx.sreg.%s.%c", special_register, axes[axis]);
    LLVMValueRef value = emit_intrinsic_call(emit, intrinsic, NULL);
    LLVMBuildStore(emit->builder, value, emit_offset(emit, index, axis * sizeof(guint32)));
  }
  add_local(debugging, function, name, strlen(name), describe_index(debugging), index);
}

GPtrArray *debug_declarations(LLVMValueRef function) {
  GPtrArray *records = g_ptr_array_new();
  IR_EACH_INSTRUCTION_OF (instruction, function)
    IR_EACH (LLVMDbgRecordRef, record, LLVMGetFirstDbgRecord(instruction), LLVMGetNextDbgRecord)
      if (LLVMDbgRecordGetKind(record) == LLVMDbgRecordDeclare &&
          LLVMDbgVariableRecordGetValue(record, 0) &&
          !LLVMIsUndef(LLVMDbgVariableRecordGetValue(record, 0)))
        g_ptr_array_add(records, record);
  return records;
}

static void make_accesses_volatile(LLVMValueRef address) {
  IR_EACH_USE (use, address) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsALoadInst(user) || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == address))
      LLVMSetVolatile(user, TRUE);
    else if (LLVMIsAGetElementPtrInst(user))
      make_accesses_volatile(user);
  }
}

// The CPU device's lowering needs some optimisation even under -g. Those passes leave a variable in
// memory if its address has escaped and its accesses are volatile.
static void keep_locals_in_memory(Debugging *debugging, LLVMValueRef function) {
  g_autoptr(GPtrArray) records = debug_declarations(function);
  for (guint i = 0; i < records->len; i++) {
    LLVMValueRef address = LLVMDbgVariableRecordGetValue(records->pdata[i], 0);
    if (LLVMIsAAllocaInst(address))
      make_accesses_volatile(address);
    keep_address(debugging, function, address);
  }
}

static void set_folder(Debugging *debugging, LLVMMetadataRef scope, const char *folder) {
  LLVMReplaceMDNodeOperandWith(
      LLVMMetadataAsValue(debugging->emit.context, LLVMDIScopeGetFile(scope)), FILE_DIRECTORY,
      LLVMMDStringInContext2(debugging->emit.context, folder, strlen(folder)));
}

static void find_cell_text(Debugging *debugging, LLVMMetadataRef scope, const char *folder) {
  g_autofree char *name = lines_file(scope);
  g_autofree char *path = g_build_filename(folder, name, NULL);
  if (!strchr(name, '/') && g_file_test(path, G_FILE_TEST_IS_REGULAR))
    set_folder(debugging, scope, folder);
}

// Makes the cells' folder the compilation directory, so that GDB finds a cell's text under the name
// that the line tables already have. GDB also searches its own working directory. The units' lists
// of globals are removed, because a global without a location would hide the local of the same name
// that show_global adds.
static void prepare_units(Debugging *debugging, const char *folder) {
  unsigned count = LLVMGetNamedMetadataNumOperands(debugging->emit.module, "llvm.dbg.cu");
  g_autofree LLVMValueRef *units = g_new0(LLVMValueRef, count + 1);
  LLVMGetNamedMetadataOperands(debugging->emit.module, "llvm.dbg.cu", units);
  for (unsigned i = 0; i < count; i++) {
    set_folder(debugging, LLVMValueAsMetadata(units[i]), folder);
    LLVMReplaceMDNodeOperandWith(units[i], UNIT_GLOBALS, NULL);
  }
}

void debug_prepare(const IrTools *tools, IrStore *store, LLVMModuleRef module, gboolean is_kernel) {
  g_auto(Debugging) debugging = debugging_new(module);
  LLVMGetOrInsertNamedMetadata(module, MARK, strlen(MARK));
  prepare_units(&debugging, tools->cell_folder);
  IR_EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function) || !lines_is_users(tools, LLVMGetSubprogram(function)))
      continue;
    find_cell_text(&debugging, LLVMGetSubprogram(function), tools->cell_folder);
    if (is_kernel) {
      keep_locals_in_memory(&debugging, function);
      show_index(&debugging, function, "gridDim", "nctaid");
      show_index(&debugging, function, "blockDim", "ntid");
      show_index(&debugging, function, "blockIdx", "ctaid");
      show_index(&debugging, function, "threadIdx", "tid");
    }
    show_globals(&debugging, store, function);
  }
}

gboolean debug_is_prepared(LLVMModuleRef module) {
  return LLVMGetNamedMetadata(module, MARK, strlen(MARK)) != NULL;
}

// The code generator can describe a stack slot for a whole scope, but loses track of an address
// that is only in a register. So the address is stored in a slot, and the variable is described
// again through that slot. Given both descriptions, the code generator uses the slot's.
static void describe_through_slot(Debugging *debugging, LLVMValueRef function,
                                  LLVMDbgRecordRef record, guint64 offset) {
  LLVMValueRef address = LLVMDbgVariableRecordGetValue(record, 0);
  for (guint count = 0; count < 2 && !LLVMIsAAllocaInst(address); count++) {
    if (LLVMDbgVariableRecordGetExpression(record) != dereferences(debugging, count, 0))
      continue;
    LLVMValueRef store = keep_address(debugging, function, address);
    LLVMDIBuilderInsertDeclareRecordBefore(
        debugging->describer, LLVMGetOperand(store, 1), LLVMDbgVariableRecordGetVariable(record),
        dereferences(debugging, count + 1, offset), LLVMDbgRecordGetDebugLoc(record), store);
  }
}

void debug_follow_locals(LLVMModuleRef module, guint64 address_offset) {
  g_auto(Debugging) debugging = debugging_new(module);
  IR_EACH_FUNCTION (function, module) {
    g_autoptr(GPtrArray) records = debug_declarations(function);
    for (guint i = 0; i < records->len; i++)
      describe_through_slot(&debugging, function, records->pdata[i], address_offset);
  }
}
