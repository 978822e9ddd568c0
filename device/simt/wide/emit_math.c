// The vector forms of pure calls: LLVM's element-wise intrinsics, and SLEEF's functions.
#include "device/simt/wide/emit.h"

#include <math.h>

// The intrinsics that are overloaded only on their first argument's type.
static const char *const element_wise[] = {
    "abs",      "bitreverse", "bswap",    "canonicalize", "ceil",      "copysign", "ctlz",
    "ctpop",    "cttz",       "fabs",     "floor",        "fma",       "fmuladd",  "fshl",
    "fshr",     "is.fpclass", "maximum",  "maximumnum",   "maxnum",    "minimum",  "minimumnum",
    "minnum",   "nearbyint",  "rint",     "round",        "roundeven", "sadd.sat", "sqrt",
    "ssub.sat", "trunc",      "uadd.sat", "usub.sat"};

static gboolean is_immediate(LLVMValueRef call, guint index) {
  return LLVMGetEnumAttributeAtIndex(LLVMGetCalledValue(call), index + 1,
                                     ir_attribute_kind("immarg")) != NULL;
}

static LLVMValueRef call_element_wise(const WideEmitter *emitter, LLVMValueRef source,
                                      LLVMValueRef *arguments) {
  Emitter *ir = emitter->ir;
  guint count = LLVMGetNumArgOperands(source);
  for (guint i = 0; i < count; i++) {
    // A flag that makes the result poison for some inputs is cleared, since inactive lanes may hold
    // such inputs.
    LLVMValueRef original = LLVMGetOperand(source, i);
    if (is_immediate(source, i))
      arguments[i] = LLVMTypeOf(original) == ir->i1 ? LLVMConstNull(ir->i1) : original;
  }
  LLVMValueRef result = emit_intrinsic_call(ir, ir_name(LLVMGetCalledValue(source)), arguments);
  return LLVMTypeOf(source) == ir->i1 ? wide_to_mask(emitter, result) : result;
}

// LLVM would scalarise a vector llvm.fptosi.sat or llvm.fptoui.sat, so this emits the selects
// itself.
static LLVMValueRef convert_saturating(const WideEmitter *emitter, LLVMValueRef source,
                                       LLVMValueRef value, gboolean is_signed) {
  Emitter *ir = emitter->ir;
  LLVMTypeRef integer = LLVMTypeOf(source), real = LLVMGetElementType(LLVMTypeOf(value));
  guint digits = LLVMGetIntTypeWidth(integer) - is_signed;
  gint64 highest = (gint64)(G_MAXUINT64 >> (64 - digits)), lowest = is_signed ? ~highest : 0;
  double limit = ldexp(1, (int)digits);
  LLVMValueRef result =
      LLVMBuildFreeze(ir->builder,
                      LLVMBuildCast(ir->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, value,
                                    wide_chunk_type(emitter, integer), ""),
                      "");
  const struct {
    LLVMRealPredicate test;
    double bound;
    gint64 result;
  } cases[] = {{LLVMRealOGE, limit, highest},
               {LLVMRealOLE, is_signed ? -limit : 0, lowest},
               {LLVMRealUNO, 0, 0}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    LLVMValueRef bound = wide_splat(emitter, LLVMConstReal(real, cases[i].bound));
    result = emit_select(ir, emit_fcmp(ir, cases[i].test, value, bound),
                         wide_series(emitter, integer, cases[i].result, 0), result);
  }
  return result;
}

static gboolean is_sleef_call(const WideEmitter *emitter, LLVMValueRef source) {
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(source));
  gboolean is_plain = kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
  for (guint i = 0; i < LLVMGetNumArgOperands(source); i++)
    is_plain &= LLVMTypeOf(LLVMGetOperand(source, i)) == LLVMTypeOf(source);
  return is_plain && emitter->plan->machine.math_bytes && wide_is_call_of(source, "Sleef_");
}

