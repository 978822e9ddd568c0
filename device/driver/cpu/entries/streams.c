// The entries for streams, events and host callbacks. An event holds the latest marker that was
// recorded in it.
#include "device/driver/cpu/entries/streams.h"

#include "device/cpu/values.h"

enum { GREATEST_PRIORITY = -5, NANOSECONDS_PER_MILLISECOND = 1000000 };

typedef struct CUevent_st {
  unsigned flags;
  CpuContext *context;
  CpuWork *marker; // NULL until it is recorded.
  GBytes *shared;  // Its CpuSharedEvent, or NULL unless it is for other processes too.
  guint64 number;  // Which of the shared event's records `marker` stands for.
} Event;

typedef struct {
  CpuWork work;
  CUhostFn function;
  void *data;
} HostFunction;

typedef struct {
  CpuWork work;
  CUstreamCallback function;
  CUstream stream; // The handle as the program gave it.
  void *data;
} StreamCallback;

static void free_stream(CpuDevice *device, void *stream) {
  cpu_queue_remove_stream(device->queue, stream);
}

static void free_event(G_GNUC_UNUSED CpuDevice *device, void *event) {
  g_clear_pointer(&((Event *)event)->marker, cpu_work_unref);
  g_clear_pointer(&((Event *)event)->shared, g_bytes_unref);
  g_free(event);
}

static const CpuHandleKind stream_kind = {.free = free_stream};
// Events are kept so that a profile of a program that ends by resetting the device can be read.
static const CpuHandleKind event_kind = {.free = free_event, .survives_context = TRUE};

// Sets *stream to NULL if it fails.
static CUresult look_up(CpuDevice *device, CUstream handle, CpuStream **stream) {
  *stream = NULL;
  if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    CPU_REQUIRE(cpu_registry_has(device, &stream_kind, handle), CUDA_ERROR_INVALID_HANDLE);
    *stream = handle;
    return CUDA_SUCCESS;
  }
  CpuContext *context = NULL;
  CPU_TRY(cpu_find_context(&context));
  *stream = cpu_queue_default_stream(device->queue, &context->streams, handle);
  return CUDA_SUCCESS;
}

CUresult cpu_find_stream(CpuDevice *device, CUstream handle, CpuStream **stream) {
  CPU_TRY(look_up(device, handle, stream));
  return cpu_failure_code(device);
}

static CUresult after_waiting(CpuDevice *device) {
  cpu_output_flush(&device->output);
  return cpu_failure_code(device);
}

static CUresult after_seeing_idle(CpuDevice *device, const CpuStream *stream) {
  cpu_queue_note_idle(device->queue, stream);
  return after_waiting(device);
}

// The marker may be NULL.
static CUresult after_seeing_done(CpuDevice *device, const CpuWork *marker) {
  if (marker)
    cpu_queue_note_done(device->queue, marker);
  return after_waiting(device);
}

static CUresult synchronize(CpuDevice *device, CpuContext *context, CpuStream *stream) {
  // A callback that waited for the device would wait for itself.
  CPU_REQUIRE(!cpu_is_in_callback(), CUDA_ERROR_NOT_PERMITTED);
  cpu_queue_drain(device->queue, context, stream);
  return after_waiting(device);
}

CUresult cpu_synchronize(CpuDevice *device, CpuStream *stream) {
  return synchronize(device, NULL, stream);
}

CUresult cpu_cuCtxSynchronize(void) {
  CPU_ENTER_CONTEXT();
  return synchronize(device, context, NULL);
}

CpuWork *cpu_stream_mark(CpuDevice *device, CpuStream *stream) {
  CpuWork *marker = cpu_work_new(sizeof *marker);
  cpu_queue_submit(device->queue, stream, marker, NULL);
  return marker;
}

void cpu_stream_await(CpuDevice *device, CpuStream *stream, CpuWork *marker) {
  g_autoptr(CpuWork) wait = cpu_work_new(sizeof *wait);
  cpu_queue_submit(device->queue, stream, wait, marker);
}

gboolean cpu_must_await(CpuDevice *device, const CpuWork *marker) {
  return marker && (!marker->is_done || cpu_queue_is_ordering(device->queue));
}

void cpu_stream_record(CpuDevice *device, CpuStream *stream, CheckActivity *activity) {
  if (!activity && !cpu_queue_is_ordering(device->queue))
    return;
  g_autoptr(CpuWork) marker = cpu_work_new(sizeof *marker);
  marker->activity = activity;
  cpu_queue_submit(device->queue, stream, marker, NULL);
}

