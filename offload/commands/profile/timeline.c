#include "offload/commands/profile/timeline.h"

#include "base/ir/ir.h"
#include "device/runtime/intercept.h"

typedef struct {
  CUevent start, end;
  guint entry;
} Interval;

struct Timeline {
  Driver table; // First, so that the runtime's pointer to the table is a pointer to the Timeline.
  const Driver *driver;
  Runtime *runtime;
  TimelineObserver observer;
  void *data;
  GMutex lock; // Guards the fields below.
  GStringChunk *texts;
  GArray *entries;
  GQueue intervals; // Those that have yet to be read, oldest first.
};

// A driver call in progress.
typedef struct {
  Timeline *timeline; // NULL if it is not timed.
  const Driver *driver;
  CUstream stream;
  CUevent start, end;
  const char *kernel; // As in TimelineEntry.
} Call;

static CUresult launch_with(const CUlaunchConfig *config, CUfunction function, void **arguments,
                            void **extra);

// Returns NULL if no timeline is running. Code that was linked during one may still call its
// wrappers afterwards.
static Timeline *current_timeline(void) {
  const Driver *driver = runtime_driver(runtime_intercepted());
  return driver->cuLaunchKernelEx == launch_with ? (Timeline *)driver : NULL;
}

static gboolean is_capturing(const Driver *driver, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver->cuStreamGetCaptureInfo_v2(stream, &status, NULL, NULL, NULL, NULL) ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static Call begin(CUstream stream) {
  Timeline *timeline = current_timeline();
  Call call = {.driver = timeline ? timeline->driver : runtime_driver(runtime_intercepted()),
               .stream = stream};
  if (!timeline || is_capturing(call.driver, stream))
    return call;
  call.timeline = timeline;
  if (!call.driver->cuEventCreate(&call.start, 0) && !call.driver->cuEventCreate(&call.end, 0))
    call.driver->cuEventRecord(call.start, stream);
  return call;
}

static void destroy_events(const Driver *driver, CUevent start, CUevent end) {
  if (start)
    driver->cuEventDestroy_v2(start);
  if (end)
    driver->cuEventDestroy_v2(end);
}

static void read_intervals(Timeline *timeline, gboolean takes_all) {
  const Driver *driver = timeline->driver;
  DEVICE_RELAX_CAPTURE(runtime_device(timeline->runtime));
  for (Interval *next = NULL; (next = g_queue_peek_head(&timeline->intervals));) {
    float milliseconds = 0;
    CUresult result = driver->cuEventElapsedTime(&milliseconds, next->start, next->end);
    if (result == CUDA_ERROR_NOT_READY && !takes_all)
      return;
    g_array_index(timeline->entries, TimelineEntry, next->entry).seconds =
        result ? -1 : milliseconds / 1000.0;
    destroy_events(driver, next->start, next->end);
    g_free(g_queue_pop_head(&timeline->intervals));
  }
}

static CUresult end(const Call *call, CUresult result, const char *what, guint64 bytes) {
  enum { MOST_UNREAD = 1024 };
  Timeline *timeline = call->timeline;
  if (!timeline || result) {
    destroy_events(call->driver, call->start, call->end);
    return result;
  }
  call->driver->cuEventRecord(call->end, call->stream);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
  Interval interval = {.start = call->start, .end = call->end, .entry = timeline->entries->len};
  g_queue_push_tail(&timeline->intervals, g_memdup2(&interval, sizeof interval));
  TimelineEntry entry = {
      .what = g_string_chunk_insert_const(timeline->texts, what),
      .kernel = call->kernel ? g_string_chunk_insert_const(timeline->texts, call->kernel) : NULL,
      .bytes = bytes};
  g_array_append_val(timeline->entries, entry);
  if (timeline->intervals.length > MOST_UNREAD)
    read_intervals(timeline, FALSE);
  return result;
}

static char *format_size(unsigned x, unsigned y, unsigned z) {
  if (z > 1)
    return g_strdup_printf("(%u,%u,%u)", x, y, z);
  return y > 1 ? g_strdup_printf("(%u,%u)", x, y) : g_strdup_printf("%u", x);
}

static char *format_launch(const char *linker_name, const CUlaunchConfig *config) {
  g_autofree char *name = timeline_kernel_name(linker_name);
  g_autofree char *grid = format_size(config->gridDimX, config->gridDimY, config->gridDimZ);
  g_autofree char *block = format_size(config->blockDimX, config->blockDimY, config->blockDimZ);
  return config->sharedMemBytes
             ? g_strdup_printf("%s<<<%s, %s, %u>>>", name, grid, block, config->sharedMemBytes)
             : g_strdup_printf("%s<<<%s, %s>>>", name, grid, block);
}

char *timeline_kernel_name(const char *linker_name) {
  enum { LONGEST_WITH_ARGUMENTS = 60 };
  g_autofree char *signature = ir_demangle(linker_name);
  g_autoptr(GRegex) around = g_regex_new("^void |\\(anonymous namespace\\)::|\\[abi:\\w+\\]|"
                                         "(\\((?:[^()]++|(?1))*\\))$",
                                         G_REGEX_RAW, 0, NULL);
  char *name = g_regex_replace_literal(around, signature, -1, 0, "", 0, NULL);
  if (strlen(name) > LONGEST_WITH_ARGUMENTS)
    name[strcspn(name, "<")] = '\0';
  return name;
}

// The caller frees `what`.
static Call begin_launch(const CUlaunchConfig *config, CUfunction function, void **arguments,
                         char **what) {
  const Timeline *timeline = current_timeline();
  TimelineLaunch launch = {runtime_intercepted_kernel(function), function, config, arguments};
  const char *name = launch.kernel ? launch.kernel : "a kernel";
  *what = format_launch(name, config);
  if (timeline && timeline->observer && !is_capturing(timeline->driver, config->hStream))
    timeline->observer(&launch, timeline->data);
  Call call = begin(config->hStream);
  call.kernel = name;
  return call;
}

static CUresult launch_with(const CUlaunchConfig *config, CUfunction function, void **arguments,
                            void **extra) {
  if (!config)
    return CUDA_ERROR_INVALID_VALUE;
  g_autofree char *what = NULL;
  Call call = begin_launch(config, function, arguments, &what);
  return end(&call, call.driver->cuLaunchKernelEx(config, function, arguments, extra), what, 0);
}

static CUresult launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                       CUstream stream, void **arguments, void **extra) {
  CUlaunchConfig config =
      driver_launch_config(grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream);
  g_autofree char *what = NULL;
  Call call = begin_launch(&config, function, arguments, &what);
  return end(&call,
             call.driver->cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                         block_z, shared_bytes, stream, arguments, extra),
             what, 0);
}

