#include "offload/commands/display/pointer.h"

#include "host/guard/guard.h"
#include "offload/commands/display/region.h"
#include "offload/commands/display/text.h"
#include "offload/session/await.h"
#include "offload/session/call.h"

// Returns NULL if the device has failed. The end of the cell reports that failure.
static void *copy_of(Session *session, const Region *region, gsize size) {
  void *copy = g_aligned_alloc(MAX(size, 1), 1, REGION_ALIGNMENT);
  values_hold(session_values(session), copy);
  return size == 0 ||
                 (await_devices(session, NULL) && region_read(session, region, 0, copy, size, NULL))
             ? copy
             : NULL;
}

static const void *show_current(Session *session, const void *address, gsize size) {
  if (!call_is_on_this_thread(session))
    return address;
  Region region = region_find(session, address);
  if (region.kind == REGION_MANAGED || region.kind == REGION_PINNED)
    await_devices(session, NULL);
  if (region.address == (guint64)address || size > region_bytes_left(&region))
    return address;
  const void *copy = copy_of(session, &region, size);
  if (!copy && !call_is_interrupted(session))
    guard_fail("cannot read a device variable while the device has failed or is capturing");
  return copy ? copy : address;
}

static const void *show_fetch(Session *session, const void *address, gsize size, gsize *count) {
  Region region = region_find(session, address);
  if (region.kind == REGION_HOST)
    return NULL;
  *count = MIN(*count, region_bytes_left(&region) / size);
  return copy_of(session, &region, *count * size);
}

static void show_place(Session *session, const void *address, gsize size, long count) {
  Region region = region_find(session, address);
  if (region.kind == REGION_HOST) {
    if (device_owns_address(session_device(session), address))
      values_append(session_values(session), " (in no allocation: freed, or out of bounds)");
    return;
  }
  g_autoptr(GString) text = g_string_new(" (");
  gsize elements = count >= 0 ? (gsize)count : size ? region_bytes_left(&region) / size : 0;
  if (size)
    g_string_append_printf(text, "%zu element%s, ", elements, elements == 1 ? "" : "s");
  if (region.address != region.start)
    g_string_append_printf(text, "from byte %zu ", region.address - region.start);
  g_autofree char *bytes = text_bytes(region.size);
  g_autofree char *place = region_describe(session, &region);
  g_string_append_printf(text, "in %s of %s)", bytes, place);
  values_append(session_values(session), text->str);
}

void pointer_bind(Session *session) {
  executor_bind(session_executor(session), "__tandem_show_current", show_current, session);
  executor_bind(session_executor(session), "__tandem_show_fetch", show_fetch, session);
  executor_bind(session_executor(session), "__tandem_show_place", show_place, session);
}
