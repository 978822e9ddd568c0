// The entries that copy and fill memory. Each is treated as a 3-D box of rows, and a large one is
// divided into pieces for the pool's threads.
//
// Pageable memory has to be read or written before the call returns. So the calling thread waits
// for the stream and copies it, except that a small source is saved in a staging buffer. A graph's
// copies are exempt from that rule.
#include "device/driver/cpu/entries/copies.h"

#include "device/cpu/loans.h"
#include "device/cpu/pages.h"
#include "device/driver/cpu/entries/allocations.h"
#include "device/driver/cpu/entries/arrays.h"
#include "device/driver/cpu/entries/streams.h"

enum { PIECE_BYTES = 2 << 20, SMALL_BYTES = 256 << 10 };

typedef struct {
  char *start;
  gsize pitch, slice; // In bytes, from one row to the next and one plane to the next.
  gboolean is_pageable;
  guint64 address; // The device address, for the checker. 0 for pageable memory.
} Side;

typedef struct {
  CpuWork work;
  gsize width, height, depth;
  Side to, from; // A fill has no source.
  Checker *checker;
  guint32 pattern; // A fill's value, repeated to four bytes.
  char staged[];
} Transfer;

static gsize total_bytes(const Transfer *transfer) {
  return transfer->width * transfer->height * transfer->depth;
}

static gsize locate(const Transfer *transfer, const Side *side, gsize offset) {
  gsize row = offset / transfer->width;
  return row / transfer->height * side->slice + row % transfer->height * side->pitch +
         offset % transfer->width;
}

static void fill(char *to, guint32 pattern, gsize size) {
  if (pattern == (pattern & 0xff) * 0x01010101U) {
    memset(to, (guint8)pattern, size);
    return;
  }
  for (gsize i = 0; i + sizeof pattern <= size; i += sizeof pattern)
    memcpy(to + i, &pattern, sizeof pattern);
  memcpy(to + size - size % sizeof pattern, &pattern, size % sizeof pattern);
}

// Copies or fills a range of the box. The offsets count its bytes row by row, without the padding.
static void move_bytes(const Transfer *transfer, gsize offset, gsize end) {
  for (gsize size = 0; offset < end; offset += size) {
    size = MIN(end - offset, transfer->width - offset % transfer->width);
    gsize to = locate(transfer, &transfer->to, offset),
          from = locate(transfer, &transfer->from, offset);
    if (transfer->from.start)
      memmove(transfer->to.start + to, transfer->from.start + from, size);
    else
      fill(transfer->to.start + to, transfer->pattern, size);
    if (transfer->checker && !transfer->to.is_pageable)
      checker_copy(transfer->checker, transfer->to.address + to,
                   transfer->from.address ? transfer->from.address + from : 0, size);
  }
}

static void run_pieces(CpuWork *work, G_GNUC_UNUSED CpuWorker *worker, guint64 first,
                       guint64 count) {
  const Transfer *transfer = (Transfer *)work;
  move_bytes(transfer, first * PIECE_BYTES,
             MIN((first + count) * PIECE_BYTES, total_bytes(transfer)));
}

static void submit(CpuDevice *device, CpuStream *stream, Transfer *transfer, gboolean stages) {
  gsize size = total_bytes(transfer), staged = stages ? size : 0;
  g_autoptr(CpuWork) work = cpu_work_new(sizeof *transfer + staged);
  Transfer *queued = (Transfer *)work;
  *queued = *transfer;
  if (staged) {
    queued->from = transfer->to = (Side){.start = queued->staged,
                                         .pitch = transfer->width,
                                         .slice = transfer->width * transfer->height};
    move_bytes(transfer, 0, size);
  }
  work->run = run_pieces;
  work->count = cpu_round_up(size, PIECE_BYTES) / PIECE_BYTES;
  cpu_queue_submit(device->queue, stream, work, NULL);
}

static CheckBox box_of(const Transfer *transfer, const Side *side) {
  return (CheckBox){.address = side->address,
                    .width = transfer->width,
                    .height = transfer->height,
                    .depth = transfer->depth,
                    .pitch = side->pitch,
                    .slice = side->slice};
}

static void tell_checker(CpuDevice *device, const CpuStream *stream, Transfer *transfer) {
  if (!(transfer->checker = device->checker))
    return;
  CheckBox to = box_of(transfer, &transfer->to), from = box_of(transfer, &transfer->from);
  transfer->work.activity = checker_new_activity(
      device, stream, transfer->from.start ? CHECK_BY_COPY : CHECK_BY_FILL, &to, &from);
}

