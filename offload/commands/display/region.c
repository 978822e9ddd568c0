#include "offload/commands/display/region.h"

#include "base/util/error.h"
#include "host/link/executor.h"
#include "offload/session/call.h"
#include "offload/session/device_symbols.h"
#include <sys/uio.h>
#include <unistd.h>

// Host code refers to a device variable by a shadow, which holds no data. This moves the region to
// the variable's storage on the device.
static void follow_shadow(Session *session, Region *region) {
  int (*find)(guint64 *, guint64) =
      runtime_lookup(session_runtime(session), "cudaGetSymbolAddress", NULL);
  guint64 start = 0;
  if (find && find(&start, region->start) == 0) {
    region->address += start - region->start;
    region->start = start;
  }
}

static void ask_driver(Session *session, Region *region) {
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0, is_managed = 0;
  guint64 start = 0, size = 0;
  void *answers[] = {&type, &is_managed, &start, &size, &region->device};
  if (device_driver(session_device(session))
          ->cuPointerGetAttributes(G_N_ELEMENTS(asked), asked, answers, region->address) ||
      !type)
    return;
  region->kind = is_managed                   ? REGION_MANAGED
                 : type == CU_MEMORYTYPE_HOST ? REGION_PINNED
                                              : REGION_DEVICE;
  if (!region->variable) {
    region->start = start;
    region->size = size;
  }
}

Region region_find(Session *session, const void *pointer) {
  Region region = {.kind = REGION_HOST, .address = (guint64)pointer};
  ExecutorVariable variable = executor_variable_at(session_executor(session), pointer);
  if (variable.name) {
    region.start = (guint64)variable.address;
    region.size = variable.size;
    region.variable = variable.name;
    if (!variable.is_borrowed && device_symbols_contain(session, variable.name))
      follow_shadow(session, &region);
  }
  if (pointer)
    ask_driver(session, &region);
  return region;
}

char *region_describe(Session *session, const Region *region) {
  static const char *const kinds[] = {"host", "device", "managed", "pinned host"};
  if (region->kind == REGION_DEVICE && device_count(session_device(session)) > 1)
    return g_strdup_printf("device %d's memory", region->device);
  return g_strdup_printf("%s memory", kinds[region->kind]);
}

guint64 region_bytes_left(const Region *region) {
  return region->start + region->size - region->address;
}

gboolean region_peek(guint64 address, void *to, gsize size) {
  return process_vm_readv(getpid(), &(struct iovec){.iov_base = to, .iov_len = size}, 1,
                          &(struct iovec){.iov_base = (void *)address, .iov_len = size}, 1,
                          0) == (gssize)size;
}

gboolean region_read(Session *session, const Region *region, guint64 offset, void *to, gsize size,
                     GError **error) {
  guint64 from = region->address + offset;
  if (call_is_interrupted(session))
    return error_set(error, "interrupted");
  if (region->kind == REGION_HOST)
    return region_peek(from, to, size) ||
           error_set(error,
                     "cannot read %zu bytes at %p: the memory is not allocated, or was freed", size,
                     (void *)from);
  const Driver *driver = device_driver(session_device(session));
  return device_check(driver->cuMemcpyAsync((CUdeviceptr)to, from, size, NULL), "copy", error) &&
         device_check(driver->cuStreamSynchronize(NULL), "copy", error);
}
