// Small builders for constants, vectors, masks and ifs, so that the emitting code reads like the
// code that it emits.
#include "device/simt/wide/emit.h"

LLVMValueRef wide_word(const WideEmitter *emitter, gint64 value) {
  return LLVMConstInt(emitter->word, (guint32)value, FALSE);
}

LLVMValueRef wide_quad(const WideEmitter *emitter, gint64 value) {
  return LLVMConstInt(emitter->quad, value, FALSE);
}

LLVMValueRef wide_index(const WideEmitter *emitter, LLVMValueRef pointer, LLVMValueRef index,
                        gint64 scale) {
  return LLVMBuildGEP2(emitter->builder, LLVMArrayType2(emitter->byte, scale), pointer, &index, 1,
                       "");
}

LLVMValueRef wide_offset(const WideEmitter *emitter, LLVMValueRef pointer, gint64 bytes) {
  return bytes ? wide_index(emitter, pointer, wide_quad(emitter, bytes), 1) : pointer;
}

LLVMValueRef wide_load(const WideEmitter *emitter, LLVMTypeRef type, LLVMValueRef address) {
  LLVMValueRef load = LLVMBuildLoad2(emitter->builder, type, address, "");
  LLVMSetAlignment(load, 1);
  return load;
}

void wide_store(const WideEmitter *emitter, LLVMValueRef value, LLVMValueRef address) {
  LLVMSetAlignment(LLVMBuildStore(emitter->builder, value, address), 1);
}

LLVMValueRef wide_variable(const WideEmitter *emitter, LLVMTypeRef type) {
  g_auto(LLVMBuilderRef) builder = LLVMCreateBuilderInContext(emitter->plan->context);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(emitter->function);
  LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
  return LLVMBuildAlloca(builder, type, "");
}

LLVMValueRef wide_intrinsic(const WideEmitter *emitter, const char *name, LLVMTypeRef *overloads,
                            LLVMValueRef *arguments, guint count) {
  guint overload_count = 0;
  while (overloads[overload_count])
    overload_count++;
  LLVMValueRef function = LLVMGetIntrinsicDeclaration(
      emitter->plan->module, LLVMLookupIntrinsicID(name, strlen(name)), overloads, overload_count);
  return LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(function), function, arguments,
                        count, "");
}

// Unlike the intrinsics, a comparison and a select fold when they are built from constants.
LLVMValueRef wide_pick(const WideEmitter *emitter, LLVMIntPredicate test, LLVMValueRef first,
                       LLVMValueRef second) {
  return LLVMBuildSelect(emitter->builder, LLVMBuildICmp(emitter->builder, test, first, second, ""),
                         first, second, "");
}

LLVMValueRef wide_count_bits(const WideEmitter *emitter, LLVMValueRef bits) {
  return wide_intrinsic(emitter, "llvm.ctpop", (LLVMTypeRef[]){emitter->word, NULL}, &bits, 1);
}

// LLVM keeps a vector of i1 that crosses blocks as 16-bit elements unless there are mask registers,
// and would pack and unpack it at every step.
LLVMTypeRef wide_chunk_type(const WideEmitter *emitter, LLVMTypeRef scalar) {
  gboolean is_widened = scalar == emitter->bit && !emitter->plan->machine.has_mask_registers;
  return LLVMVectorType(is_widened ? emitter->word : scalar, emitter->chunk);
}

LLVMValueRef wide_constants(const WideEmitter *emitter, LLVMTypeRef scalar, const gint64 *values) {
  LLVMValueRef elements[SIMT_WARP_SIZE];
  guint64 kept = G_MAXUINT64 >> (64 - MIN(LLVMGetIntTypeWidth(scalar), 64));
  for (guint lane = 0; lane < emitter->chunk; lane++)
    elements[lane] = LLVMConstInt(scalar, values[lane] & kept, FALSE);
  return LLVMConstVector(elements, emitter->chunk);
}

LLVMValueRef wide_series(const WideEmitter *emitter, LLVMTypeRef scalar, gint64 first,
                         gint64 step) {
  gint64 values[SIMT_WARP_SIZE] = {0};
  for (guint lane = 0; lane < emitter->chunk; lane++)
    values[lane] = first + lane * step;
  return wide_constants(emitter, scalar, values);
}

LLVMValueRef wide_splat(const WideEmitter *emitter, LLVMValueRef scalar) {
  LLVMTypeRef type = wide_chunk_type(emitter, LLVMTypeOf(scalar));
  if (LLVMGetElementType(type) != LLVMTypeOf(scalar))
    scalar = LLVMBuildSExt(emitter->builder, scalar, emitter->word, "");
  LLVMValueRef first = LLVMBuildInsertElement(emitter->builder, LLVMGetPoison(type), scalar,
                                              wide_word(emitter, 0), "");
  return wide_shuffle(emitter, first, NULL, (guint[SIMT_WARP_SIZE]){0}, emitter->chunk);
}

