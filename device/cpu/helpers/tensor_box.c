// Moves a box one row at a time. A row goes through a buffer unless it is loaded whole and
// unchanged.
#include "device/cpu/helpers/tensor_box.h"

#include "device/cpu/helpers/reductions.h"
#include "device/simt/address.h"

enum { UNIT_BYTES = 16, LONGEST_ROW = PTX_TENSOR_LONGEST_BOX * sizeof(guint64) };
// Repeated, these bits are a NaN of every floating-point type.
enum { FILLING_NAN = 0x7ff7 };

guint cpu_box_row_bytes(const CpuTensorBox *box) {
  return box->map.box[0] * ptx_tensor_type_bytes(box->map.type);
}

guint cpu_box_pitch(const CpuTensorBox *box) {
  return box->map.swizzle ? UNIT_BYTES << box->map.swizzle : cpu_box_row_bytes(box);
}

static guint extent(const PtxTensorMap *map, guint axis) {
  return (map->box[axis] + map->steps[axis] - 1) / map->steps[axis];
}

guint64 cpu_box_rows(const CpuTensorBox *box) {
  if (box->map.is_im2col)
    return box->map.box[1];
  guint64 rows = 1;
  for (guint axis = 1; axis <= box->map.last_axis; axis++)
    rows *= extent(&box->map, axis);
  return rows;
}

// The next two give a row's index along an axis. They take the number of steps that the copy has
// made along that axis, and leave the number for the next one.
static gint64 index_in_tile(const CpuTensorBox *box, guint axis, guint *steps) {
  guint count = extent(&box->map, axis), step = *steps % count;
  *steps /= count;
  return box->corner[axis] + (gint64)step * box->map.steps[axis];
}

// A step past the upper corner goes to the lower one, and is also a step along the next axis.
static gint64 index_in_column(const CpuTensorBox *box, guint axis, guint *steps) {
  const PtxTensorMap *map = &box->map;
  gint64 first = box->corner[axis], stride = map->steps[axis], step = *steps;
  if (axis == map->last_axis || axis > PTX_IMAGE_AXES)
    return first + step * stride;
  gint64 end = ptx_tensor_size(map, axis) + map->upper[axis - 1];
  gint64 remaining = (end - first + stride - 1) / stride;
  *steps = 0;
  if (step >= remaining) {
    first = map->lower[axis - 1];
    gint64 count = (end - first + stride - 1) / stride;
    *steps = 1 + (step - remaining) / count;
    step = (step - remaining) % count;
  }
  return first + step * stride + box->offsets[axis - 1];
}

CpuTensorRow cpu_box_row(const CpuTensorBox *box, guint number) {
  const PtxTensorMap *map = &box->map;
  guint64 address = map->address;
  for (guint axis = 1; axis <= map->last_axis; axis++) {
    gint64 index = (map->is_im2col ? index_in_column : index_in_tile)(box, axis, &number);
    if (index < 0 || index >= ptx_tensor_size(map, axis))
      return (CpuTensorRow){0};
    address += index * map->strides[axis - 1];
  }
  gint64 start = box->corner[0], first = MAX(start, 0);
  gint64 end = MIN(start + map->box[0], ptx_tensor_size(map, 0));
  guint bytes = ptx_tensor_type_bytes(map->type);
  return first < end ? (CpuTensorRow){.address = address + first * bytes,
                                      .skipped = (first - start) * bytes,
                                      .size = (end - first) * bytes}
                     : (CpuTensorRow){0};
}

static gboolean is_tf32(const PtxTensorMap *map) { return map->type >= PTX_TENSOR_TFLOAT32; }

// Rounds to the nearest, with ties to even. Infinities and NaNs stay as they are.
static void round_to_tf32(guint32 *words, guint count, gboolean flushes) {
  enum { DROPPED = 13, EXPONENT = 0x7f800000 };
  for (guint i = 0; i < count; i++) {
    guint32 word = flushes && !(words[i] & EXPONENT) ? words[i] & 1U << 31 : words[i];
    if ((word & EXPONENT) != EXPONENT)
      words[i] = (word + (1 << (DROPPED - 1)) - 1 + (word >> DROPPED & 1)) & ~0U << DROPPED;
  }
}

static const char *read_row(const CpuTensorBox *box, guint number, guint32 *buffer) {
  CpuTensorRow row = cpu_box_row(box, number);
  guint bytes = cpu_box_row_bytes(box);
  if (row.size == bytes && !is_tf32(&box->map))
    return cpu_backing(row.address);
  for (guint i = 0; i < bytes / sizeof *buffer; i++)
    buffer[i] = box->map.fills_with_nan ? FILLING_NAN << 16 | FILLING_NAN : 0;
  if (row.size)
    memcpy((char *)buffer + row.skipped, cpu_backing(row.address), row.size);
  if (is_tf32(&box->map))
    round_to_tf32(buffer, bytes / sizeof *buffer, box->map.type == PTX_TENSOR_TFLOAT32_FTZ);
  return (const char *)buffer;
}

void cpu_box_load(const CpuTensorBox *box, guint64 shared, guint offset) {
  guint32 buffer[LONGEST_ROW / sizeof(guint32)];
  guint bytes = cpu_box_row_bytes(box), pitch = cpu_box_pitch(box), rows = cpu_box_rows(box);
  for (guint number = 0; number < rows; number++, offset += pitch) {
    const char *row = read_row(box, number, buffer);
    for (guint done = 0; done < bytes; done += UNIT_BYTES)
      memcpy(cpu_backing(shared + cpu_swizzle(offset + done, box->map.swizzle)), row + done,
             UNIT_BYTES);
  }
}

void cpu_box_store(const CpuTensorBox *box, guint64 shared, guint offset, PtxReduction reduction) {
  char buffer[LONGEST_ROW];
  guint bytes = cpu_box_row_bytes(box), pitch = cpu_box_pitch(box), rows = cpu_box_rows(box);
  for (guint number = 0; number < rows; number++, offset += pitch) {
    for (guint done = 0; done < bytes; done += UNIT_BYTES)
      memcpy(buffer + done, cpu_backing(shared + cpu_swizzle(offset + done, box->map.swizzle)),
             UNIT_BYTES);
    CpuTensorRow row = cpu_box_row(box, number);
    if (reduction)
      cpu_reduce(reduction, box->map.type, cpu_backing(row.address), buffer + row.skipped,
                 row.size);
    else if (row.size)
      memcpy(cpu_backing(row.address), buffer + row.skipped, row.size);
  }
}
