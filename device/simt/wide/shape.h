// A shape is what is known at compile time about how a value differs from lane to lane.
//
// A *regular* value needs no vector. Its lanes fall into groups of `span` lanes, and lane l holds H
// + lanes[l], where H is the same for the whole group and is a multiple of 2^known. So one scalar
// for each group determines every lane. A regular value is *flat* if the lanes of each group are
// equal, and *uniform* if it is flat and there is only one group. Any other value is *varying*.
#pragma once
#include "device/simt/simt.h"

// A value of WideShape.known which means that H is 0, so the lanes are constants.
enum { WIDE_ALL_KNOWN = 64 };
// The number of low bits that are zero in the base addresses of shared and local memory.
enum { WIDE_MOST_ALIGNMENT = 7 };

// A gang is the threads that run together as the lanes of vectors. It is a warp, or fewer threads
// if the kernel cannot observe the difference. A gang's vectors are divided into chunks, each with
// as many lanes as one register has 32-bit elements. Both widths are in lanes, and are powers of
// two.
typedef struct {
  guint gang, chunk;
} WideWidths;

typedef struct {
  guint span; // Between the chunk's width and the gang's, or 0 for a varying value.
  guint known;
  gint64 lanes[SIMT_WARP_SIZE];
} WideShape;

static inline WideShape wide_shape_varying(void) { return (WideShape){0}; }
static inline WideShape wide_shape_flat(guint span) { return (WideShape){.span = span}; }
// The shape of a constant or a function argument.
WideShape wide_shape_of_constant(WideWidths widths, LLVMValueRef value);
// The shape of the thread's linear index in its block.
WideShape wide_shape_of_thread(WideWidths widths, gboolean is_only_gang);

// The size of the largest groups within which the value is flat, or 0.
guint wide_shape_flat_span(WideWidths widths, const WideShape *shape);
gboolean wide_shape_is_uniform(WideWidths widths, const WideShape *shape);
// Whether the lanes of each group of this span differ only in the known low bits, so that no group
// can wrap around.
gboolean wide_shape_is_confined(WideWidths widths, const WideShape *shape, guint span);
gboolean wide_shape_equal(const WideShape *first, const WideShape *second);

// The most precise shape that describes both shapes, for a value of this type.
WideShape wide_shape_merge(WideWidths widths, LLVMTypeRef type, const WideShape *first,
                           const WideShape *second);
// Derives the shape of an instruction without side effects from the shapes of its first two
// operands. The result is varying unless a rule of integer arithmetic applies. If it is regular,
// the value in a group's first lane is the instruction applied to the operands' values in that
// lane.
WideShape wide_shape_derive(WideWidths widths, LLVMValueRef instruction, const WideShape *first,
                            const WideShape *second);

// The stride, in bytes, of a getelementptr that has one index.
gint64 wide_index_scale(LLVMValueRef element_pointer);