LLVMValueRef wide_shuffle(const WideEmitter *emitter, LLVMValueRef first, LLVMValueRef second,
                          const guint *indices, guint count) {
  LLVMValueRef elements[WIDE_LONGEST_VECTOR];
  for (guint i = 0; i < count; i++)
    elements[i] = wide_word(emitter, indices[i]);
  return LLVMBuildShuffleVector(emitter->builder, first,
                                second ? second : LLVMGetPoison(LLVMTypeOf(first)),
                                LLVMConstVector(elements, count), "");
}

static LLVMValueRef take_run(const WideEmitter *emitter, LLVMValueRef low, LLVMValueRef high,
                             guint first, guint count) {
  guint indices[WIDE_LONGEST_VECTOR];
  for (guint i = 0; i < count; i++)
    indices[i] = first + i;
  return wide_shuffle(emitter, low, high, indices, count);
}

LLVMValueRef wide_concatenate(const WideEmitter *emitter, const LLVMValueRef *vectors,
                              guint count) {
  if (count == 1)
    return vectors[0];
  LLVMValueRef low = wide_concatenate(emitter, vectors, count / 2);
  LLVMValueRef high = wide_concatenate(emitter, vectors + count / 2, count / 2);
  return take_run(emitter, low, high, 0, 2 * LLVMGetVectorSize(LLVMTypeOf(low)));
}

LLVMValueRef wide_slice(const WideEmitter *emitter, LLVMValueRef vector, guint first, guint count) {
  return count == LLVMGetVectorSize(LLVMTypeOf(vector))
             ? vector
             : take_run(emitter, vector, NULL, first, count);
}

gboolean wide_can_permute(const WideEmitter *emitter) {
  return emitter->chunk >= 8 && emitter->chunk <= emitter->plan->machine.permuted_lanes;
}

LLVMValueRef wide_permute(const WideEmitter *emitter, LLVMValueRef vector, LLVMValueRef indices) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef type = LLVMTypeOf(vector);
  gboolean is_boolean = LLVMGetElementType(type) == emitter->bit;
  LLVMValueRef words = LLVMBuildSExtOrBitCast(builder, vector, LLVMTypeOf(indices), "");
  words = wide_intrinsic(
      emitter, emitter->chunk == 8 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512",
      (LLVMTypeRef[]){NULL}, (LLVMValueRef[]){words, indices}, 2);
  return is_boolean ? LLVMBuildIsNotNull(builder, words, "")
                    : LLVMBuildBitCast(builder, words, type, "");
}

LLVMValueRef wide_to_mask(const WideEmitter *emitter, LLVMValueRef booleans) {
  return LLVMBuildSExtOrBitCast(emitter->builder, booleans, wide_chunk_type(emitter, emitter->bit),
                                "");
}

LLVMValueRef wide_to_booleans(const WideEmitter *emitter, LLVMValueRef mask) {
  if (emitter->plan->machine.has_mask_registers)
    return mask;
  return LLVMBuildICmp(emitter->builder, LLVMIntSLT, mask, LLVMConstNull(LLVMTypeOf(mask)), "");
}

WideMask wide_full_mask(const WideEmitter *emitter) {
  WideMask mask = {.is_full = TRUE};
  WIDE_EACH_CHUNK (chunk, emitter)
    mask.lanes.chunks[chunk] = LLVMConstAllOnes(wide_chunk_type(emitter, emitter->bit));
  return mask;
}

LLVMValueRef wide_bits(const WideEmitter *emitter, const LLVMValueRef *chunks, guint count) {
  LLVMBuilderRef builder = emitter->builder;
  LLVMTypeRef packed = LLVMIntTypeInContext(emitter->plan->context, emitter->chunk);
  LLVMValueRef bits = NULL;
  for (guint chunk = 0; chunk < count; chunk++) {
    LLVMValueRef own =
        LLVMBuildBitCast(builder, wide_to_booleans(emitter, chunks[chunk]), packed, "");
    own = LLVMBuildZExt(builder, own, emitter->word, "");
    bits =
        !bits ? own
              : LLVMBuildOr(
                    builder, bits,
                    LLVMBuildShl(builder, own, wide_word(emitter, chunk * emitter->chunk), ""), "");
  }
  return bits;
}

LLVMValueRef wide_running_bits(const WideEmitter *emitter) {
  if (emitter->mask.is_full)
    return wide_word(emitter, G_MAXUINT32 >> (SIMT_WARP_SIZE - emitter->plan->widths.gang));
  return wide_bits(emitter, emitter->mask.lanes.chunks, emitter->chunks);
}