static CUresult perform(CpuDevice *device, CpuStream *stream, Transfer *transfer) {
  gboolean is_small = total_bytes(transfer) <= SMALL_BYTES;
  gboolean must_wait = transfer->to.is_pageable || (transfer->from.is_pageable && !is_small);
  if (must_wait)
    CPU_TRY(cpu_synchronize(device, stream));
  tell_checker(device, stream, transfer);
  if (must_wait || (is_small && cpu_queue_is_clear(device->queue, stream))) {
    move_bytes(transfer, 0, total_bytes(transfer));
    cpu_stream_record(device, stream, transfer->work.activity);
    // A GPU need not wait for the stream before it stages a pageable source.
    if (transfer->to.is_pageable)
      cpu_queue_note_idle(device->queue, stream);
  } else {
    submit(device, stream, transfer, transfer->from.is_pageable);
  }
  return cpu_failure_code(device);
}

static gboolean is_empty(const Transfer *transfer) {
  return !transfer->width || !transfer->height || !transfer->depth;
}

// Checks that the box lies in one allocation or in host memory, and finds where it starts.
static CUresult resolve(CpuDevice *device, const Transfer *transfer, CUdeviceptr address,
                        Side *side) {
  __uint128_t rows = (__uint128_t)(transfer->height - 1) * side->pitch + transfer->width;
  __uint128_t planes = (__uint128_t)(transfer->depth - 1) * side->slice;
  CPU_REQUIRE(rows < CPU_WINDOW_BYTES && planes < CPU_WINDOW_BYTES &&
                  (transfer->height == 1 || side->pitch >= transfer->width) &&
                  (transfer->depth == 1 || side->slice >= rows),
              CUDA_ERROR_INVALID_VALUE);
  side->start = cpu_resolve_range(device, address, rows + planes);
  side->address = side->start ? address : 0;
  if (side->start)
    return CUDA_SUCCESS;
  CPU_REQUIRE(!cpu_memory_owns(device->memory, address) &&
                  !cpu_loans_overlap(address, rows + planes) &&
                  cpu_pages_are_mapped(address, rows + planes),
              CUDA_ERROR_INVALID_VALUE);
  side->start = (char *)address;
  side->is_pageable = TRUE;
  return CUDA_SUCCESS;
}

CUresult cpu_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CPU_ENTER();
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  Transfer transfer = {.width = bytes, .height = 1, .depth = 1};
  if (is_empty(&transfer))
    return CUDA_SUCCESS;
  CPU_TRY(resolve(device, &transfer, to, &transfer.to));
  CPU_TRY(resolve(device, &transfer, from, &transfer.from));
  return perform(device, stream, &transfer);
}

// The source or the destination fields of a CUDA_MEMCPY3D.
typedef struct {
  gsize x, y, z, pitch, height;
  CUmemorytype type;
  const void *host;
  CUdeviceptr device;
  CUarray array;
} Endpoint;
#define ENDPOINT(copy, side)                                                                       \
  (Endpoint) {                                                                                     \
    .x = copy->side##XInBytes, .y = copy->side##Y, .z = copy->side##Z, .pitch = copy->side##Pitch, \
    .height = copy->side##Height, .type = copy->side##MemoryType, .host = copy->side##Host,        \
    .device = copy->side##Device, .array = copy->side##Array                                       \
  }

static gboolean fits(gsize start, gsize size, gsize limit) {
  return start <= limit && size <= limit - start;
}

static CUresult resolve_endpoint(CpuDevice *device, const Transfer *transfer, Endpoint end,
                                 Side *side) {
  CPU_REQUIRE(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED,
              CUDA_ERROR_INVALID_VALUE);
  CUdeviceptr address = end.type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)end.host : end.device;
  if (end.type == CU_MEMORYTYPE_ARRAY) {
    CPU_REQUIRE(cpu_is_array(device, end.array), CUDA_ERROR_INVALID_HANDLE);
    CPU_REQUIRE(fits(end.x, transfer->width, end.array->row_bytes) &&
                    fits(end.y, transfer->height, end.array->height) &&
                    fits(end.z, transfer->depth, end.array->depth),
                CUDA_ERROR_INVALID_VALUE);
    CPU_REQUIRE(end.x % (end.array->row_bytes / end.array->descriptor.Width) == 0,
                CUDA_ERROR_INVALID_VALUE);
    address = end.array->address;
    end.pitch = end.array->row_bytes;
    end.height = end.array->height;
  }
  CPU_REQUIRE((transfer->height == 1 ||
               (end.pitch <= G_MAXINT && fits(end.x, transfer->width, end.pitch))) &&
                  (transfer->depth == 1 || fits(end.y, transfer->height, end.height)),
              CUDA_ERROR_INVALID_VALUE);
  *side = (Side){.pitch = end.pitch, .slice = end.pitch * end.height};
  return resolve(device, transfer, address + end.z * side->slice + end.y * end.pitch + end.x, side);
}

