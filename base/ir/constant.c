// Evaluates constant initialisers and writes them as bytes.
#include "base/ir/constant.h"

#include "base/util/error.h"
#include <llvm-c/Target.h>

typedef struct {
  LLVMValueRef variable;
  LLVMTargetDataRef layout;
  IrAddressOf address_of;
  void *data;
  GError **error;
} Writer;

LLVMValueRef ir_constant_base(LLVMValueRef constant) {
  while (LLVMIsAConstantExpr(constant))
    constant = LLVMGetOperand(constant, 0);
  return constant;
}

static LLVMTargetDataRef layout_of(LLVMValueRef variable) {
  return LLVMGetModuleDataLayout(LLVMGetGlobalParent(variable));
}

gsize ir_variable_size(LLVMValueRef variable) {
  return LLVMABISizeOfType(layout_of(variable), LLVMGlobalGetValueType(variable));
}

gsize ir_variable_alignment(LLVMValueRef variable) {
  return LLVMPreferredAlignmentOfGlobal(layout_of(variable), variable);
}

static gboolean is_zero(LLVMValueRef constant) {
  return LLVMIsNull(constant) || LLVMIsUndef(constant);
}

gboolean ir_variable_is_zero(LLVMValueRef variable) {
  return is_zero(LLVMGetInitializer(variable));
}

static gboolean refuse(Writer *writer) {
  g_autofree char *name = ir_demangle(ir_name(writer->variable));
  return error_set(writer->error, "the initial value of '%s' is not a supported constant", name);
}

static guint64 element_offset(LLVMTargetDataRef layout, LLVMTypeRef aggregate, gint64 index) {
  if (LLVMGetTypeKind(aggregate) == LLVMStructTypeKind)
    return LLVMOffsetOfElement(layout, aggregate, index);
  return index * LLVMABISizeOfType(layout, LLVMGetElementType(aggregate));
}

static guint64 gep_offset(LLVMTargetDataRef layout, LLVMValueRef gep) {
  LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
  guint64 offset =
      LLVMConstIntGetSExtValue(LLVMGetOperand(gep, 1)) * LLVMABISizeOfType(layout, type);
  for (int i = 2; i < LLVMGetNumOperands(gep); i++) {
    gint64 index = LLVMConstIntGetSExtValue(LLVMGetOperand(gep, i));
    offset += element_offset(layout, type, index);
    type = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
  }
  return offset;
}

// Evaluates a constant pointer, or a constant integer of up to 64 bits.
static gboolean evaluate(Writer *writer, LLVMValueRef constant, guint64 *result) {
  *result = LLVMIsAConstantInt(constant) ? LLVMConstIntGetZExtValue(constant) : 0;
  if (LLVMIsAConstantInt(constant) || is_zero(constant))
    return TRUE;
  if (LLVMIsAGlobalValue(constant))
    return writer->address_of(constant, result, writer->data, writer->error);
  if (!LLVMIsAConstantExpr(constant))
    return refuse(writer);
  if (!evaluate(writer, LLVMGetOperand(constant, 0), result))
    return FALSE;
  LLVMOpcode opcode = LLVMGetConstOpcode(constant);
  if (opcode == LLVMGetElementPtr) {
    *result += gep_offset(writer->layout, constant);
  } else if (opcode == LLVMAdd || opcode == LLVMSub) {
    guint64 right = 0;
    if (!evaluate(writer, LLVMGetOperand(constant, 1), &right))
      return FALSE;
    *result += opcode == LLVMAdd ? right : -right;
  } else if (LLVMGetNumOperands(constant) != 1) {
    return refuse(writer);
  }
  return TRUE;
}

// Writes an integer of any width or a float of any format. LLVM-C cannot read such a constant's
// bits directly, so each byte is extracted by constant folding.
static gboolean write_wide_number(Writer *writer, LLVMValueRef number, guint8 *bytes, gsize size) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(number));
  guint64 width = LLVMSizeOfTypeInBits(writer->layout, LLVMTypeOf(number));
  LLVMValueRef bits = LLVMConstBitCast(number, LLVMIntTypeInContext(context, width));
  g_auto(LLVMBuilderRef) folder = LLVMCreateBuilderInContext(context);
  for (gsize i = 0; i < size; i++) {
    LLVMValueRef shift = LLVMConstInt(LLVMTypeOf(bits), 8 * i, FALSE);
    LLVMValueRef byte =
        LLVMConstTrunc(LLVMBuildLShr(folder, bits, shift, ""), LLVMInt8TypeInContext(context));
    bytes[i] = LLVMConstIntGetZExtValue(byte);
  }
  return TRUE;
}

static gboolean write_scalar(Writer *writer, LLVMValueRef constant, guint8 *bytes) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  gsize size = LLVMStoreSizeOfType(writer->layout, type);
  if (LLVMIsAConstantFP(constant) || (LLVMIsAConstantInt(constant) && size > sizeof(guint64)))
    return write_wide_number(writer, constant, bytes, size);
  guint64 value = 0;
  if (!evaluate(writer, constant, &value))
    return FALSE;
  memcpy(bytes, &value, MIN(size, sizeof value));
  return TRUE;
}

static gboolean is_aggregate(LLVMValueRef constant) {
  return LLVMIsAConstantStruct(constant) || LLVMIsAConstantArray(constant) ||
         LLVMIsAConstantVector(constant);
}

static gboolean write_constant(Writer *writer, LLVMValueRef constant, guint8 *bytes) {
  if (is_zero(constant))
    return TRUE;
  if (LLVMIsAConstantDataSequential(constant)) {
    size_t size = 0;
    const char *data = LLVMGetRawDataValues(constant, &size);
    memcpy(bytes, data, size);
    return TRUE;
  }
  if (!is_aggregate(constant))
    return write_scalar(writer, constant, bytes);
  for (int i = 0; i < LLVMGetNumOperands(constant); i++) {
    guint64 offset = element_offset(writer->layout, LLVMTypeOf(constant), i);
    if (!write_constant(writer, LLVMGetOperand(constant, i), bytes + offset))
      return FALSE;
  }
  return TRUE;
}

static void visit_pointers(LLVMTargetDataRef layout, LLVMValueRef constant, gsize offset,
                           IrVisitPointer visit, void *data) {
  if (is_aggregate(constant)) {
    for (int i = 0; i < LLVMGetNumOperands(constant); i++)
      visit_pointers(layout, LLVMGetOperand(constant, i),
                     offset + element_offset(layout, LLVMTypeOf(constant), i), visit, data);
    return;
  }
  LLVMValueRef base = ir_constant_base(constant);
  if (LLVMIsAGlobalValue(base) &&
      LLVMStoreSizeOfType(layout, LLVMTypeOf(constant)) == sizeof(void *))
    visit(base, offset, data);
}

void ir_variable_each_pointer(LLVMValueRef variable, IrVisitPointer visit, void *data) {
  visit_pointers(layout_of(variable), LLVMGetInitializer(variable), 0, visit, data);
}

gboolean ir_variable_write(LLVMValueRef variable, void *bytes, IrAddressOf address_of, void *data,
                           GError **error) {
  Writer writer = {.variable = variable,
                   .layout = layout_of(variable),
                   .address_of = address_of,
                   .data = data,
                   .error = error};
  return write_constant(&writer, LLVMGetInitializer(variable), bytes);
}