WideVector wide_mask_of_bits(const WideEmitter *emitter, LLVMValueRef bits) {
  WideVector mask = {0};
  WIDE_EACH_CHUNK (chunk, emitter) {
    gint64 values[SIMT_WARP_SIZE] = {0};
    for (guint lane = 0; lane < emitter->chunk; lane++)
      values[lane] = G_GINT64_CONSTANT(1) << (chunk * emitter->chunk + lane);
    LLVMValueRef own = wide_constants(emitter, emitter->word, values);
    LLVMValueRef found = LLVMBuildAnd(emitter->builder, wide_splat(emitter, bits), own, "");
    mask.chunks[chunk] =
        wide_to_mask(emitter, LLVMBuildICmp(emitter->builder, LLVMIntEQ, found, own, ""));
  }
  return mask;
}

static LLVMValueRef fold(const WideEmitter *emitter, LLVMOpcode opcode, const LLVMValueRef *chunks,
                         guint count) {
  if (count == 1)
    return chunks[0];
  LLVMValueRef low = fold(emitter, opcode, chunks, count / 2);
  return LLVMBuildBinOp(emitter->builder, opcode, low,
                        fold(emitter, opcode, chunks + count / 2, count / 2), "");
}

LLVMValueRef wide_any(const WideEmitter *emitter, const LLVMValueRef *chunks, guint count) {
  LLVMValueRef folded = fold(emitter, LLVMOr, chunks, count);
  return LLVMBuildIsNotNull(emitter->builder, wide_bits(emitter, &folded, 1), "");
}

LLVMValueRef wide_all(const WideEmitter *emitter, const WideVector *mask) {
  LLVMValueRef folded = fold(emitter, LLVMAnd, mask->chunks, emitter->chunks);
  return LLVMBuildICmp(emitter->builder, LLVMIntEQ, wide_bits(emitter, &folded, 1),
                       wide_word(emitter, (1 << emitter->chunk) - 1), "");
}

LLVMValueRef wide_blend(const WideEmitter *emitter, LLVMValueRef mask, LLVMValueRef value,
                        LLVMValueRef otherwise) {
  if (mask == LLVMConstAllOnes(LLVMTypeOf(mask)))
    return value;
  return LLVMBuildSelect(emitter->builder, wide_to_booleans(emitter, mask), value, otherwise, "");
}

LLVMBasicBlockRef wide_new_block(const WideEmitter *emitter) {
  return LLVMAppendBasicBlockInContext(emitter->plan->context, emitter->function, "");
}

static void go_on_in(const WideEmitter *emitter, LLVMBasicBlockRef block) {
  LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(emitter->builder));
  LLVMPositionBuilderAtEnd(emitter->builder, block);
}

void wide_fall_into(const WideEmitter *emitter, LLVMBasicBlockRef target) {
  LLVMBuildBr(emitter->builder, target);
  go_on_in(emitter, target);
}

void wide_jump(const WideEmitter *emitter, LLVMValueRef condition, LLVMBasicBlockRef target) {
  LLVMBasicBlockRef next = wide_new_block(emitter);
  if (condition)
    LLVMBuildCondBr(emitter->builder, condition, target, next);
  else
    LLVMBuildBr(emitter->builder, target);
  go_on_in(emitter, next);
}

WideIf wide_if(const WideEmitter *emitter, LLVMValueRef condition) {
  LLVMBasicBlockRef then = wide_new_block(emitter);
  WideIf choice = {.otherwise = wide_new_block(emitter)};
  choice.branch = LLVMBuildCondBr(emitter->builder, condition, then, choice.otherwise);
  choice.end = choice.otherwise;
  choice.exits[1] = LLVMGetInsertBlock(emitter->builder);
  go_on_in(emitter, then);
  return choice;
}

void wide_expect(const WideEmitter *emitter, LLVMValueRef branch, guint odds) {
  LLVMContextRef context = emitter->plan->context;
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(wide_word(emitter, odds)), LLVMValueAsMetadata(wide_word(emitter, 1))};
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, weights, 3)));
}

void wide_else(const WideEmitter *emitter, WideIf *choice) {
  choice->end = wide_new_block(emitter);
  choice->exits[0] = LLVMGetInsertBlock(emitter->builder);
  LLVMBuildBr(emitter->builder, choice->end);
  go_on_in(emitter, choice->otherwise);
}

void wide_end_if(const WideEmitter *emitter, WideIf *choice) {
  choice->exits[choice->end != choice->otherwise] = LLVMGetInsertBlock(emitter->builder);
  wide_fall_into(emitter, choice->end);
}

LLVMValueRef wide_merge(const WideEmitter *emitter, WideIf *choice, LLVMValueRef first,
                        LLVMValueRef second) {
  LLVMValueRef phi = LLVMBuildPhi(emitter->builder, LLVMTypeOf(first), "");
  LLVMAddIncoming(phi, (LLVMValueRef[]){first, second}, choice->exits, 2);
  return phi;
}
