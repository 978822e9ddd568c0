// Finds the cheapest description of the addresses that a gang accesses. A vector of pointers needs
// twice as many registers as a scalar base with 32-bit indices. So each access analyses its chain
// of getelementptrs again, and the vectors of pointers are deleted later if nothing uses them.
#include "device/simt/wide/emit.h"

enum { MOST_TERMS = 16, GUESS_DEPTH = 8 };

static gboolean is_flat(const WideEmitter *emitter, LLVMValueRef source) {
  return wide_shape_flat_span(emitter->plan->widths, wide_plan_shape(emitter->plan, source)) != 0;
}

// The largest power of two that is known to divide the first lane of every chunk.
static guint64 chunk_alignment(const WideEmitter *emitter, const WideShape *shape) {
  guint64 bits = G_GUINT64_CONSTANT(1) << MIN(shape->known, WIDE_MOST_ALIGNMENT);
  WIDE_EACH_CHUNK (chunk, emitter)
    bits |= shape->lanes[wide_first_lane(emitter, chunk)];
  return bits & -bits;
}

static gboolean locate_regular(const WideEmitter *emitter, LLVMValueRef source,
                               WideAddresses *addresses) {
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  if (!shape->span)
    return FALSE;
  for (guint lane = 0; lane < emitter->plan->widths.gang; lane++) {
    guint64 offset =
        (guint64)shape->lanes[lane] - (guint64)shape->lanes[lane & ~(emitter->chunk - 1)];
    if ((gint64)offset != (gint32)offset)
      return FALSE;
    addresses->offsets[lane] = (gint64)offset;
  }
  WIDE_EACH_CHUNK (chunk, emitter) {
    addresses->bases.chunks[chunk] = wide_lane(emitter, source, 0, wide_first_lane(emitter, chunk));
    addresses->indices.chunks[chunk] = wide_constants(
        emitter, emitter->ir->i32, addresses->offsets + wide_first_lane(emitter, chunk));
  }
  addresses->scale = 1;
  addresses->is_regular = TRUE;
  addresses->alignment = chunk_alignment(emitter, shape);
  return TRUE;
}

// An index without the extension that made it 64 bits wide.
static LLVMValueRef unextended(LLVMValueRef index) {
  return LLVMIsASExtInst(index) || LLVMIsAZExtInst(index) ? LLVMGetOperand(index, 0) : index;
}

static guint width_of(LLVMValueRef value) { return LLVMGetIntTypeWidth(LLVMTypeOf(value)); }

static LLVMValueRef word_index(const WideEmitter *emitter, LLVMValueRef index, guint chunk) {
  LLVMValueRef narrow = wide_chunk(emitter, unextended(index), 0, chunk);
  if (width_of(unextended(index)) == 1)
    narrow = wide_to_booleans(emitter, narrow);
  return LLVMBuildIntCast2(emitter->ir->builder, narrow, wide_chunk_type(emitter, emitter->ir->i32),
                           !LLVMIsAZExtInst(index), "");
}

// Gather instructions take signed indices, so an unsigned index is biased by -2^31 and the base is
// adjusted to match.
static void add_only_term(const WideEmitter *emitter, LLVMValueRef term, gboolean is_private,
                          WideAddresses *addresses) {
  Emitter *ir = emitter->ir;
  LLVMValueRef index = LLVMGetOperand(term, 1);
  addresses->scale = wide_index_scale(term);
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef *base = &addresses->bases.chunks[chunk],
                 indices = word_index(emitter, index, chunk);
    if (!is_private && LLVMIsAZExtInst(index) && width_of(unextended(index)) == 32) {
      indices = emit_op(ir, LLVMXor, indices, wide_splat(emitter, emit_i32(ir, G_MININT32)));
      *base = emit_index(ir, *base, emit_i64(ir, G_GINT64_CONSTANT(1) << 31), addresses->scale);
    }
    addresses->indices.chunks[chunk] = indices;
  }
}

// Offsets into shared and local memory are 32 bits wide, as on a GPU.
static void add_private_terms(const WideEmitter *emitter, LLVMValueRef *terms, guint count,
                              WideAddresses *addresses) {
  Emitter *ir = emitter->ir;
  addresses->scale = 1;
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef sum = LLVMConstNull(wide_chunk_type(emitter, ir->i32));
    for (guint i = 0; i < count; i++) {
      LLVMValueRef bytes =
          emit_op(ir, LLVMMul, word_index(emitter, LLVMGetOperand(terms[i], 1), chunk),
                  wide_splat(emitter, emit_i32(ir, wide_index_scale(terms[i]))));
      sum = emit_op(ir, LLVMAdd, sum, bytes);
    }
    addresses->indices.chunks[chunk] = sum;
  }
}

