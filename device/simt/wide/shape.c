// The rules that derive one shape from others. Sums and constant multiples of regular values are
// always regular. Bitwise operations, divisions, extensions and comparisons are regular if no carry
// can pass from a lane's constant part into the unknown part. WideShape.known is tracked to prove
// that.
#include "device/simt/wide/shape.h"

#include <llvm-c/Target.h>

enum { MOST_KNOWN = 32, NEAR = 1 << 24 };

// The width of a type whose values can be regular without being flat, or 0 for any other type.
static guint width_of(LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
    return 64;
  guint width = LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
  return width > 1 && width <= 64 ? width : 0;
}

static guint64 low_bits(guint64 value, guint count) {
  return count >= 64 ? value : value & ((G_GUINT64_CONSTANT(1) << count) - 1);
}

static gint64 sign_extend(guint64 value, guint width) {
  guint unused = (64 - width) % 64;
  return (gint64)(value << unused) >> unused;
}

static guint trailing_zeros(guint64 value) { return value ? __builtin_ctzll(value) : 64; }

static guint64 step_in_group(const WideShape *shape, guint lane, guint span) {
  return (guint64)shape->lanes[lane] - (guint64)shape->lanes[lane & ~(span - 1)];
}

// Puts a shape in canonical form, so that equivalent shapes compare equal with memcmp.
static WideShape normalize(WideWidths widths, LLVMTypeRef type, WideShape shape) {
  guint width = width_of(type);
  WideShape normal = {.span = shape.span, .known = MIN(shape.known, MOST_KNOWN)};
  if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
    normal.known = MIN(normal.known, WIDE_MOST_ALIGNMENT);
  else if (shape.known >= width)
    normal = (WideShape){.span = widths.gang, .known = WIDE_ALL_KNOWN};
  for (guint lane = 0; lane < widths.gang; lane++) {
    guint64 first = low_bits(shape.lanes[lane & ~(shape.span - 1)], normal.known);
    guint64 step = sign_extend(step_in_group(&shape, lane, shape.span), width);
    normal.lanes[lane] = normal.known == WIDE_ALL_KNOWN ? sign_extend(shape.lanes[lane], width)
                                                        : (gint64)(first + step);
  }
  return normal;
}

WideShape wide_shape_of_constant(WideWidths widths, LLVMValueRef value) {
  WideShape shape = wide_shape_flat(widths.gang);
  if (LLVMIsAConstantInt(value) && width_of(LLVMTypeOf(value))) {
    shape.known = WIDE_ALL_KNOWN;
    for (guint lane = 0; lane < widths.gang; lane++)
      shape.lanes[lane] = LLVMConstIntGetSExtValue(value);
  }
  return shape;
}

WideShape wide_shape_of_thread(WideWidths widths, gboolean is_only_gang) {
  WideShape shape = {.span = widths.gang,
                     .known = is_only_gang ? WIDE_ALL_KNOWN : trailing_zeros(widths.gang)};
  for (guint lane = 0; lane < widths.gang; lane++)
    shape.lanes[lane] = lane;
  return shape;
}

// The number of low bits in which the lanes of a group can differ.
static guint spread(WideWidths widths, const WideShape *shape, guint span) {
  guint64 differences = 0;
  for (guint lane = 0; lane < widths.gang; lane++)
    differences |= shape->lanes[lane] ^ shape->lanes[lane & ~(span - 1)];
  return differences ? 64 - __builtin_clzll(differences) : 0;
}

guint wide_shape_flat_span(WideWidths widths, const WideShape *shape) {
  for (guint span = shape->span; span >= widths.chunk; span /= 2)
    if (spread(widths, shape, span) == 0)
      return span;
  return 0;
}

gboolean wide_shape_is_uniform(WideWidths widths, const WideShape *shape) {
  return shape->span == widths.gang && spread(widths, shape, widths.gang) == 0;
}

gboolean wide_shape_is_confined(WideWidths widths, const WideShape *shape, guint span) {
  return spread(widths, shape, span) <= shape->known;
}

gboolean wide_shape_equal(const WideShape *first, const WideShape *second) {
  return memcmp(first, second, sizeof *first) == 0;
}

WideShape wide_shape_merge(WideWidths widths, LLVMTypeRef type, const WideShape *first,
                           const WideShape *second) {
  guint width = width_of(type);
  for (guint span = MIN(first->span, second->span); span >= widths.chunk; span /= 2) {
    if (!width)
      return wide_shape_flat(span);
    WideShape shape = *first;
    shape.span = span;
    shape.known = MIN(first->known, second->known);
    guint64 mismatch = 0;
    for (guint lane = 0; lane < widths.gang; lane++) {
      mismatch |= step_in_group(first, lane, span) - step_in_group(second, lane, span);
      shape.known = MIN(shape.known, trailing_zeros(first->lanes[lane] ^ second->lanes[lane]));
    }
    if (!low_bits(mismatch, width))
      return normalize(widths, type, shape);
  }
  return wide_shape_varying();
}