static CUresult launch_graph(CUgraphExec executable, CUstream stream) {
  Call call = begin(stream);
  call.kernel = "graph";
  return end(&call, call.driver->cuGraphLaunch(executable, stream), call.kernel, 0);
}

static const char *name_side(CUmemorytype type, const void *host, CUdeviceptr device) {
  static const char *const names[] = {[cudaMemoryTypeUnregistered] = "host",
                                      [cudaMemoryTypeHost] = "pinned",
                                      [cudaMemoryTypeDevice] = "device",
                                      [cudaMemoryTypeManaged] = "managed"};
  if (type == CU_MEMORYTYPE_ARRAY)
    return "array";
  return names[runtime_intercepted_memory_type(type == CU_MEMORYTYPE_HOST ? host : (void *)device)];
}

static char *format_copy(CUdeviceptr to, CUdeviceptr from) {
  return g_strdup_printf("copy %s to %s", name_side(CU_MEMORYTYPE_UNIFIED, NULL, from),
                         name_side(CU_MEMORYTYPE_UNIFIED, NULL, to));
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  g_autofree char *what = format_copy(to, from);
  Call call = begin(stream);
  return end(&call, call.driver->cuMemcpyAsync(to, from, bytes, stream), what, bytes);
}

static CUresult copy_peer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t bytes) {
  g_autofree char *what = format_copy(to, from);
  Call call = begin(NULL);
  return end(&call, call.driver->cuMemcpyPeer(to, to_context, from, from_context, bytes), what,
             bytes);
}

