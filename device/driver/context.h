// The contexts that cells work in, on either kind of device. As in CUDA, work goes to the context
// that is current on the thread, whoever made it so, and a thread that has none is given the first
// device's primary one. Thread-safe.
#pragma once
#include "device/driver/device.h"

typedef enum {
  CONTEXT_PRIMARY,
  CONTEXT_CREATED, // By a cell, so the interpreter sees it end, and ends it at the latest.
  // By a library or an embedding program, which may destroy it unseen. So it is touched only while
  // it is current, and what is left in it at other times goes when it does.
  CONTEXT_FOREIGN,
} DeviceContextKind;

// It lasts as long as the device, and stands for one context even if the driver reuses the handle.
// A primary one is the same through its resets, and has a new id after each.
typedef struct {
  DeviceContextKind kind;
  int ordinal;
  CUcontext handle;
  _Atomic unsigned long long id; // The driver's.
  _Atomic gboolean is_active;    // FALSE for a primary one from a reset until it is next needed.
} DeviceContext;

// The device's table. Gives the thread a context if it has none, and starts one that was reset, so
// ask again for each piece of work.
const Driver *device_driver(Device *device);
// The same, for entries that need no context or are to fail without one.
const Driver *device_enter(Device *device);

// The thread's context. NULL if it has none, a destroyed one, or one on a GPU that cells do not
// see.
DeviceContext *device_context(Device *device);
// The same, but first it is given one if it has none.
DeviceContext *device_ensure_context(Device *device);
// What cuCtxGetCurrent gives, whatever that stands for.
CUcontext device_context_handle(Device *device);
// The number of the context's device, or with none of the first.
int device_current(Device *device);
// The same as device_context for a thread that had this handle current.
DeviceContext *device_find_context(Device *device, CUcontext handle);
// Whether there is, or has been, more than one to choose from.
gboolean device_has_several_contexts(const Device *device);

// Makes sure that the device has its primary context, which on a GPU takes time and memory.
CUresult device_start(Device *device, int ordinal);
// NULL for a GPU that has never been started.
DeviceContext *device_primary(Device *device, int ordinal);
// As cudaSetDevice: starts the device, and puts its primary context in place of the thread's.
CUresult device_select(Device *device, int ordinal);

// Whether cells may destroy a primary context, which an embedding program may be using too.
gboolean device_may_reset(const Device *device);
void device_allow_reset(Device *device);
// As cuDevicePrimaryCtxReset. What the interpreter has there has to be released first, and
// is_active cleared afterwards.
CUresult device_reset(Device *device, const DeviceContext *primary);
// Whether a library or an embedding program has reset it unseen. Whoever then forgets what was
// there clears is_active.
gboolean device_was_reset(Device *device, const DeviceContext *context);
// Whether what the interpreter has there may be touched.
static inline gboolean device_is_live(Device *device, const DeviceContext *context) {
  return context->is_active && !device_was_reset(device, context);
}
// As device_start, for one that was reset, if someone else has started it again.
void device_notice_start(Device *device, const DeviceContext *primary);

// Notes that a cell has just created the thread's context.
void device_adopt_context(Device *device);
// The latest of those that is still there, or NULL.
DeviceContext *device_newest_created(Device *device);
// As cuCtxDestroy. What was made in it has to be released first.
CUresult device_destroy_context(Device *device, DeviceContext *context);

// Until the end of the enclosing block, works in the context with this handle. Then the thread has
// what it had before, even if that was none.
#define DEVICE_USE(device, handle)                                                                 \
  G_GNUC_UNUSED g_auto(DeviceUse) device_in_use = device_use(device, handle)
typedef Device *DeviceUse; // NULL if there is nothing to undo.
DeviceUse device_use(Device *device, CUcontext handle);
void device_end_use(Device *device);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(DeviceUse, device_end_use, NULL)

// Runs the statement that follows in each context that may be touched, which is each.context: the
// live primary ones, the created ones, and a foreign one that is current. Other threads wait
// meanwhile to create or destroy a context, or to start such a loop.
#define DEVICE_EACH_CONTEXT(each, device)                                                          \
  for (g_auto(DeviceContextIterator) each = device_contexts_begin(device);                         \
       device_contexts_next(&(each));)
typedef struct {
  DeviceContext *context;
  Device *device;
  DeviceContext *start;
  guint step;
  DeviceUse use;
} DeviceContextIterator;
DeviceContextIterator device_contexts_begin(Device *device);
gboolean device_contexts_next(DeviceContextIterator *each);
void device_contexts_end(DeviceContextIterator *each);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DeviceContextIterator, device_contexts_end)

// Until the end of the enclosing block, lets this thread allocate while a stream is capturing.
#define DEVICE_RELAX_CAPTURE(device)                                                               \
  G_GNUC_UNUSED g_auto(DeviceCaptureMode) capture_mode = device_relax_capture(device)
typedef struct {
  const Driver *driver;
  CUstreamCaptureMode earlier;
} DeviceCaptureMode;
DeviceCaptureMode device_relax_capture(Device *device);
void device_restore_capture(DeviceCaptureMode *mode);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DeviceCaptureMode, device_restore_capture)
