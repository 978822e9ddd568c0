// Keeps bulk copies (device/ptx/operations.h) from their issue until they are waited for. As with
// cp.async, a copy is validated when it is issued, and reads and writes nothing until its wait. A
// copy to shared memory is kept by the mbarrier of each block that it writes to.
#include "device/cpu/async_observer.h"
#include "device/cpu/cluster.h"
#include "device/cpu/helpers/reductions.h"
#include "device/cpu/helpers/tensor_box.h"
#include "device/cpu/helpers/warp_calls.h"
#include "device/simt/address.h"

enum { BULK_ALIGNMENT = 16, TENSOR_ALIGNMENT = 128 };

struct CpuBulkCopy {
  PtxBulk form;
  guint64 to, from, bytes; // For a tensor copy, the address in global memory is not used.
  guint thread;
  guint32 group;
  gboolean is_skipped; // A tool has reported an invalid address.
  union {
    CpuTensorBox box;
    guint32 value[4];
  };
};

static const char *name_of(const CpuBulkCopy *copy) {
  return copy->form.axes ? "a tensor copy" : "an asynchronous copy";
}

static gboolean is_store(const CpuBulkCopy *copy) { return copy->form.kind == PTX_BULK_STORE; }

static void read_tensor_map(CpuWorker *worker, guint64 address, PtxTensorMap *map) {
  if (cpu_memory_is_scratch(worker->resources.memory, address) &&
      address - worker->parameters.address >= worker->parameters.size)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_ADDRESS,
                    "a tensor copy whose map is in local or shared memory: a map must be in global "
                    "or constant memory, or be a __grid_constant__ parameter");
  if (address % PTX_TENSOR_MAP_ALIGNMENT)
    cpu_worker_fail(worker, CUDA_ERROR_MISALIGNED_ADDRESS,
                    "a tensor copy whose map is not aligned to %d bytes", PTX_TENSOR_MAP_ALIGNMENT);
  memcpy(map, cpu_backing(address), sizeof *map);
  const char *fault = ptx_tensor_map_fault(map);
  if (fault)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION, "a tensor copy with a bad map: %s",
                    fault);
  if (map->interleave)
    cpu_worker_fail(worker, CUDA_ERROR_NOT_SUPPORTED,
                    "the CPU device does not support tensor copies with an interleaved layout");
}

static void validate_image_axis(CpuWorker *worker, const CpuTensorBox *box, guint axis) {
  gint64 first = box->map.lower[axis - 1];
  gint64 last = ptx_tensor_size(&box->map, axis) + box->map.upper[axis - 1] - 1;
  if (box->corner[axis] < first || box->corner[axis] > last)
    cpu_worker_fail(
        worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
        "an im2col copy whose coordinate %u is %d, outside its map's corners, %" G_GINT64_FORMAT
        " and %" G_GINT64_FORMAT,
        axis, box->corner[axis], first, last);
  guint bits = ptx_image_axis_bits(box->map.last_axis + 1);
  if (box->offsets[axis - 1] >> bits)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "an im2col copy with the offset %u, which must be below %u",
                    box->offsets[axis - 1], 1U << bits);
}

static void validate_box(CpuWorker *worker, const CpuBulkCopy *copy) {
  const CpuTensorBox *box = &copy->box;
  if (box->map.last_axis + 1 != copy->form.axes)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "a tensor copy of rank %d, whose map has rank %d", copy->form.axes,
                    box->map.last_axis + 1);
  if (box->corner[0] * (gint64)ptx_tensor_type_bytes(box->map.type) % BULK_ALIGNMENT)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "a tensor copy whose first coordinate, %d, is not a multiple of %d bytes",
                    box->corner[0], BULK_ALIGNMENT);
  for (guint axis = 0; is_store(copy) && axis < copy->form.axes; axis++)
    if (box->corner[axis] < 0)
      cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                      "a tensor store at the negative coordinate %d", box->corner[axis]);
  if (box->map.is_im2col != copy->form.is_im2col)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "a tensor copy in %s mode, whose map is for the other mode",
                    copy->form.is_im2col ? "im2col" : "tiled");
  for (guint axis = 1; box->map.is_im2col && axis < box->map.last_axis; axis++)
    validate_image_axis(worker, box, axis);
  guint64 offset =
      ((is_store(copy) ? copy->from : copy->to) - worker->shared_start) % CPU_CLUSTER_STRIDE;
  if (offset % TENSOR_ALIGNMENT)
    cpu_worker_fail(worker, CUDA_ERROR_MISALIGNED_ADDRESS,
                    "a tensor copy at offset %u of shared memory, which must be a multiple of %d",
                    (guint)offset, TENSOR_ALIGNMENT);
}

