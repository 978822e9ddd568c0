// What is known, when compiling, about how a value differs from lane to lane.
//
// A *regular* value needs no vector. Its lanes fall into groups of `span`, and lane l holds
// H + lanes[l], where H is one number for the whole group and a multiple of 2^known. So one scalar
// a group gives every lane. It is *flat* where the lanes of a group are equal, and *uniform* where
// it is flat and there is one group. Any other value is *varying*.
#pragma once
#include "device/simt/simt.h"

// As WideShape.known: H is 0, so the lanes are constants.
enum { WIDE_ALL_KNOWN = 64 };
// The low bits that are zero in the addresses of shared and local memory.
enum { WIDE_MOST_ALIGNMENT = 7 };

// A gang is the threads that run together: a warp, or fewer where nothing can tell. Its vectors are
// cut into chunks that fill one register with 32-bit elements. Both are powers of two.
typedef struct {
  guint gang, chunk;
} WideWidths;

typedef struct {
  guint span; // From the chunk's width to the gang's, or 0 for a varying value.
  guint known;
  gint64 lanes[SIMT_WARP_SIZE];
} WideShape;

static inline WideShape wide_shape_varying(void) { return (WideShape){0}; }
static inline WideShape wide_shape_flat(guint span) { return (WideShape){.span = span}; }
// Of a constant or an argument.
WideShape wide_shape_of_constant(WideWidths widths, LLVMValueRef value);
// Of the thread's number in its block.
WideShape wide_shape_of_thread(WideWidths widths, gboolean is_only_gang);

// The widest groups within which the value is flat, or 0.
guint wide_shape_flat_span(WideWidths widths, const WideShape *shape);
gboolean wide_shape_is_uniform(WideWidths widths, const WideShape *shape);
// Whether no carry lies between the lanes of any group of this span, so that none wraps around.
gboolean wide_shape_is_confined(WideWidths widths, const WideShape *shape, guint span);
gboolean wide_shape_equal(const WideShape *first, const WideShape *second);

// The most that holds of a value of this type that has either shape.
WideShape wide_shape_meet(WideWidths widths, LLVMTypeRef type, const WideShape *first,
                          const WideShape *second);
// The result's shape, for an instruction without side effects, from its first two operands' shapes.
// It is varying unless a rule of integer arithmetic says more. Where it is regular, a group's first
// lane is the instruction applied to the operands' values in that lane.
WideShape wide_shape_derive(WideWidths widths, LLVMValueRef instruction, const WideShape *first,
                            const WideShape *second);

// The bytes that a one-index getelementptr moves for each step of its index.
gint64 wide_index_scale(LLVMValueRef element_pointer);
