// The box of a tensor that one tensor copy moves between global and shared memory. In shared memory
// its rows follow each other, and the map's swizzle then permutes their units of 16 bytes. In
// im2col mode a row is one pixel's channels.
#pragma once
#include "device/ptx/operations.h"
#include "device/ptx/tensor_map.h"

#include <glib.h>

typedef struct {
  PtxTensorMap map; // It is valid.
  gint32 corner[PTX_TENSOR_AXES];
  guint16 offsets[PTX_IMAGE_AXES]; // In im2col mode, these are added to each pixel's coordinates.
} CpuTensorBox;

// The part of one row that lies inside the tensor.
typedef struct {
  guint64 address;
  guint skipped, size; // In bytes. The size is 0 if the whole row is outside.
} CpuTensorRow;

guint cpu_box_row_bytes(const CpuTensorBox *box);
// The distance between rows in shared memory. With a swizzle it is the span, even for shorter rows.
guint cpu_box_pitch(const CpuTensorBox *box);
guint64 cpu_box_rows(const CpuTensorBox *box);
CpuTensorRow cpu_box_row(const CpuTensorBox *box, guint number);

// `shared` is the start of the block's shared memory, and `offset` the box's place in it.
void cpu_box_load(const CpuTensorBox *box, guint64 shared, guint offset);
void cpu_box_store(const CpuTensorBox *box, guint64 shared, guint offset, PtxReduction reduction);

// Where a swizzle puts the byte at this offset of shared memory. Rows have 16 << swizzle bytes.
static inline guint cpu_swizzle(guint offset, guint swizzle) {
  return offset ^ (offset >> 7 & ((1U << swizzle) - 1)) << 4;
}