static void validate_range(CpuWorker *worker, const CpuBulkCopy *copy) {
  guint alignment = copy->form.kind == PTX_BULK_VALUE ? copy->bytes : BULK_ALIGNMENT;
  if (copy->bytes % alignment)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "a bulk copy of %u bytes, which is not a multiple of %u", (guint)copy->bytes,
                    alignment);
  if ((copy->to | (copy->bytes ? copy->from : 0)) % alignment)
    cpu_worker_fail(worker, CUDA_ERROR_MISALIGNED_ADDRESS,
                    "an asynchronous copy from %p to %p, which must both be aligned to %u bytes",
                    (void *)copy->from, (void *)copy->to, alignment);
}

static CpuBulkCopy read_operands(const CpuWarpCall *call, guint lane) {
  const SimtWarpRegisters *registers = call->registers;
  CpuBulkCopy copy = {.form.bits = call->argument,
                      .to = registers->wide[PTX_BULK_TO][lane],
                      .thread = cpu_thread_of(call, lane)};
  copy.group = call->state->groups[PTX_BULK_GROUP][copy.thread];
  if (copy.form.kind != PTX_BULK_VALUE)
    copy.from = registers->wide[PTX_BULK_FROM][lane];
  if (copy.form.axes) {
    read_tensor_map(call->worker, is_store(&copy) ? copy.to : copy.from, &copy.box.map);
    for (guint axis = 0; axis < copy.form.axes; axis++)
      copy.box.corner[axis] = (gint32)registers->narrow[PTX_BULK_WORDS + axis][lane];
    for (guint i = 0; copy.form.is_im2col && !is_store(&copy) && i + 2 < copy.form.axes; i++)
      copy.box.offsets[i] = registers->narrow[PTX_BULK_WORDS + copy.form.axes + i][lane];
    copy.bytes = cpu_box_rows(&copy.box) * cpu_box_row_bytes(&copy.box);
    copy.form.type = copy.box.map.type;
  } else {
    copy.bytes = registers->narrow[PTX_BULK_BYTES][lane];
    for (guint i = 0; copy.form.kind == PTX_BULK_VALUE && i < copy.bytes / sizeof(guint32); i++)
      copy.value[i] = registers->narrow[PTX_BULK_WORDS + i][lane];
  }
  (copy.form.axes ? validate_box : validate_range)(call->worker, &copy);
  if (copy.form.reduction && !cpu_can_reduce(copy.form.reduction, copy.form.type))
    cpu_worker_fail(call->worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "%s with a reduction that its type of element does not have", name_of(&copy));
  return copy;
}

static void observe(CpuWorker *worker, CpuBulkCopy *copy, CpuAsyncAccess access) {
  access.thread = copy->thread;
  access.group = copy->group;
  access.is_grouped = is_store(copy);
  access.reduces = copy->form.reduction != PTX_REDUCE_NONE;
  if (worker->async_observer && access.size && !worker->async_observer->issue(worker, &access))
    copy->is_skipped = TRUE;
}

// Faults as a GPU would, whether or not the copy is ever waited for. Reading the range's ends also
// starts to bring it into the cache.
static void use_global_range(CpuWorker *worker, CpuBulkCopy *copy, guint64 address, guint64 size) {
  CpuAsyncKind kind = is_store(copy) ? CPU_ASYNC_WRITES_GLOBAL : CPU_ASYNC_READS_GLOBAL;
  observe(worker, copy, (CpuAsyncAccess){.kind = kind, .address = address, .size = size});
  if (!size || copy->is_skipped)
    return;
  (void)__atomic_load_n((const volatile char *)cpu_backing(address), __ATOMIC_RELAXED);
  (void)__atomic_load_n((const volatile char *)cpu_backing(address + size - 1), __ATOMIC_RELAXED);
}

static void use_global(CpuWorker *worker, CpuBulkCopy *copy) {
  if (!copy->form.axes)
    use_global_range(worker, copy, is_store(copy) ? copy->to : copy->from, copy->bytes);
  for (guint i = 0, rows = copy->form.axes ? cpu_box_rows(&copy->box) : 0; i < rows; i++) {
    CpuTensorRow row = cpu_box_row(&copy->box, i);
    use_global_range(worker, copy, row.address, row.size);
  }
}

static gboolean has_gaps(const CpuBulkCopy *copy) {
  return copy->form.axes && cpu_box_pitch(&copy->box) > cpu_box_row_bytes(&copy->box);
}

// A copy's bytes in shared memory are one piece, unless its rows have gaps between them.
static guint64 piece_size(const CpuBulkCopy *copy) {
  return has_gaps(copy) ? BULK_ALIGNMENT : copy->bytes;
}

// The address of the piece that comes after `done` bytes of a copy to or from `start`.
static guint64 locate_piece(const CpuBulkCopy *copy, const CpuWorker *owner, guint64 start,
                            guint done) {
  if (!has_gaps(copy))
    return start;
  guint row = cpu_box_row_bytes(&copy->box);
  guint offset = done / row * cpu_box_pitch(&copy->box) + done % row;
  offset += start - owner->shared_start;
  return owner->shared_start + cpu_swizzle(offset, copy->box.map.swizzle);
}