static LLVMValueRef flat_part(const WideEmitter *emitter, LLVMValueRef source, guint lane) {
  if (is_flat(emitter, source))
    return wide_lane(emitter, source, 0, lane);
  LLVMValueRef base = flat_part(emitter, LLVMGetOperand(source, 0), lane);
  LLVMValueRef index = LLVMGetOperand(source, 1);
  if (!is_flat(emitter, index))
    return base;
  return emit_index(emitter->ir, base, wide_lane(emitter, index, 0, lane),
                    wide_index_scale(source));
}

static gboolean locate_indexed(const WideEmitter *emitter, LLVMValueRef source,
                               WideAddresses *addresses) {
  LLVMValueRef terms[MOST_TERMS], link = source;
  guint count = 0;
  gboolean has_one_base = TRUE;
  for (; !is_flat(emitter, link); link = LLVMGetOperand(link, 0)) {
    if (!LLVMIsAGetElementPtrInst(link) || count == MOST_TERMS)
      return FALSE;
    if (is_flat(emitter, LLVMGetOperand(link, 1)))
      has_one_base &= wide_plan_is_uniform(emitter->plan, LLVMGetOperand(link, 1));
    else
      terms[count++] = link;
  }
  gboolean is_private = simt_is_private_pointer(source);
  if (!count ||
      (!is_private && (count > 1 || width_of(unextended(LLVMGetOperand(terms[0], 1))) > 32)))
    return FALSE;
  addresses->has_one_base = has_one_base && wide_plan_is_uniform(emitter->plan, link);
  WIDE_EACH_CHUNK (chunk, emitter)
    addresses->bases.chunks[chunk] = flat_part(emitter, source, wide_first_lane(emitter, chunk));
  if (count == 1 && (!is_private || wide_index_scale(terms[0]) <= 8))
    add_only_term(emitter, terms[0], is_private, addresses);
  else
    add_private_terms(emitter, terms, count, addresses);
  return TRUE;
}

WideAddresses wide_locate(const WideEmitter *emitter, LLVMValueRef source) {
  WideAddresses addresses = {0};
  if (!locate_regular(emitter, source, &addresses) && !locate_indexed(emitter, source, &addresses))
    addresses.indices = wide_vector(emitter, source, 0);
  return addresses;
}

LLVMValueRef wide_address_chunk(const WideEmitter *emitter, const WideAddresses *addresses,
                                guint chunk, gint64 bytes) {
  Emitter *ir = emitter->ir;
  LLVMValueRef base = addresses->bases.chunks[chunk], indices = addresses->indices.chunks[chunk];
  return base ? emit_index(ir, emit_offset(ir, base, bytes), indices, addresses->scale)
              : emit_offset(ir, indices, bytes);
}

LLVMValueRef wide_address_lane(const WideEmitter *emitter, const WideAddresses *addresses,
                               guint lane) {
  Emitter *ir = emitter->ir;
  LLVMValueRef base = addresses->bases.chunks[lane / emitter->chunk];
  if (addresses->is_regular)
    return emit_offset(ir, base, addresses->offsets[lane]);
  LLVMValueRef index =
      emit_extract(ir, addresses->indices.chunks[lane / emitter->chunk], lane % emitter->chunk);
  return base ? emit_index(ir, base, index, addresses->scale) : index;
}

gboolean wide_has_stride(const WideEmitter *emitter, const WideAddresses *addresses, gint64 bytes) {
  gboolean has_stride = addresses->is_regular;
  for (guint lane = 0; lane < emitter->plan->widths.gang; lane++)
    has_stride &= addresses->offsets[lane] == lane % emitter->chunk * bytes;
  return has_stride;
}

// Regular addresses with this stride. The caller fills in the bases.
static WideAddresses with_stride(const WideEmitter *emitter, gint64 bytes) {
  WideAddresses addresses = {.scale = 1, .is_regular = TRUE};
  WIDE_EACH_CHUNK (chunk, emitter)
    addresses.indices.chunks[chunk] = wide_series(emitter, emitter->ir->i32, 0, bytes);
  for (guint lane = 0; lane < emitter->plan->widths.gang; lane++)
    addresses.offsets[lane] = lane % emitter->chunk * bytes;
  return addresses;
}

// Whether the lanes of each chunk are consecutive numbers that start at a multiple of the chunk's
// width.
static gboolean counts_in_chunks(const WideEmitter *emitter, LLVMValueRef source) {
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  gboolean counts = shape->span && chunk_alignment(emitter, shape) >= emitter->chunk;
  for (guint lane = 0; lane < emitter->plan->widths.gang; lane++)
    counts &= lane % emitter->chunk == 0 || shape->lanes[lane] == shape->lanes[lane - 1] + 1;
  return counts;
}