// One attempt to derive a shape whose groups have result.span lanes.
typedef struct {
  WideWidths widths;
  LLVMValueRef instruction;
  const WideShape *first, *second;
  guint width; // The width of the first operand.
  WideShape result;
} Rule;

#define EACH_LANE(lane, rule) for (guint lane = 0; lane < (rule)->widths.gang; lane++)

static guint rule_spread(const Rule *rule, const WideShape *shape) {
  return spread(rule->widths, shape, rule->result.span);
}

static gboolean is_confined(const Rule *rule) {
  return wide_shape_is_confined(rule->widths, rule->first, rule->result.span);
}

// The first operand's constant part, read as unsigned. That matters when it is the whole value.
static guint64 unsigned_lane(const Rule *rule, guint lane) {
  return low_bits(rule->first->lanes[lane], rule->width);
}

static guint known_zeros(const Rule *rule, const WideShape *shape) {
  guint64 bits = 0;
  EACH_LANE (lane, rule) {
    bits |= shape->lanes[lane];
  }
  return MIN(shape->known, trailing_zeros(bits));
}

static gboolean derive_sum(Rule *rule, guint64 factor) {
  rule->result.known = MIN(rule->first->known, rule->second->known + trailing_zeros(factor));
  EACH_LANE (lane, rule) {
    rule->result.lanes[lane] =
        (gint64)((guint64)rule->first->lanes[lane] + factor * (guint64)rule->second->lanes[lane]);
  }
  return TRUE;
}

static gboolean derive_product(Rule *rule, const WideShape *second) {
  const WideShape *first = rule->first;
  // Each operand's unknown part is multiplied by the other's constant part, which must therefore be
  // the same in all lanes of a group.
  if ((first->known != WIDE_ALL_KNOWN && rule_spread(rule, second)) ||
      (second->known != WIDE_ALL_KNOWN && rule_spread(rule, first)))
    return FALSE;
  rule->result.known =
      MIN(first->known + known_zeros(rule, second), second->known + known_zeros(rule, first));
  EACH_LANE (lane, rule) {
    rule->result.lanes[lane] = (gint64)((guint64)first->lanes[lane] * (guint64)second->lanes[lane]);
  }
  return TRUE;
}

static gboolean derive_left_shift(Rule *rule, guint64 amount) {
  if (amount >= rule->width)
    return FALSE;
  WideShape factor = {.span = rule->widths.gang, .known = WIDE_ALL_KNOWN};
  EACH_LANE (lane, rule) {
    factor.lanes[lane] = (gint64)(G_GUINT64_CONSTANT(1) << amount);
  }
  return derive_product(rule, &factor);
}

static gboolean derive_right_shift(Rule *rule, guint64 amount, gboolean is_signed) {
  guint known = rule->first->known;
  if (amount >= rule->width || !is_confined(rule))
    return FALSE;
  rule->result.known = known == WIDE_ALL_KNOWN ? known : known - MIN(known, amount);
  EACH_LANE (lane, rule) {
    rule->result.lanes[lane] = is_signed ? rule->first->lanes[lane] >> amount
                                         : (gint64)(unsigned_lane(rule, lane) >> amount);
  }
  return TRUE;
}

static gboolean derive_logic(Rule *rule, LLVMOpcode opcode, gint64 constant) {
  guint known = rule->first->known;
  gint64 high = constant >> MIN(known, 63);
  if (!is_confined(rule) && high != 0 && high != -1)
    return FALSE;
  rule->result.known = opcode != LLVMAnd ? known
                       : high == 0       ? WIDE_ALL_KNOWN
                                         : MAX(known, trailing_zeros(constant));
  EACH_LANE (lane, rule) {
    gint64 value = rule->first->lanes[lane];
    rule->result.lanes[lane] = opcode == LLVMAnd  ? value & constant
                               : opcode == LLVMOr ? value | constant
                                                  : value ^ constant;
  }
  return TRUE;
}

static gboolean derive_division(Rule *rule, guint64 divisor, gboolean is_remainder) {
  guint known = MIN(rule->first->known, trailing_zeros(divisor));
  if (divisor && rule->first->known == WIDE_ALL_KNOWN) {
    rule->result.known = WIDE_ALL_KNOWN;
    EACH_LANE (lane, rule) {
      guint64 value = unsigned_lane(rule, lane);
      rule->result.lanes[lane] = (gint64)(is_remainder ? value % divisor : value / divisor);
    }
    return TRUE;
  }
  if (!divisor || rule_spread(rule, rule->first) > known)
    return FALSE;
  if (is_remainder) {
    rule->result.known = known;
    EACH_LANE (lane, rule) {
      rule->result.lanes[lane] = rule->first->lanes[lane];
    }
  }
  return TRUE;
}

