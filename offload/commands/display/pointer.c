// What a printed pointer, vector or device variable holds on the device, and where that is.
#include "offload/commands/display/display.h"

#include "host/guard/guard.h"
#include "offload/commands/display/region.h"
#include "offload/commands/display/text.h"
#include "offload/session/await.h"

// The device may have failed, which the end of the cell reports. Then there is nothing to show.
static void *copy_of(TandemInterpreter *self, const Region *region, gsize size) {
  void *copy = g_aligned_alloc(MAX(size, 1), 1, REGION_ALIGNMENT);
  values_hold(self->values, copy);
  return size == 0 || (await_devices(self, NULL) && region_read(self, region, 0, copy, size, NULL))
             ? copy
             : NULL;
}

static const void *show_current(TandemInterpreter *self, const void *address, gsize size) {
  if (self->thread != g_thread_self())
    return address;
  Region region = region_find(self, address);
  if (region.kind == REGION_MANAGED || region.kind == REGION_PINNED)
    await_devices(self, NULL);
  if (region.address == (guint64)address || size > region_room(&region))
    return address;
  const void *copy = copy_of(self, &region, size);
  if (!copy && !call_is_interrupted(self))
    guard_fail("cannot read a device variable while the device has failed or is capturing");
  return copy ? copy : address;
}

static const void *show_fetch(TandemInterpreter *self, const void *address, gsize size,
                              gsize *count) {
  Region region = region_find(self, address);
  if (region.kind == REGION_HOST)
    return NULL;
  *count = MIN(*count, region_room(&region) / size);
  return copy_of(self, &region, *count * size);
}

static void show_place(TandemInterpreter *self, const void *address, gsize size, long count) {
  Region region = region_find(self, address);
  if (region.kind == REGION_HOST) {
    if (device_owns_address(self->device, address))
      values_append(self->values, " (in no allocation: freed, or out of bounds)");
    return;
  }
  g_autoptr(GString) text = g_string_new(" (");
  gsize elements = count >= 0 ? (gsize)count : size ? region_room(&region) / size : 0;
  if (size)
    g_string_append_printf(text, "%zu element%s, ", elements, elements == 1 ? "" : "s");
  if (region.address != region.start)
    g_string_append_printf(text, "from byte %zu ", region.address - region.start);
  g_autofree char *bytes = text_bytes(region.size);
  g_autofree char *place = region_describe(self, &region);
  g_string_append_printf(text, "in %s of %s)", bytes, place);
  values_append(self->values, text->str);
}

void pointer_bind(TandemInterpreter *self) {
  executor_bind(self->executor, "__tandem_show_current", show_current, self);
  executor_bind(self->executor, "__tandem_show_fetch", show_fetch, self);
  executor_bind(self->executor, "__tandem_show_place", show_place, self);
}