gboolean wide_locate_swizzled(const WideEmitter *emitter, LLVMValueRef source, gint64 bytes,
                              WideAddresses *addresses, WideVector *swizzles) {
  Emitter *ir = emitter->ir;
  if (!LLVMIsAGetElementPtrInst(source) || wide_index_scale(source) != bytes ||
      !is_flat(emitter, LLVMGetOperand(source, 0)))
    return FALSE;
  LLVMValueRef base = LLVMGetOperand(source, 0), index = LLVMGetOperand(source, 1),
               mix = unextended(index);
  if (LLVMGetInstructionOpcode(mix) != LLVMXor || LLVMTypeOf(mix) != ir->i32)
    return FALSE;
  guint side = is_flat(emitter, LLVMGetOperand(mix, 1));
  LLVMValueRef flat = LLVMGetOperand(mix, side), counting = LLVMGetOperand(mix, !side);
  if (!is_flat(emitter, flat) || !counts_in_chunks(emitter, counting))
    return FALSE;
  *addresses = with_stride(emitter, bytes);
  addresses->alignment = MIN(chunk_alignment(emitter, wide_plan_shape(emitter->plan, base)),
                             (guint64)bytes * emitter->chunk);
  WIDE_EACH_CHUNK (chunk, emitter) {
    guint lane = wide_first_lane(emitter, chunk);
    LLVMValueRef bits = wide_lane(emitter, flat, 0, lane);
    swizzles->chunks[chunk] = emit_op(ir, LLVMAnd, bits, emit_i32(ir, emitter->chunk - 1));
    LLVMValueRef first = emit_op(ir, LLVMXor, wide_lane(emitter, counting, 0, lane),
                                 emit_op(ir, LLVMXor, bits, swizzles->chunks[chunk]));
    first = LLVMBuildIntCast2(ir->builder, first, ir->i64, !LLVMIsAZExtInst(index), "");
    addresses->bases.chunks[chunk] =
        emit_index(ir, wide_lane(emitter, base, 0, lane), first, bytes);
  }
  return TRUE;
}

// Whether a value is derived from one that increases from lane to lane, by operations that often
// preserve that: clamping, wrapping around, or adding a value that most adjacent lanes share.
static gboolean may_count_up(const WideEmitter *emitter, LLVMValueRef source, guint depth) {
  const WideShape *shape = wide_plan_shape(emitter->plan, source);
  if (shape->span)
    return shape->lanes[1] > shape->lanes[0];
  if (!depth)
    return FALSE;
  switch (LLVMGetInstructionOpcode(source)) {
  case LLVMMul:
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
  case LLVMUDiv:
  case LLVMSDiv:
  case LLVMLoad:
  case LLVMAtomicRMW:
  case LLVMICmp:
  case LLVMSIToFP:
  case LLVMUIToFP:
    return FALSE;
  default:
    break;
  }
  for (int i = 0; i < LLVMGetNumOperands(source); i++)
    if (may_count_up(emitter, LLVMGetOperand(source, i), depth - 1))
      return TRUE;
  return FALSE;
}

LLVMValueRef wide_guess_stride(const WideEmitter *emitter, LLVMValueRef source,
                               const WideAddresses *addresses, gint64 bytes, WideAddresses *guess) {
  Emitter *ir = emitter->ir;
  gboolean has_bases = addresses->bases.chunks[0] != NULL;
  if (addresses->is_regular || (has_bases && (!addresses->scale || bytes % addresses->scale)) ||
      !may_count_up(emitter, source, GUESS_DEPTH))
    return NULL;
  *guess = with_stride(emitter, bytes);
  LLVMTypeRef type = has_bases ? ir->i32 : ir->i64;
  LLVMValueRef steps = wide_series(emitter, type, 0, has_bases ? bytes / addresses->scale : bytes);
  WideVector matches = {0};
  WIDE_EACH_CHUNK (chunk, emitter) {
    LLVMValueRef indices = addresses->indices.chunks[chunk];
    if (!has_bases)
      indices = LLVMBuildPtrToInt(ir->builder, indices, wide_chunk_type(emitter, type), "");
    // The first index is clamped, so that a run of indices that overflows does not match.
    LLVMValueRef first = wide_splat(emitter, emit_extract(ir, indices, 0));
    if (has_bases)
      first = emit_pick(ir, LLVMIntSLT, first,
                        wide_splat(emitter, emit_i32(ir, G_MAXINT32 - emitter->chunk * bytes)));
    matches.chunks[chunk] = wide_to_mask(
        emitter, emit_icmp(ir, LLVMIntEQ, indices, emit_op(ir, LLVMAdd, first, steps)));
    guess->bases.chunks[chunk] =
        wide_address_lane(emitter, addresses, wide_first_lane(emitter, chunk));
  }
  return wide_all(emitter, &matches);
}