static CUresult plan_copy(CpuDevice *device, const CUDA_MEMCPY3D *copy, Transfer *transfer) {
  CPU_REQUIRE(copy && !copy->srcLOD && !copy->dstLOD, CUDA_ERROR_INVALID_VALUE);
  *transfer = (Transfer){.width = copy->WidthInBytes, .height = copy->Height, .depth = copy->Depth};
  if (is_empty(transfer))
    return CUDA_SUCCESS;
  CPU_TRY(resolve_endpoint(device, transfer, ENDPOINT(copy, dst), &transfer->to));
  return resolve_endpoint(device, transfer, ENDPOINT(copy, src), &transfer->from);
}

CUDA_MEMCPY3D cpu_linear_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .srcDevice = from,
                         .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .dstDevice = to,
                         .WidthInBytes = bytes,
                         .Height = 1,
                         .Depth = 1};
}

CUresult cpu_check_copy(const CUDA_MEMCPY3D *copy) {
  CPU_ENTER();
  return plan_copy(device, copy, &(Transfer){0});
}

CUresult cpu_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
  CPU_ENTER();
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  Transfer transfer = {0};
  CPU_TRY(plan_copy(device, copy, &transfer));
  return is_empty(&transfer) ? CUDA_SUCCESS : perform(device, stream, &transfer);
}

CUresult cpu_copy_in_stream_order(const CUDA_MEMCPY3D *copy, CUstream stream) {
  CPU_ENTER();
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  Transfer transfer = {0};
  CPU_TRY(plan_copy(device, copy, &transfer));
  if (is_empty(&transfer))
    return CUDA_SUCCESS;
  if (!transfer.to.is_pageable && !transfer.from.is_pageable)
    return perform(device, stream, &transfer);
  tell_checker(device, stream, &transfer);
  submit(device, stream, &transfer, FALSE);
  return CUDA_SUCCESS;
}

static CUresult plan_fill(CpuDevice *device, CUdeviceptr to, size_t pitch, gsize element,
                          size_t width, size_t height, Transfer *transfer) {
  *transfer = (Transfer){.height = height, .depth = 1, .to.pitch = pitch};
  CPU_REQUIRE(g_size_checked_mul(&transfer->width, width, element) && to % element == 0 &&
                  (height == 1 || pitch % element == 0),
              CUDA_ERROR_INVALID_VALUE);
  if (is_empty(transfer))
    return CUDA_SUCCESS;
  CPU_TRY(resolve(device, transfer, to, &transfer->to));
  return transfer->to.is_pageable ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cpu_check_fill(const CUDA_MEMSET_NODE_PARAMS *node) {
  CPU_ENTER();
  unsigned size = node ? node->elementSize : 0;
  CPU_REQUIRE(size == 1 || size == 2 || size == 4, CUDA_ERROR_INVALID_VALUE);
  return plan_fill(device, node->dst, node->pitch, size, node->width, node->height, &(Transfer){0});
}

static CUresult fill_rows(CUdeviceptr to, size_t pitch, guint32 pattern, gsize element,
                          size_t width, size_t height, CUstream stream) {
  CPU_ENTER();
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  Transfer transfer = {0};
  CPU_TRY(plan_fill(device, to, pitch, element, width, height, &transfer));
  transfer.pattern = pattern;
  return is_empty(&transfer) ? CUDA_SUCCESS : perform(device, stream, &transfer);
}

CUresult cpu_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return cpu_cuMemsetD2D8Async(to, count, value, count, 1, stream);
}

CUresult cpu_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                               size_t height, CUstream stream) {
  return fill_rows(to, pitch, value * 0x01010101U, sizeof value, width, height, stream);
}

CUresult cpu_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                                size_t height, CUstream stream) {
  return fill_rows(to, pitch, value * 0x00010001U, sizeof value, width, height, stream);
}

CUresult cpu_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                                size_t height, CUstream stream) {
  return fill_rows(to, pitch, value, sizeof value, width, height, stream);
}