// `barrier` is 0 for the copy's source.
static void use_shared(CpuWorker *worker, CpuBulkCopy *copy, CpuWorker *owner, guint64 barrier) {
  CpuAsyncAccess access = {.kind = barrier ? CPU_ASYNC_WRITES_SHARED : CPU_ASYNC_COPY_READS_SHARED,
                           .owner = owner,
                           .size = piece_size(copy),
                           .barrier = barrier};
  for (guint done = 0; done < copy->bytes; done += access.size) {
    access.address = locate_piece(copy, owner, barrier ? copy->to : copy->from, done);
    cpu_require_shared(worker, owner, access.address, access.size, name_of(copy));
    observe(worker, copy, access);
  }
}

// Gives a copy to the barrier of the block that it writes to.
static void deliver(CpuWorker *worker, CpuBulkCopy copy, guint64 barrier) {
  CpuWorker *owner = cpu_cluster_owner(worker, copy.to);
  if (cpu_cluster_owner(worker, barrier) != owner)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_ADDRESS,
                    "%s whose mbarrier is not in the block that it writes to", name_of(&copy));
  cpu_require_shared(worker, owner, barrier, sizeof(guint64), "an mbarrier");
  use_shared(worker, &copy, owner, barrier);
  cpu_mbarrier_track(owner, barrier,
                     &(CpuTracked){.change = -(copy.bytes << PTX_BYTES_SHIFT),
                                   .bulk = g_memdup2(&copy, sizeof copy)});
}

static void multicast(CpuWorker *worker, CpuBulkCopy copy, guint64 barrier, guint32 targets) {
  guint blocks = worker->cluster ? worker->cluster->count : 1;
  if (targets >> blocks)
    cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                    "a multicast to the blocks 0x%04x, in a cluster of %u", targets, blocks);
  guint64 to = copy.to;
  SIMT_EACH_BIT (rank, targets) {
    copy.to = cpu_cluster_map(worker, to, rank);
    deliver(worker, copy, cpu_cluster_map(worker, barrier, rank));
  }
}

void cpu_issue_bulk_copies(const CpuWarpCall *call) {
  CpuWorker *worker = call->worker;
  SIMT_EACH_BIT (lane, call->lanes) {
    CpuBulkCopy copy = read_operands(call, lane);
    if (copy.bytes > CPU_SHARED_SPAN)
      cpu_worker_fail(worker, CUDA_ERROR_ILLEGAL_ADDRESS, "%s that is larger than shared memory",
                      name_of(&copy));
    if (is_store(&copy) || copy.form.kind == PTX_BULK_FROM_SHARED)
      use_shared(worker, &copy, worker, 0);
    if (is_store(&copy) || copy.form.kind == PTX_BULK_LOAD)
      use_global(worker, &copy);
    if (is_store(&copy))
      g_ptr_array_add(call->state->stores, g_memdup2(&copy, sizeof copy));
    else if (copy.form.is_multicast)
      multicast(worker, copy, call->registers->wide[PTX_BULK_BARRIER][lane],
                call->registers->narrow[PTX_BULK_TARGETS][lane]);
    else
      deliver(worker, copy, call->registers->wide[PTX_BULK_BARRIER][lane]);
  }
}

static void move_bytes(const CpuBulkCopy *copy, guint64 shared) {
  const void *from = copy->form.kind == PTX_BULK_VALUE ? copy->value : cpu_backing(copy->from);
  if (copy->form.axes && is_store(copy))
    cpu_box_store(&copy->box, shared, copy->from - shared, copy->form.reduction);
  else if (copy->form.axes)
    cpu_box_load(&copy->box, shared, copy->to - shared);
  else if (copy->form.reduction)
    cpu_reduce(copy->form.reduction, copy->form.type, cpu_backing(copy->to), from, copy->bytes);
  else
    memmove(cpu_backing(copy->to), from, copy->bytes);
}

void cpu_bulk_copy_complete(CpuWorker *owner, const CpuBulkCopy *copy) {
  if (!copy->is_skipped)
    move_bytes(copy, owner->shared_start);
  if (!owner->async_observer || is_store(copy))
    return;
  for (guint done = 0; done < copy->bytes; done += piece_size(copy))
    owner->async_observer->land(owner, locate_piece(copy, owner, copy->to, done), piece_size(copy));
}

void cpu_bulk_copies_wait(const CpuWarpCall *call) {
  GPtrArray *stores = call->state->stores;
  for (guint i = 0; i < stores->len;) {
    const CpuBulkCopy *copy = stores->pdata[i];
    guint lane = copy->thread % SIMT_WARP_SIZE;
    if (copy->thread / SIMT_WARP_SIZE == call->warp && call->lanes >> lane & 1 &&
        call->state->groups[PTX_BULK_GROUP][copy->thread] - copy->group >
            call->registers->narrow[0][lane]) {
      cpu_bulk_copy_complete(call->worker, copy);
      g_ptr_array_remove_index(stores, i);
    } else {
      i++;
    }
  }
}