static gboolean derive_copy(Rule *rule, gboolean is_unsigned) {
  gboolean is_constant = rule->first->known == WIDE_ALL_KNOWN;
  rule->result.known = rule->first->known;
  EACH_LANE (lane, rule) {
    rule->result.lanes[lane] =
        is_constant && is_unsigned ? (gint64)unsigned_lane(rule, lane) : rule->first->lanes[lane];
  }
  return TRUE;
}

// Whether the first operand's lanes are so close together that a group cannot hold valid 32-bit
// indices on both sides of a wraparound.
static gboolean is_near(const Rule *rule) {
  gboolean near = rule->width >= 32;
  EACH_LANE (lane, rule) {
    near &= step_in_group(rule->first, lane, rule->result.span) + NEAR / 2 < NEAR;
  }
  return near;
}

static gboolean derive_element_pointer(Rule *rule) {
  Rule index = *rule;
  index.first = rule->second;
  index.width = width_of(LLVMTypeOf(LLVMGetOperand(rule->instruction, 1)));
  return (index.width == 64 || is_confined(&index) || is_near(&index)) &&
         derive_sum(rule, wide_index_scale(rule->instruction));
}

// An ordered comparison is flat if its bound falls between two aligned ranges of numbers, and each
// group's lanes lie within one such range.
static gboolean is_flat_ordering(const Rule *rule, const WideShape *moving, const WideShape *bound,
                                 gboolean bound_is_last) {
  guint bits = rule_spread(rule, moving);
  gboolean flat = bits < rule->width && bits <= MIN(moving->known, bound->known) &&
                  rule_spread(rule, bound) == 0;
  EACH_LANE (lane, rule) {
    flat &= !low_bits((guint64)bound->lanes[lane] + bound_is_last, bits);
  }
  return flat;
}

static gboolean derive_comparison(Rule *rule) {
  LLVMIntPredicate test = LLVMGetICmpPredicate(rule->instruction);
  gboolean is_last =
      test == LLVMIntUGT || test == LLVMIntSGT || test == LLVMIntULE || test == LLVMIntSLE;
  return test != LLVMIntEQ && test != LLVMIntNE &&
         (is_flat_ordering(rule, rule->first, rule->second, is_last) ||
          is_flat_ordering(rule, rule->second, rule->first, !is_last));
}

static gboolean derive_with_constant(Rule *rule, LLVMOpcode opcode) {
  LLVMValueRef constant = LLVMGetOperand(rule->instruction, 1);
  if (!LLVMIsAConstantInt(constant))
    return FALSE;
  guint64 value = LLVMConstIntGetZExtValue(constant);
  switch (opcode) {
  case LLVMShl:
    return derive_left_shift(rule, value);
  case LLVMLShr:
  case LLVMAShr:
    return derive_right_shift(rule, value, opcode == LLVMAShr);
  case LLVMUDiv:
  case LLVMURem:
    return derive_division(rule, value, opcode == LLVMURem);
  default:
    return derive_logic(rule, opcode, LLVMConstIntGetSExtValue(constant));
  }
}

static gboolean derive(Rule *rule) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(rule->instruction);
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
    return derive_sum(rule, opcode == LLVMAdd ? 1 : G_MAXUINT64);
  case LLVMMul:
    return derive_product(rule, rule->second);
  case LLVMGetElementPtr:
    return derive_element_pointer(rule);
  case LLVMOr:
    return LLVMGetIsDisjoint(rule->instruction) ? derive_sum(rule, 1)
                                                : derive_with_constant(rule, opcode);
  case LLVMAnd:
  case LLVMXor:
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
  case LLVMUDiv:
  case LLVMURem:
    return derive_with_constant(rule, opcode);
  case LLVMSExt:
    return is_confined(rule) && derive_copy(rule, FALSE);
  case LLVMZExt:
    return (is_confined(rule) || (LLVMGetNNeg(rule->instruction) && is_near(rule))) &&
           derive_copy(rule, TRUE);
  case LLVMPtrToInt:
  case LLVMIntToPtr:
    return rule->width == 64 && derive_copy(rule, FALSE);
  case LLVMTrunc:
  case LLVMFreeze:
    return derive_copy(rule, FALSE);
  default:
    return FALSE;
  }
}

WideShape wide_shape_derive(WideWidths widths, LLVMValueRef instruction, const WideShape *first,
                            const WideShape *second) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  guint width = width_of(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
  for (guint span = MIN(first->span, second->span); width && span >= widths.chunk; span /= 2) {
    Rule rule = {.widths = widths,
                 .instruction = instruction,
                 .first = first,
                 .second = second,
                 .width = width,
                 .result = wide_shape_flat(span)};
    if (LLVMIsAICmpInst(instruction) && derive_comparison(&rule))
      return wide_shape_flat(span);
    if (width_of(type) && derive(&rule))
      return normalize(widths, type, rule.result);
  }
  return wide_shape_varying();
}

gint64 wide_index_scale(LLVMValueRef element_pointer) {
  LLVMModuleRef module =
      LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(element_pointer)));
  return (gint64)LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                   LLVMGetGEPSourceElementType(element_pointer));
}