// These are macros because CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER share these fields but not a type.
#define FORMAT_BOX_COPY(box)                                                                       \
  g_strdup_printf("copy %s to %s",                                                                 \
                  name_side((box)->srcMemoryType, (box)->srcHost, (box)->srcDevice),               \
                  name_side((box)->dstMemoryType, (box)->dstHost, (box)->dstDevice))
#define BOX_BYTES(box) ((box)->WidthInBytes * (box)->Height * (box)->Depth)

static CUresult copy_box(const CUDA_MEMCPY3D *box, CUstream stream) {
  if (!box)
    return CUDA_ERROR_INVALID_VALUE;
  g_autofree char *what = FORMAT_BOX_COPY(box);
  Call call = begin(stream);
  return end(&call, call.driver->cuMemcpy3DAsync_v2(box, stream), what, BOX_BYTES(box));
}

static CUresult copy_peer_box(const CUDA_MEMCPY3D_PEER *box) {
  if (!box)
    return CUDA_ERROR_INVALID_VALUE;
  g_autofree char *what = FORMAT_BOX_COPY(box);
  Call call = begin(NULL);
  return end(&call, call.driver->cuMemcpy3DPeer(box), what, BOX_BYTES(box));
}

static CUresult fill(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  Call call = begin(stream);
  return end(&call, call.driver->cuMemsetD8Async(to, value, count, stream), "fill", count);
}

#define FILL_ROWS(bits, type)                                                                      \
  static CUresult fill_rows_##bits(CUdeviceptr to, size_t pitch, type value, size_t width,         \
                                   size_t height, CUstream stream) {                               \
    Call call = begin(stream);                                                                     \
    return end(&call,                                                                              \
               call.driver->cuMemsetD2D##bits##Async(to, pitch, value, width, height, stream),     \
               "fill", width * height * sizeof value);                                             \
  }
FILL_ROWS(8, unsigned char)
FILL_ROWS(16, unsigned short)
FILL_ROWS(32, unsigned)

Timeline *timeline_start(Runtime *runtime, TimelineObserver observer, void *data) {
  Timeline *timeline = g_new(Timeline, 1);
  *timeline = (Timeline){.table = *runtime_driver(runtime),
                         .driver = runtime_driver(runtime),
                         .runtime = runtime,
                         .observer = observer,
                         .data = data};
  g_mutex_init(&timeline->lock);
  timeline->texts = g_string_chunk_new(1024);
  timeline->entries = g_array_new(FALSE, FALSE, sizeof(TimelineEntry));
  Driver *table = &timeline->table;
  table->cuLaunchKernel = launch;
  table->cuLaunchKernelEx = launch_with;
  table->cuGraphLaunch = launch_graph;
  table->cuMemcpyAsync = copy;
  table->cuMemcpy3DAsync_v2 = copy_box;
  table->cuMemcpyPeer = copy_peer;
  table->cuMemcpy3DPeer = copy_peer_box;
  table->cuMemsetD8Async = fill;
  table->cuMemsetD2D8Async = fill_rows_8;
  table->cuMemsetD2D16Async = fill_rows_16;
  table->cuMemsetD2D32Async = fill_rows_32;
  runtime_set_driver(runtime, table);
  return timeline;
}

void timeline_stop(Timeline *timeline) {
  runtime_set_driver(timeline->runtime, timeline->driver);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
  read_intervals(timeline, TRUE);
}

const GArray *timeline_entries(const Timeline *timeline) { return timeline->entries; }

void timeline_free(Timeline *timeline) {
  g_array_unref(timeline->entries);
  g_string_chunk_free(timeline->texts);
  g_mutex_clear(&timeline->lock);
  g_free(timeline);
}