// Sleef_expf_u10 becomes Sleef_expf8_u10avx2, Sleef_exp_u10 becomes Sleef_expd4_u10avx2, and
// Sleef_fmodf becomes Sleef_fmodf8_avx2.
static LLVMValueRef declare_sleef(const WideEmitter *emitter, LLVMValueRef source, guint width) {
  g_auto(GStrv) parts = g_strsplit(ir_name(LLVMGetCalledValue(source)), "_", 3);
  g_autofree char *name =
      g_strdup_printf("Sleef_%s%s%u_%s%s", parts[1],
                      LLVMGetTypeKind(LLVMTypeOf(source)) == LLVMDoubleTypeKind ? "d" : "", width,
                      parts[2] ? parts[2] : "", emitter->plan->machine.math_suffix);
  LLVMValueRef function = LLVMGetNamedFunction(emitter->ir->module, name);
  if (function)
    return function;
  LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(source), width), parameters[WIDE_MOST_OPERANDS];
  for (guint i = 0; i < WIDE_MOST_OPERANDS; i++)
    parameters[i] = type;
  function =
      LLVMAddFunction(emitter->ir->module, name,
                      LLVMFunctionType(type, parameters, LLVMGetNumArgOperands(source), FALSE));
  ir_add_attribute(function, "memory");
  ir_add_attribute(function, "nounwind");
  ir_add_attribute(function, "willreturn");
  return function;
}

// SLEEF's vectors may be narrower or wider than a chunk.
static LLVMValueRef call_sleef(const WideEmitter *emitter, LLVMValueRef source,
                               const LLVMValueRef *arguments) {
  Emitter *ir = emitter->ir;
  guint width = emitter->plan->machine.math_bytes /
                LLVMStoreSizeOfType(emitter->plan->layout, LLVMTypeOf(source));
  LLVMValueRef function = declare_sleef(emitter, source, width), results[SIMT_WARP_SIZE];
  guint count = LLVMGetNumArgOperands(source), call_count = MAX(emitter->chunk / width, 1);
  for (guint call = 0; call < call_count; call++) {
    LLVMValueRef pieces[WIDE_MOST_OPERANDS];
    for (guint i = 0; i < count; i++)
      pieces[i] = width > emitter->chunk
                      ? emit_concatenate(ir, (LLVMValueRef[]){arguments[i], arguments[i]}, 2)
                      : emit_slice(ir, arguments[i], call * width, width);
    results[call] = emit_call(ir, function, pieces);
  }
  return emit_slice(ir, emit_concatenate(ir, results, call_count), 0, emitter->chunk);
}

static gboolean calls(LLVMValueRef source, const char *name) {
  g_autofree char *full = g_strconcat("llvm.", name, NULL);
  return LLVMGetIntrinsicID(LLVMGetCalledValue(source)) == ir_intrinsic_id(full);
}

// Returns NULL if the call has no vector form.
static LLVMValueRef call_chunk(const WideEmitter *emitter, LLVMValueRef source,
                               LLVMValueRef *arguments) {
  Emitter *ir = emitter->ir;
  static const struct {
    const char *name;
    LLVMIntPredicate test;
  } picks[] = {
      {"smin", LLVMIntSLT}, {"smax", LLVMIntSGT}, {"umin", LLVMIntULT}, {"umax", LLVMIntUGT}};
  if (!LLVMIsAIntrinsicInst(source))
    return is_sleef_call(emitter, source) ? call_sleef(emitter, source, arguments) : NULL;
  if (LLVMTypeOf(LLVMGetOperand(source, 0)) == ir->i1)
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS(picks); i++)
    if (calls(source, picks[i].name))
      return emit_pick(ir, picks[i].test, arguments[0], arguments[1]);
  for (gsize i = 0; i < G_N_ELEMENTS(element_wise); i++)
    if (calls(source, element_wise[i]))
      return call_element_wise(emitter, source, arguments);
  if (calls(source, "scmp") || calls(source, "ucmp"))
    return emit_call(ir,
                     emit_intrinsic(ir, ir_name(LLVMGetCalledValue(source)),
                                    (LLVMTypeRef[]){wide_chunk_type(emitter, LLVMTypeOf(source)),
                                                    LLVMTypeOf(arguments[0])},
                                    2),
                     arguments);
  if ((calls(source, "fptosi.sat") || calls(source, "fptoui.sat")) &&
      LLVMGetIntTypeWidth(LLVMTypeOf(source)) >= 8 && LLVMGetIntTypeWidth(LLVMTypeOf(source)) <= 64)
    return convert_saturating(emitter, source, arguments[0], calls(source, "fptosi.sat"));
  return NULL;
}

gboolean wide_emit_math(WideEmitter *emitter, LLVMValueRef source) {
  WideVector *result = wide_define(emitter, source);
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef arguments[WIDE_MOST_OPERANDS] = {0};
    for (guint i = 0; i < LLVMGetNumArgOperands(source); i++)
      arguments[i] = wide_chunk(emitter, LLVMGetOperand(source, i), 0, chunk);
    result->chunks[chunk] = call_chunk(emitter, source, arguments);
    if (!result->chunks[chunk])
      return FALSE;
  }
  return TRUE;
}
