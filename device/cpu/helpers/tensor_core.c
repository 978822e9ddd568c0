// Computes a warp's matrix product from its registers, whose layout device/ptx/matrix.c describes.
// A vector holds one row of an 8 by 8 block of the result, with the even columns first, because
// that is how the row lies in the accumulator's two registers.
#include "device/cpu/helpers/tensor_core.h"

#include <string.h>

// Every function that takes or returns a vector is inlined, into one copy of the code for AVX2 and
// one for any processor. So no vector is ever passed in a call.
#pragma clang diagnostic ignored "-Wpsabi"
#define INLINE static inline __attribute__((always_inline))
#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))
#define AS(type, value) __builtin_bit_cast(type, value)
#define CONVERT(type, value) __builtin_convertvector(value, type)
#define MAXIMUM __builtin_elementwise_max

enum { ROWS = 8, ROW_REGISTERS = 4, MOST_PANELS = 4, MOST_DEPTH = 64 };
typedef VECTOR(float, ROWS) Floats;
typedef VECTOR(double, ROWS) Doubles;
typedef VECTOR(int32_t, ROWS) Ints;
typedef VECTOR(uint32_t, ROWS) Words;
typedef VECTOR(uint64_t, ROWS) Longs;
typedef VECTOR(int16_t, 2 * ROWS) Shorts;
typedef VECTOR(uint32_t, ROW_REGISTERS) HalfRow;
typedef TensorCoreRegister Register;

enum { FLOAT_BIAS = 127, FLOAT_FRACTION = 23, DOUBLE_BIAS = 1023, DOUBLE_FRACTION = 52 };
enum { HALF_BIAS = 15, HALF_FRACTION = 10 };
enum { INFINITE_BITS = 0x7f800000, MAGNITUDE_BITS = 0x7fffffff };
// The exponent of 0, and that of an infinity or NaN. Each decides the exponent of any product with
// a finite number, and an infinity prevails over 0.
enum { ZERO_EXPONENT = -1000, SPECIAL_EXPONENT = 4000 };
// If the largest exponent is within this of 0, floats hold every term that matters, and the sum.
enum { ORDINARY_EXPONENT = 64 };

// Eight rows of A or eight columns of B, decoded. The first index is the position in the sum.
typedef struct {
  Floats values[MOST_DEPTH];
  Shorts exponents[MOST_DEPTH / 2]; // Those of two consecutive positions are adjacent.
} Panel;

INLINE bool any(Ints mask) { return __builtin_reduce_or(mask) < 0; }
INLINE Floats float_power(Ints exponent) {
  return AS(Floats, AS(Words, exponent + FLOAT_BIAS) << FLOAT_FRACTION);
}
INLINE Doubles double_power(Ints exponent) {
  return AS(Doubles, CONVERT(Longs, exponent + DOUBLE_BIAS) << DOUBLE_FRACTION);
}
INLINE int least_exponent(PtxElement type) {
  return 2 - (1 << (ptx_element_exponent_bits(type) - 1));
}

// The exponents of two vectors, interleaved. A subnormal number has the least exponent of its type.
INLINE Shorts exponents_of(Floats first, Floats second, PtxElement type) {
  Words low = AS(Words, first), high = AS(Words, second);
  // Only these types can have a number that is not 0, and whose upper half is.
  if (type == PTX_ELEMENT_F32 || type == PTX_ELEMENT_TF32) {
    low |= (low & 0xffff) + 0xffff;
    high |= (high & 0xffff) + 0xffff;
  }
  Shorts magnitude = AS(Shorts, (low >> 16 | (high & 0xffff0000)) & 0x7fff7fff);
  Shorts exponent = MAXIMUM((magnitude >> (FLOAT_FRACTION - 16)) - FLOAT_BIAS,
                            (Shorts)(int16_t)least_exponent(type));
  exponent = magnitude == 0 ? (Shorts)ZERO_EXPONENT : exponent;
  return magnitude >= INFINITE_BITS >> 16 ? (Shorts)SPECIAL_EXPONENT : exponent;
}