// Makes the later work of one stream wait for the earlier work of another.
static void order_streams(void *earlier, void *later) {
  CpuDevice *device = ((CpuStream *)later)->context->device;
  g_autoptr(CpuWork) marker = cpu_stream_mark(device, earlier);
  cpu_stream_await(device, later, marker);
}

// The legacy stream stands in for the per-thread streams, which have no handles.
static void for_each_stream(CpuContext *context, GFunc function, void *data) {
  CpuDevice *device = context->device;
  function(cpu_queue_default_stream(device->queue, &context->streams, NULL), data);
  cpu_registry_foreach(device, &stream_kind, context, function, data);
}

void cpu_stream_await_context(CpuStream *stream, CpuContext *context) {
  for_each_stream(context, order_streams, stream);
}

static void await_marker(void *stream, void *marker) {
  cpu_stream_await(((CpuStream *)stream)->context->device, stream, marker);
}

void cpu_context_await(CpuContext *context, CpuWork *marker) {
  CpuDevice *device = context->device;
  g_mutex_lock(&device->lock);
  g_hash_table_insert(cpu_driver_state(device)->barriers, context, g_atomic_rc_box_acquire(marker));
  g_mutex_unlock(&device->lock);
  for_each_stream(context, await_marker, marker);
}

// Returns a reference to the marker that cpu_context_await was last given, unless it no longer
// matters.
static CpuWork *pending_barrier(CpuDevice *device, CpuContext *context) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  CpuWork *marker = g_hash_table_lookup(cpu_driver_state(device)->barriers, context);
  return cpu_must_await(device, marker) ? g_atomic_rc_box_acquire(marker) : NULL;
}

CUresult cpu_cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  CPU_ENTER_CONTEXT();
  if (least)
    *least = 0;
  if (greatest)
    *greatest = GREATEST_PRIORITY;
  return CUDA_SUCCESS;
}

CUresult cpu_cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  CPU_ENTER_CONTEXT();
  CPU_REQUIRE(stream && !(flags & ~CU_STREAM_NON_BLOCKING), CUDA_ERROR_INVALID_VALUE);
  *stream = cpu_queue_add_stream(device->queue, &context->streams, flags,
                                 CLAMP(priority, GREATEST_PRIORITY, 0));
  cpu_registry_add(device, &stream_kind, *stream, context);
  g_autoptr(CpuWork) barrier = pending_barrier(device, context);
  if (barrier)
    cpu_stream_await(device, *stream, barrier);
  return CUDA_SUCCESS;
}

// The registry is given no context, so that the stream is not among those of its context.
CpuStream *cpu_stream_new_nested(CpuContext *context) {
  CpuStream *stream =
      cpu_queue_add_stream(context->device->queue, &context->streams, CU_STREAM_NON_BLOCKING, 0);
  stream->is_nested = TRUE;
  cpu_registry_add(context->device, &stream_kind, stream, NULL);
  return stream;
}

CUresult cpu_cuStreamDestroy_v2(CUstream stream) {
  CPU_ENTER();
  return cpu_registry_destroy(device, &stream_kind, stream);
}

CUresult cpu_cuStreamGetCtx(CUstream stream, CUcontext *context) {
  CPU_ENTER();
  CPU_REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(look_up(device, stream, &stream));
  *context = stream->context;
  return CUDA_SUCCESS;
}

CUresult cpu_cuStreamGetFlags(CUstream stream, unsigned *flags) {
  CPU_ENTER();
  CPU_REQUIRE(flags, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(look_up(device, stream, &stream));
  *flags = stream->flags;
  return CUDA_SUCCESS;
}

CUresult cpu_cuStreamGetPriority(CUstream stream, int *priority) {
  CPU_ENTER();
  CPU_REQUIRE(priority, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(look_up(device, stream, &stream));
  *priority = stream->hints.priority;
  return CUDA_SUCCESS;
}

CUresult cpu_stream_set_priority(CUstream stream, int priority) {
  CPU_ENTER();
  CPU_TRY(look_up(device, stream, &stream));
  stream->hints.priority = CLAMP(priority, GREATEST_PRIORITY, 0);
  return CUDA_SUCCESS;
}

CUresult cpu_cuStreamQuery(CUstream stream) {
  CPU_ENTER();
  CPU_TRY(look_up(device, stream, &stream));
  CPU_REQUIRE(cpu_queue_is_idle(device->queue, stream), CUDA_ERROR_NOT_READY);
  return after_seeing_idle(device, stream);
}

CUresult cpu_cuStreamSynchronize(CUstream stream) {
  CPU_ENTER();
  CPU_TRY(look_up(device, stream, &stream));
  if (!cpu_queue_is_idle(device->queue, stream))
    CPU_TRY(cpu_synchronize(device, stream));
  return after_seeing_idle(device, stream);
}

// A callback may tell other host threads that it has started, so they count as knowing that.
static void begin_callback(const CpuWork *work, CpuWorker *worker) {
  cpu_queue_note_done(work->context->device->queue, work);
  cpu_output_flush(worker->resources.output);
}

static void submit_callback(CpuDevice *device, CpuStream *stream, CpuWork *work) {
  work->activity = checker_new_activity(device, stream, CHECK_BY_CALLBACK, NULL, NULL);
  cpu_queue_submit(device->queue, stream, work, NULL);
}

static void run_host_function(CpuWork *work, CpuWorker *worker, G_GNUC_UNUSED guint64 first,
                              G_GNUC_UNUSED guint64 count) {
  const HostFunction *call = (HostFunction *)work;
  begin_callback(work, worker);
  call->function(call->data);
}

CUresult cpu_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  CPU_ENTER();
  CPU_REQUIRE(function, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  g_autoptr(CpuWork) work = cpu_work_new(sizeof(HostFunction));
  *(HostFunction *)work =
      (HostFunction){.work = {.run = run_host_function, .count = 1, .is_callback = TRUE},
                     .function = function,
                     .data = data};
  submit_callback(device, stream, work);
  return CUDA_SUCCESS;
}

static void run_stream_callback(CpuWork *work, CpuWorker *worker, G_GNUC_UNUSED guint64 first,
                                G_GNUC_UNUSED guint64 count) {
  const StreamCallback *call = (StreamCallback *)work;
  begin_callback(work, worker);
  call->function(call->stream, cpu_failure_status(worker->resources.failure), call->data);
}

CUresult cpu_stream_add_callback(CUstream stream, CUstreamCallback callback, void *data) {
  CPU_ENTER();
  CpuStream *found = NULL;
  CPU_TRY(cpu_find_stream(device, stream, &found));
  g_autoptr(CpuWork) work = cpu_work_new(sizeof(StreamCallback));
  *(StreamCallback *)work = (StreamCallback){
      .work = {.run = run_stream_callback, .count = 1, .is_callback = TRUE, .reports_fault = TRUE},
      .function = callback,
      .stream = stream,
      .data = data};
  submit_callback(device, found, work);
  return CUDA_SUCCESS;
}

CUresult cpu_cuEventCreate(CUevent *event, unsigned flags) {
  CPU_ENTER_CONTEXT();
  const unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
  CPU_REQUIRE(event && !(flags & ~known), CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING,
              CUDA_ERROR_INVALID_VALUE);
  if (!(flags & CU_EVENT_DISABLE_TIMING))
    device->has_timing_events = TRUE;
  *event = g_memdup2(&(Event){.flags = flags, .context = context}, sizeof(Event));
  cpu_registry_add(device, &event_kind, *event, context);
  return CUDA_SUCCESS;
}

static CpuSharedEvent *shared_state(const Event *event) {
  return (CpuSharedEvent *)g_bytes_get_data(event->shared, NULL);
}

static CpuWork *shared_work_new(const Event *event, CpuValueOperation operation) {
  return cpu_value_work_new((CpuValue){.operation = operation,
                                       .word = (void *)&shared_state(event)->completed,
                                       .has_64_bits = TRUE,
                                       .value = event->number,
                                       .owner = event->shared});
}

// Submits work in a stream of its own, after `after`, which may be NULL.
static void submit_apart(CpuDevice *device, const Event *event, CpuWork *work, CpuWork *after) {
  CpuStream *stream = cpu_stream_new_nested(event->context);
  cpu_queue_submit(device->queue, stream, work, after);
  cpu_cuStreamDestroy_v2(stream);
}

// Tells the other processes of the record that `marker` stands for.
static void publish_record(CpuDevice *device, Event *event) {
  event->number = ++shared_state(event)->recorded;
  g_autoptr(CpuWork) raise = shared_work_new(event, CPU_VALUE_RAISE);
  submit_apart(device, event, raise, event->marker);
}

// If another process has recorded the event since, replaces the marker by one that waits for that.
static void follow_record(CpuDevice *device, Event *event) {
  guint64 latest = shared_state(event)->recorded;
  if (latest == event->number)
    return;
  event->number = latest;
  g_clear_pointer(&event->marker, cpu_work_unref);
  event->marker = shared_work_new(event, CPU_VALUE_AWAIT_AT_LEAST);
  event->marker->count = shared_state(event)->completed < latest;
  submit_apart(device, event, event->marker, NULL);
}

CUresult cpu_event_share(CUevent event, GBytes *shared, CpuSharedEvent **state) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_registry_has(device, &event_kind, event) && event->flags & CU_EVENT_INTERPROCESS,
              CUDA_ERROR_INVALID_HANDLE);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (!event->shared) {
    event->shared = g_bytes_ref(shared);
    if (event->marker)
      publish_record(device, event);
  }
  *state = shared_state(event);
  return CUDA_SUCCESS;
}