// Element `index` of each word. tf32 ignores the low bits of its word.
INLINE Floats decode(Words words, unsigned index, PtxElement type) {
  unsigned bits = ptx_element_bits(type), exponent_bits = ptx_element_exponent_bits(type);
  Words top =
      words << (32 - bits * (index + 1)) & ~0U << (type == PTX_ELEMENT_TF32 ? 13 : 32 - bits);
  if (type == PTX_ELEMENT_S8 || type == PTX_ELEMENT_S4)
    return CONVERT(Floats, AS(Ints, top) >> (int)(32 - bits));
  if (!exponent_bits)
    return CONVERT(Floats, AS(Ints, top >> (32 - bits)));
  if (exponent_bits == 8)
    return AS(Floats, top);
  Ints field = AS(Ints, (top & MAGNITUDE_BITS) >> (8 - exponent_bits));
  Floats least = float_power((Ints)least_exponent(type));
  Floats subnormal = AS(Floats, field + AS(Ints, least)) - least;
  Ints magnitude = field < 1 << FLOAT_FRACTION ? AS(Ints, subnormal)
                                               : field + AS(Ints, least) - (1 << FLOAT_FRACTION);
  // e4m3 has no infinity, and only its largest magnitude is NaN.
  int special =
      type == PTX_ELEMENT_E4M3 ? 0x7f << 20 : ((1 << exponent_bits) - 1) << FLOAT_FRACTION;
  magnitude |= (field >= special) & INFINITE_BITS;
  return AS(Floats, AS(Words, magnitude) | (top & ~(uint32_t)MAGNITUDE_BITS));
}

// Makes a vector of each of a block's four columns of registers, with the even rows first.
INLINE void transpose(const Register block, Words columns[ROW_REGISTERS]) {
  VECTOR(uint32_t, 32) all;
  memcpy(&all, block, sizeof all);
#define COLUMN(i)                                                                                  \
  __builtin_shufflevector(all, all, (i), (i) + 8, (i) + 16, (i) + 24, (i) + 4, (i) + 12, (i) + 20, \
                          (i) + 28)
  columns[0] = COLUMN(0);
  columns[1] = COLUMN(1);
  columns[2] = COLUMN(2);
  columns[3] = COLUMN(3);
#undef COLUMN
}

// The row or column that is at this place in a vector.
INLINE unsigned row_at(unsigned place) { return place % 4 * 2 + place / 4; }

// A panel's registers, which are `stride` apart.
typedef struct {
  const Register *first;
  size_t stride, count;
} Source;

INLINE void unpack_as(Panel *panel, Source source, PtxElement type, bool is_emulated) {
  unsigned packed = 32 / ptx_element_bits(type), length = ROW_REGISTERS * packed;
  for (size_t block = 0; block < source.count; block++) {
    Words columns[ROW_REGISTERS];
    transpose(source.first[block * source.stride], columns);
#pragma unroll
    for (unsigned i = 0; i < length; i += 2) {
      Floats first = decode(columns[i / packed], i % packed, type);
      Floats second = decode(columns[(i + 1) / packed], (i + 1) % packed, type);
      size_t pair = (block * length + i) / 2;
      if (is_emulated)
        pair = pair / 2 + pair % 2 * source.count * ROW_REGISTERS;
      panel->values[2 * pair] = first;
      panel->values[2 * pair + 1] = second;
      if (ptx_element_exponent_bits(type))
        panel->exponents[pair] = exponents_of(first, second, is_emulated ? PTX_ELEMENT_F16 : type);
    }
  }
}

INLINE void unpack(Panel *panel, Source source, PtxElement type, bool is_emulated) {
  switch (type) {
#define CASE(name, emulated)                                                                       \
  case PTX_ELEMENT_##name:                                                                         \
    unpack_as(panel, source, PTX_ELEMENT_##name, emulated);                                        \
    break;
    CASE(F16, false)
    CASE(BF16, false)
    CASE(TF32, false)
    CASE(E4M3, is_emulated)
    CASE(E5M2, is_emulated)
    CASE(S8, false)
    CASE(U8, false)
    CASE(S4, false)
#undef CASE
  default:
    unpack_as(panel, source, PTX_ELEMENT_U4, false);
  }
}

// Accumulators

// The fragment's registers hold blocks of 8 by 8 elements.
INLINE Words read_row(const Register *fragment, PtxElement type, size_t block, size_t row) {
  HalfRow even, odd;
  bool is_packed = type == PTX_ELEMENT_F16;
  memcpy(&even, &fragment[is_packed ? block : 2 * block][row * ROW_REGISTERS], sizeof even);
  memcpy(&odd, &fragment[is_packed ? block : 2 * block + 1][row * ROW_REGISTERS], sizeof odd);
  Words words = __builtin_shufflevector(even, is_packed ? odd >> 16 : odd, 0, 1, 2, 3, 4, 5, 6, 7);
  return is_packed ? AS(Words, decode(words, 0, PTX_ELEMENT_F16)) : words;
}

// An f16 must already have been rounded. A NaN gets the GPU's bits.
INLINE void write_row(Register *fragment, PtxElement type, size_t block, size_t row, Words words) {
  Ints magnitude = AS(Ints, words) & MAGNITUDE_BITS;
  if (type != PTX_ELEMENT_S32)
    words = magnitude > INFINITE_BITS ? (Words)MAGNITUDE_BITS : words;
  if (type != PTX_ELEMENT_F16) {
    HalfRow even = words.lo, odd = words.hi;
    memcpy(&fragment[2 * block][row * ROW_REGISTERS], &even, sizeof even);
    memcpy(&fragment[2 * block + 1][row * ROW_REGISTERS], &odd, sizeof odd);
    return;
  }
  enum { SHIFT = FLOAT_FRACTION - HALF_FRACTION, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7fff };
  Ints least = AS(Ints, float_power((Ints)(1 - HALF_BIAS)));
  Ints field = magnitude < least ? AS(Ints, AS(Floats, magnitude) + AS(Floats, least)) - least
                                 : magnitude - least + (1 << FLOAT_FRACTION);
  field >>= SHIFT;
  field = magnitude > INFINITE_BITS ? (Ints)HALF_NAN
                                    : __builtin_elementwise_min(field, (Ints)HALF_INFINITY);
  Words halves = AS(Words, field) | (words >> 16 & 0x8000);
  HalfRow packed = halves.lo | halves.hi << 16;
  memcpy(&fragment[block][row * ROW_REGISTERS], &packed, sizeof packed);
}

// Floating point

// Rounds to the nearest f16, by adding and subtracting a number whose last place is the f16's.
INLINE Floats round_to_half(Doubles exact) {
  Doubles binade = AS(Doubles, AS(Longs, exact) & (uint64_t)0x7ff << DOUBLE_FRACTION);
  binade = binade > 0x1p-14 ? binade : (Doubles)0x1p-14;
  Doubles large = (binade < 0x1p20 ? binade : (Doubles)0x1p20) * 0x1.8p42;
  Floats rounded = CONVERT(Floats, exact + large - large);
  // The first product overflows if the result is too large for an f16.
  Floats scaled = rounded * 0x1p112F;
  return scaled * 0x1p-112F;
}

// Truncates to a float with this many bits of fraction, unless the result is subnormal.
INLINE Floats truncate(Doubles exact, int bits) {
  return CONVERT(Floats, AS(Doubles, AS(Longs, exact) & ~(uint64_t)0 << (DOUBLE_FRACTION - bits)));
}

// The same for integers, which is faster. If converting has rounded up, it takes the float before.
INLINE Floats truncate_integers(Ints exact, int bits) {
  Words magnitude = AS(Words, __builtin_elementwise_abs(exact));
  Words kept = AS(Words, CONVERT(Floats, AS(Ints, magnitude)));
  kept += AS(Words, CONVERT(Ints, AS(Floats, kept)) > AS(Ints, magnitude));
  return AS(Floats, (kept & ~0U << (FLOAT_FRACTION - bits)) |
                        (AS(Words, exact) & ~(uint32_t)MAGNITUDE_BITS));
}

// Consecutive positions of a panel of A and of a panel of B.
typedef struct {
  const Floats *a, *b;
  const Shorts *a_exponents, *b_exponents;
  unsigned count;
} Block;

INLINE Block block_at(const Panel *a, const Panel *b, unsigned first, unsigned count) {
  return (Block){.a = &a->values[first],
                 .b = &b->values[first],
                 .a_exponents = &a->exponents[first / 2],
                 .b_exponents = &b->exponents[first / 2],
                 .count = count};
}

INLINE Words broadcast(const void *vector, size_t place) {
  uint32_t word = 0;
  memcpy(&word, (const char *)vector + place * sizeof word, sizeof word);
  return word;
}

INLINE Floats left_factor(Block block, size_t position, size_t place) {
  return AS(Floats, broadcast(&block.a[position], place));
}

// The exponent to which a row's terms are aligned. That of a product is the sum of its factors',
// even if its significand is 2 or more.
INLINE Ints alignment_of(Block block, size_t place, Floats addend, int fraction_bits,
                         PtxElement type) {
  Shorts largest = exponents_of(addend, addend, type);
#pragma unroll
  for (size_t i = 0; i < block.count / 2; i++)
    largest = MAXIMUM(largest,
                      AS(Shorts, broadcast(&block.a_exponents[i], place)) + block.b_exponents[i]);
  Ints exponent = AS(Ints, MAXIMUM(largest, AS(Shorts, AS(Words, largest) << 16))) >> 16;
  // If every term is 0, any exponent will do. The hardware aligns to none below a limit.
  int limit = (type == PTX_ELEMENT_F16 ? 4 : -108) - MAXIMUM(fraction_bits, (int)FLOAT_FRACTION);
  return MAXIMUM(exponent & (exponent > ZERO_EXPONENT / 2), (Ints)limit);
}

// Truncates each term to a multiple of 2^unit, adds the terms exactly, and rounds the sum to its
// type. An int holds the sum of 8 products and the addend.
INLINE void add_ordinary_terms(Floats sums[ROWS], Block block, const Ints units[ROWS],
                               int kept_bits, PtxElement type) {
  enum { GROUP = 8 };
  Ints partial[32 / GROUP][ROWS];
  for (size_t first = 0; first < block.count; first += GROUP)
    for (size_t place = 0; place < ROWS; place++) {
      Floats scale = float_power(-units[place]);
      Ints sum = first ? (Ints)0 : CONVERT(Ints, sums[place] * scale);
#pragma unroll
      for (size_t i = 0; i < (block.count < GROUP ? block.count : GROUP); i++)
        sum += CONVERT(Ints, left_factor(block, first + i, place) * block.b[first + i] * scale);
      partial[first / GROUP][place] = sum;
    }
  for (size_t place = 0; place < ROWS; place++) {
    if (block.count <= GROUP && type != PTX_ELEMENT_F16) {
      sums[place] = truncate_integers(partial[0][place], kept_bits) * float_power(units[place]);
      continue;
    }
    Doubles total = CONVERT(Doubles, partial[0][place]);
    for (size_t i = 1; i < block.count / GROUP; i++)
      total += CONVERT(Doubles, partial[i][place]);
    sums[place] = type == PTX_ELEMENT_F16 ? round_to_half(total * double_power(units[place]))
                                          : truncate(total, kept_bits) * float_power(units[place]);
  }
}

// The same for terms of any size. An infinity or a NaN gives what it does in ordinary arithmetic.
INLINE void add_any_terms(Floats sums[ROWS], Block block, const Ints units[ROWS], int kept_bits,
                          PtxElement type) {
  for (size_t place = 0; place < ROWS; place++) {
    Doubles scale = double_power(units[place] > SPECIAL_EXPONENT / 2 ? (Ints)0 : -units[place]);
    Doubles sum = 0, plain = 0;
#pragma nounroll
    for (size_t i = 0; i <= block.count; i++) {
      Doubles term = i == block.count ? CONVERT(Doubles, sums[place])
                                      : CONVERT(Doubles, left_factor(block, i, place)) *
                                            CONVERT(Doubles, block.b[i]);
      plain += term;
      term *= scale;
      sum += CONVERT(Doubles,
                     CONVERT(Ints, __builtin_elementwise_abs(term) < 0x1p30 ? term : (Doubles)0));
    }
    Doubles total = __builtin_elementwise_abs(plain) < __builtin_inf() ? sum / scale : plain;
    Longs is_subnormal = AS(Longs, __builtin_elementwise_abs(total) < 0x1p-126);
    Doubles small = AS(Doubles, AS(Longs, total) & is_subnormal);
    small = CONVERT(Doubles, CONVERT(Ints, small * 0x1p149)) * 0x1p-149;
    sums[place] = type == PTX_ELEMENT_F16 ? round_to_half(total)
                                          : truncate(is_subnormal ? small : total, kept_bits);
  }
}

// Adds the products to an 8 by 8 block of sums of this type. Each step is made for all the rows
// before the next step, so that the processor can overlap them.
INLINE void accumulate(Floats sums[ROWS], const Panel *a, const Panel *b, unsigned depth,
                       unsigned count, int fraction_bits, PtxElement type) {
  int kept_bits = __builtin_elementwise_min(fraction_bits, (int)FLOAT_FRACTION);
  for (unsigned first = 0; first < depth; first += count) {
    Block block = block_at(a, b, first, count);
    Ints units[ROWS], largest = 0;
    for (size_t place = 0; place < ROWS; place++) {
      Ints exponent = alignment_of(block, place, sums[place], fraction_bits, type);
      largest = MAXIMUM(largest, __builtin_elementwise_abs(exponent));
      units[place] = exponent - fraction_bits;
    }
    if (__builtin_expect(any(largest > ORDINARY_EXPONENT), false))
      add_any_terms(sums, block, units, kept_bits, type);
    else
      add_ordinary_terms(sums, block, units, kept_bits, type);
  }
}

INLINE void multiply_reals(Words rows[ROWS], const Panel *a, const Panel *b, unsigned depth,
                           TensorCoreModel model, PtxProduct product) {
  PtxElement type = product.c == product.d ? product.d : PTX_ELEMENT_F32;
  Floats sums[ROWS];
  for (unsigned i = 0; i < ROWS; i++)
    sums[i] = model.is_emulated ? (Floats)0 : AS(Floats, rows[i]);
  // A constant count lets the loops over a block be unrolled.
  unsigned count = model.is_emulated ? depth / 2 : __builtin_elementwise_min(model.block, depth);
#define ACCUMULATE(constant)                                                                       \
  if (count == (constant) && type == PTX_ELEMENT_F16)                                              \
    accumulate(sums, a, b, depth, constant, model.fraction_bits, PTX_ELEMENT_F16);                 \
  else if (count == (constant))                                                                    \
    accumulate(sums, a, b, depth, constant, model.fraction_bits, PTX_ELEMENT_F32);
  ACCUMULATE(4)
  ACCUMULATE(8)
  ACCUMULATE(16)
  ACCUMULATE(32)
#undef ACCUMULATE
  for (unsigned i = 0; i < ROWS; i++) {
    Floats sum = model.is_emulated ? sums[i] + AS(Floats, rows[i]) : sums[i];
    if (product.d == PTX_ELEMENT_F16 && (model.is_emulated || type != PTX_ELEMENT_F16))
      sum = __builtin_elementwise_copysign(round_to_half(CONVERT(Doubles, sum)), sum);
    rows[i] = AS(Words, sum);
  }
}

// Integers

// The sum of the products is below 2^24, so floats hold it exactly. Only adding C can overflow.
INLINE void multiply_integers(Words rows[ROWS], Block block, bool saturates) {
  Floats sums[ROWS] = {0};
  for (size_t position = 0; position < block.count; position++)
    for (size_t place = 0; place < ROWS; place++)
      sums[place] += left_factor(block, position, place) * block.b[position];
  for (unsigned i = 0; i < ROWS; i++) {
    Ints sum = CONVERT(Ints, sums[i]);
    rows[i] = saturates ? AS(Words, __builtin_elementwise_add_sat(sum, AS(Ints, rows[i])))
                        : AS(Words, sum) + rows[i];
  }
}

INLINE void multiply_bits(Words rows[ROWS], Source a, Source b, bool is_and) {
  for (size_t block = 0; block < a.count; block++) {
    Words columns[ROW_REGISTERS];
    transpose(b.first[block * b.stride], columns);
    for (unsigned place = 0; place < ROWS; place++)
      for (unsigned i = 0; i < ROW_REGISTERS; i++) {
        uint32_t left = a.first[block * a.stride][row_at(place) * ROW_REGISTERS + i];
        rows[place] +=
            __builtin_elementwise_popcount(is_and ? columns[i] & left : columns[i] ^ left);
      }
  }
}

// Doubles are added one product at a time, each with a fused multiply-add.
INLINE void multiply_doubles(PtxProduct product, uint64_t (*registers)[32]) {
  size_t b = (size_t)product.down * product.depth, c = b + product.depth;
  double all[sizeof((SimtWarpRegisters *)NULL)->wide / sizeof *registers][32];
  memcpy(all, registers, (c + (size_t)2 * product.down) * sizeof *all);
  for (size_t i = 0; i < (size_t)2 * product.down; i++) {
    double *sums = all[c + i];
    for (size_t k = 0; k < (size_t)product.depth * ROW_REGISTERS; k++) {
      const double *left = &all[k / ROW_REGISTERS * product.down + i / 2][k % ROW_REGISTERS];
      const double *right = &all[b + k / ROW_REGISTERS][i % 2 * ROW_REGISTERS + k % ROW_REGISTERS];
#pragma unroll
      for (size_t lane = 0; lane < 32; lane++)
        sums[lane] =
            __builtin_fma(left[lane / 4 * 4], right[lane % 4 * 2 * ROW_REGISTERS], sums[lane]);
    }
    memcpy(registers[i], sums, sizeof *registers);
  }
}

INLINE void multiply(TensorCoreModel model, PtxProduct product,
                     const TensorCoreOperands *operands) {
  size_t down = product.down, blocks = product.depth;
  unsigned depth = blocks * ROW_REGISTERS * 32 / ptx_element_bits(product.a);
  // The last of each is for the columns of B that are in use.
  Source sources[MOST_PANELS + 1];
  Panel panels[MOST_PANELS + 1];
  for (size_t step = 0; step < down + operands->across; step++) {
    size_t own = step < down ? step : down, column = step - own;
    sources[own] =
        step < down
            ? (Source){.first = operands->a + step, .stride = down, .count = blocks}
            : (Source){.first = operands->b + column * blocks, .stride = 1, .count = blocks};
    if (product.a != PTX_ELEMENT_B1)
      unpack(&panels[own], sources[own], step < down ? product.a : product.b, model.is_emulated);
    for (size_t left = 0; step >= down && left < down; left++) {
      size_t block = column * down + left;
      Words rows[ROWS];
#pragma unroll
      for (unsigned i = 0; i < ROWS; i++)
        rows[i] = read_row(operands->c, product.c, block, row_at(i));
      if (product.a == PTX_ELEMENT_B1)
        multiply_bits(rows, sources[left], sources[down], product.is_and);
      else if (product.d == PTX_ELEMENT_S32)
        multiply_integers(rows, block_at(&panels[left], &panels[down], 0, depth),
                          product.saturates);
      else
        multiply_reals(rows, &panels[left], &panels[down], depth, model, product);
      for (unsigned i = 0; i < ROWS; i++)
        write_row(operands->d, product.d, block, row_at(i), rows[i]);
    }
  }
}

// Matrices in memory

enum { TILE_PANELS = TENSOR_CORE_TILE / ROWS };

// Decodes some of the lines' elements, from `start` to `end`, and fills the panels up with zeros.
INLINE void pack(Panel panels[TILE_PANELS], const TensorCoreLines *lines, size_t start, size_t end,
                 PtxElement type) {
  memset(panels, 0, (lines->count + ROWS - 1) / ROWS * sizeof *panels);
  for (size_t line = 0; line < lines->count; line++)
    for (size_t i = start; i < end; i++)
      ((float *)&panels[line / ROWS].values[i - start])[line % ROWS] =
          lines->first[line * lines->line_step + i * lines->element_step];
  for (Panel *panel = panels; panel < panels + (lines->count + ROWS - 1) / ROWS; panel++)
    for (size_t pair = 0; pair < MOST_DEPTH / 2; pair++)
      panel->exponents[pair] =
          exponents_of(panel->values[2 * pair], panel->values[2 * pair + 1], type);
}

INLINE void multiply_lines(TensorCoreModel model, PtxElement type, const TensorCoreLines *rows,
                           const TensorCoreLines *columns, size_t depth,
                           float sums[TENSOR_CORE_TILE][TENSOR_CORE_TILE]) {
  PtxProduct product = {.c = PTX_ELEMENT_F32, .d = PTX_ELEMENT_F32};
  Panel a[TILE_PANELS], b[TILE_PANELS];
  Words blocks[TILE_PANELS][TILE_PANELS][ROWS] = {0};
  for (size_t start = 0; start < depth; start += MOST_DEPTH) {
    size_t count = __builtin_elementwise_min(depth - start, (size_t)MOST_DEPTH);
    pack(a, rows, start, start + count, type);
    pack(b, columns, start, start + count, type);
    count = (count + model.block - 1) / model.block * model.block;
    for (size_t down = 0; down * ROWS < rows->count; down++)
      for (size_t across = 0; across * ROWS < columns->count; across++)
        multiply_reals(blocks[down][across], &a[down], &b[across], count, model, product);
  }
  for (size_t row = 0; row < TENSOR_CORE_TILE; row++)
    for (size_t across = 0; across < TILE_PANELS; across++)
      memcpy(&sums[row][across * ROWS], &blocks[row / ROWS][across][row % ROWS], sizeof(Words));
}

// Defines two copies of a call of an inline function. DISPATCH chooses the one for this processor.
#define DISPATCHED(name, parameters, call)                                                         \
  __attribute__((target("avx2,fma"))) static void name##_with_avx2 parameters { call; }            \
  __attribute__((noinline)) static void name##_with_sse2 parameters { call; }
#define DISPATCH(name)                                                                             \
  (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? name##_with_avx2              \
                                                                   : name##_with_sse2)
DISPATCHED(dense, (TensorCoreModel model, PtxProduct product, const TensorCoreOperands *operands),
           multiply(model, product, operands))
DISPATCHED(doubles, (PtxProduct product, SimtWarpRegisters *registers),
           multiply_doubles(product, registers->wide))
DISPATCHED(lines,
           (TensorCoreModel model, PtxElement type, const TensorCoreLines *rows,
            const TensorCoreLines *columns, size_t depth,
            float sums[TENSOR_CORE_TILE][TENSOR_CORE_TILE]),
           multiply_lines(model, type, rows, columns, depth, sums))

void tensor_core_multiply_lines(TensorCoreModel model, PtxElement type, const TensorCoreLines *rows,
                                const TensorCoreLines *columns, size_t depth,
                                float sums[TENSOR_CORE_TILE][TENSOR_CORE_TILE]) {
  DISPATCH(lines)(model, type, rows, columns, depth, sums);
}

// Sparse products

// The metadata of one row: a position of 2 bits for each unit that is kept, the first in the lowest
// bits. A unit has 16 bits if the elements have at least that many, and otherwise 8.
static uint64_t metadata_of(PtxProduct product, const uint32_t *metadata, size_t row) {
  const uint32_t *words = &metadata[row % ROWS * ROW_REGISTERS];
  size_t lower = row / ROWS;
  uint64_t positions = 0;
  for (size_t block = 0; block < product.depth; block++) {
    size_t number = (size_t)product.selector * product.depth + block;
    positions |= ptx_element_bits(product.a) >= 16
                     ? (uint64_t)(words[number] >> 16 * lower & 0xffff) << 16 * block
                     : (uint64_t)words[2 * number + lower] << 32 * block;
  }
  return positions;
}

// Keeps, of 8 columns of B, the units that meet those of one row of A. Two of each four are kept.
static void select_units(Register *kept, const Register *b, PtxProduct product,
                         uint64_t positions) {
  enum { ROW_BYTES = ROW_REGISTERS * sizeof(uint32_t) };
  size_t unit = ptx_element_bits(product.a) >= 16 ? 2 : 1;
  for (size_t to = 0; to < (size_t)product.depth * ROW_BYTES; to++) {
    size_t number = to / unit;
    size_t from = (number / 2 * 4 + (positions >> 2 * number & 3)) * unit + to % unit;
    for (size_t column = 0; column < ROWS; column++)
      ((char *)kept[to / ROW_BYTES])[column * ROW_BYTES + to % ROW_BYTES] =
          ((const char *)b[from / ROW_BYTES])[column * ROW_BYTES + from % ROW_BYTES];
  }
}

// Each row meets other elements of B, so each is taken from a dense product of its own.
static void multiply_sparse(TensorCoreModel model, PtxProduct product,
                            const TensorCoreOperands *operands) {
  enum { DOWN = 2, MOST_BLOCKS = 2 };
  size_t c_count = ptx_element_bits(product.c) / 16, d_count = ptx_element_bits(product.d) / 16;
  product.down = 1;
  for (size_t row = 0; row < (size_t)DOWN * ROWS; row++) {
    uint64_t positions = metadata_of(product, operands->metadata, row);
    Register a[MOST_BLOCKS], b[MOST_BLOCKS], d[2];
    for (size_t i = 0; i < product.depth; i++)
      memcpy(a[i], operands->a[i * DOWN + row / ROWS], sizeof *a);
    for (size_t column = 0; column < operands->across; column++) {
      size_t block = column * DOWN + row / ROWS, first = row % ROWS * ROW_REGISTERS;
      select_units(b, operands->b + column * 2 * product.depth, product, positions);
      DISPATCH(dense)(model, product,
                      &(TensorCoreOperands){
                          .a = a, .b = b, .c = operands->c + block * c_count, .d = d, .across = 1});
      for (size_t i = 0; i < d_count; i++)
        memcpy(&operands->d[block * d_count + i][first], &d[i][first], sizeof(HalfRow));
    }
  }
}

void tensor_core_multiply_operands(TensorCoreModel model, PtxProduct product,
                                   const TensorCoreOperands *operands) {
  (product.is_sparse ? multiply_sparse : DISPATCH(dense))(model, product, operands);
}

void tensor_core_multiply(TensorCoreModel model, PtxProduct product, SimtWarpRegisters *registers) {
  if (product.a == PTX_ELEMENT_F64) {
    DISPATCH(doubles)(product, registers);
    return;
  }
  size_t blocks = (size_t)product.down * product.across;
  Register d[2 * MOST_PANELS];
  TensorCoreOperands operands = {.a = registers->narrow, .d = d, .across = product.across};
  operands.b = operands.a + (size_t)product.down * product.depth;
  operands.c = operands.b + ((size_t)product.across * product.depth << product.is_sparse);
  operands.metadata = operands.c[blocks * ptx_element_bits(product.c) / 16];
  tensor_core_multiply_operands(model, product, &operands);
  memcpy(registers->narrow, d, blocks * ptx_element_bits(product.d) / 16 * sizeof *d);
}

TensorCoreModel tensor_core_warpgroup_model(PtxProduct product) {
  enum { HOPPER = 90 };
  return product.a == PTX_ELEMENT_E4M3 || product.a == PTX_ELEMENT_E5M2
             ? (TensorCoreModel){.fraction_bits = 13, .block = 32}
             : tensor_core_model(HOPPER, product);
}

TensorCoreModel tensor_core_model(int capability, PtxProduct product) {
  TensorCoreModel model = capability < 75   ? (TensorCoreModel){.fraction_bits = 23, .block = 4}
                          : capability < 90 ? (TensorCoreModel){.fraction_bits = 24, .block = 8}
                                            : (TensorCoreModel){.fraction_bits = 25, .block = 16};
  // WMMA's tf32 product is two instructions of depth 4 on every architecture.
  if (product.a == PTX_ELEMENT_TF32)
    model.block = product.is_wmma || capability < 90 ? 4 : 8;
  if (product.a != PTX_ELEMENT_E4M3 && product.a != PTX_ELEMENT_E5M2)
    return model;
  if (capability < 90)
    return (TensorCoreModel){.fraction_bits = 13, .block = 16};
  return (TensorCoreModel){.fraction_bits = 25, .block = 32, .is_emulated = capability < 120};
}