CUresult cpu_cuEventDestroy_v2(CUevent event) {
  CPU_ENTER();
  return cpu_registry_destroy(device, &event_kind, event);
}

// Gives a reference to the event's marker, or NULL.
static CUresult find_marker(CpuDevice *device, CUevent event, CpuWork **marker) {
  CPU_REQUIRE(cpu_registry_has(device, &event_kind, event), CUDA_ERROR_INVALID_HANDLE);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  if (event->shared)
    follow_record(device, event);
  *marker = event->marker ? g_atomic_rc_box_acquire(event->marker) : NULL;
  return CUDA_SUCCESS;
}

gboolean cpu_event_is_empty(CpuDevice *device, CUevent event) {
  g_autoptr(CpuWork) marker = NULL;
  return find_marker(device, event, &marker) == CUDA_SUCCESS && !marker;
}

CUresult cpu_cuEventRecord(CUevent event, CUstream stream) {
  CPU_ENTER();
  CPU_REQUIRE(cpu_registry_has(device, &event_kind, event), CUDA_ERROR_INVALID_HANDLE);
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  CpuWork *marker = cpu_stream_mark(device, stream);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->lock);
  g_clear_pointer(&event->marker, cpu_work_unref);
  event->marker = marker;
  if (event->shared)
    publish_record(device, event);
  return CUDA_SUCCESS;
}

CUresult cpu_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  CPU_ENTER();
  CPU_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(cpu_find_stream(device, stream, &stream));
  g_autoptr(CpuWork) marker = NULL;
  CPU_TRY(find_marker(device, event, &marker));
  cpu_stream_await(device, stream, marker);
  return CUDA_SUCCESS;
}

CUresult cpu_cuEventQuery(CUevent event) {
  CPU_ENTER();
  g_autoptr(CpuWork) marker = NULL;
  CPU_TRY(find_marker(device, event, &marker));
  return !marker || marker->is_done ? after_seeing_done(device, marker) : CUDA_ERROR_NOT_READY;
}

CUresult cpu_cuEventSynchronize(CUevent event) {
  CPU_ENTER();
  CPU_REQUIRE(!cpu_is_in_callback(), CUDA_ERROR_NOT_PERMITTED);
  g_autoptr(CpuWork) marker = NULL;
  CPU_TRY(find_marker(device, event, &marker));
  if (marker)
    cpu_queue_wait(device->queue, marker);
  return after_seeing_done(device, marker);
}

CUresult cpu_cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  CPU_ENTER();
  CPU_REQUIRE(milliseconds, CUDA_ERROR_INVALID_VALUE);
  g_autoptr(CpuWork) first = NULL, second = NULL;
  CPU_TRY(find_marker(device, start, &first));
  CPU_TRY(find_marker(device, end, &second));
  CPU_REQUIRE(first && second && !((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING),
              CUDA_ERROR_INVALID_HANDLE);
  CPU_REQUIRE(cpu_registry_context(device, start) == cpu_registry_context(device, end),
              CUDA_ERROR_INVALID_HANDLE);
  CPU_REQUIRE(first->is_done && second->is_done, CUDA_ERROR_NOT_READY);
  // For the checker this is not a wait. The runtime asks for such times itself, as it builds
  // kernels.
  *milliseconds = (float)(gint64)(second->finish_time - first->finish_time) /
                  (float)NANOSECONDS_PER_MILLISECOND;
  return cpu_failure_code(device);
}
