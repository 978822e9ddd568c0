// Which streams and events are in which capture, and the rules on beginning, joining and ending.
#include "device/driver/cpu/graph/capture.h"

typedef struct {
  CUgraph graph;
  CpuStream *origin;
  CUstreamCaptureMode mode;
  pthread_t thread;
  guint64 id;
  gboolean is_spoiled;
} Capture;

// Where a stream or an event stands in a capture.
typedef struct {
  Capture *capture;
  GPtrArray *last; // Nodes.
  gboolean is_stream;
} Place;

struct CpuCaptures {
  GMutex lock;
  atomic_int count;
  GPtrArray *open;    // Of Captures.
  GHashTable *places; // By CpuStream or event.
  guint64 last_id;
};

// The Driver API gives each thread this setting.
static _Thread_local CUstreamCaptureMode thread_mode;

#define LOCK()                                                                                     \
  CPU_ENTER();                                                                                     \
  CpuCaptures *captures = device->captures;                                                        \
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&captures -> lock)

static gboolean is_quiet(void) {
  CpuDevice *device = cpu_current_device();
  return !device || device->captures->count == 0;
}

static void place_free(void *place) {
  g_ptr_array_unref(((Place *)place)->last);
  g_free(place);
}

CpuCaptures *cpu_captures_new(void) {
  CpuCaptures *captures = g_new0(CpuCaptures, 1);
  g_mutex_init(&captures->lock);
  captures->open = g_ptr_array_new_with_free_func(g_free);
  captures->places = g_hash_table_new_full(NULL, NULL, NULL, place_free);
  return captures;
}

void cpu_captures_free(CpuDevice *device) {
  CpuCaptures *captures = device->captures;
  for (guint i = 0; i < captures->open->len; i++)
    cpu_graph_free(device, ((Capture *)captures->open->pdata[i])->graph);
  cpu_graph_free_all(device);
  g_hash_table_unref(captures->places);
  g_ptr_array_unref(captures->open);
  g_mutex_clear(&captures->lock);
  g_free(captures);
}

static Place *add_place(CpuCaptures *captures, void *handle, Capture *capture, gboolean is_stream) {
  Place *place = g_memdup2(&(Place){capture, g_ptr_array_new(), is_stream}, sizeof *place);
  g_hash_table_insert(captures->places, handle, place);
  return place;
}

static void extend(Place *place, const CUgraphNode *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!g_ptr_array_find(place->last, nodes[i], NULL))
      g_ptr_array_add(place->last, nodes[i]);
}

static CUresult spoil(Capture *capture, CUresult code) {
  capture->is_spoiled = TRUE;
  return code;
}

static gboolean is_blocking(void *stream, void *place, G_GNUC_UNUSED void *data) {
  return ((Place *)place)->is_stream && ((CpuStream *)stream)->context == cpu_current_context() &&
         !(((CpuStream *)stream)->flags & CU_STREAM_NON_BLOCKING);
}

static gboolean is_legacy(CUstream handle) { return !handle || handle == CU_STREAM_LEGACY; }

// Makes the handle the stream itself, and gives its place or NULL.
static CUresult find_stream(CpuDevice *device, CUstream *stream, Place **place) {
  *place = NULL;
  CUresult result = cpu_find_stream(device, *stream, stream);
  CPU_REQUIRE(*stream, result); // Which it is even on a failed device.
  *place = g_hash_table_lookup(device->captures->places, *stream);
  return CUDA_SUCCESS;
}

// The legacy stream waits for every blocking stream, which a capturing one cannot allow.
static CUresult find_for_work(CpuDevice *device, CUstream *stream, Place **place) {
  Place *blocking =
      is_legacy(*stream) ? g_hash_table_find(device->captures->places, is_blocking, NULL) : NULL;
  CPU_TRY(find_stream(device, stream, place));
  CPU_REQUIRE(!blocking, spoil(blocking->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  CPU_REQUIRE(!*place || !(*place)->capture->is_spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  return CUDA_SUCCESS;
}

CUresult cpu_capture_check(CUstream stream, gboolean *is_capturing) {
  *is_capturing = FALSE;
  if (is_quiet())
    return CUDA_SUCCESS;
  LOCK();
  Place *place = NULL;
  CPU_TRY(find_for_work(device, &stream, &place));
  *is_capturing = place != NULL;
  return CUDA_SUCCESS;
}

CUresult cpu_capture_add(CUstream stream, CpuAction action) {
  LOCK();
  Place *place = NULL;
  if (find_stream(device, &stream, &place) || !place) { // Another thread has just ended it.
    cpu_action_clear(device, &action);
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  CUgraphNode node = NULL;
  CPU_TRY(cpu_graph_add(&node, place->capture->graph, (CUgraphNode *)place->last->pdata,
                        place->last->len, action));
  g_ptr_array_set_size(place->last, 0);
  g_ptr_array_add(place->last, node);
  return CUDA_SUCCESS;
}

CUresult cpu_capture_forbid_stream(CUstream stream) {
  if (is_quiet())
    return CUDA_SUCCESS;
  LOCK();
  Place *place = NULL;
  CPU_TRY(find_for_work(device, &stream, &place));
  return place ? spoil(place->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
}

CUresult cpu_capture_forbid_event(CUevent event) {
  if (is_quiet())
    return CUDA_SUCCESS;
  LOCK();
  Place *place = g_hash_table_lookup(captures->places, event);
  return place ? spoil(place->capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_SUCCESS;
}

CUresult cpu_capture_forbid_context(void) {
  if (is_quiet())
    return CUDA_SUCCESS;
  LOCK();
  CUresult result = CUDA_SUCCESS;
  g_autoptr(GList) handles = g_hash_table_get_keys(captures->places);
  for (GList *handle = handles; handle; handle = handle->next) {
    Place *place = g_hash_table_lookup(captures->places, handle->data);
    if (place->is_stream && ((CpuStream *)handle->data)->context == cpu_current_context())
      result = spoil(place->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
  return result;
}

CUresult cpu_capture_forbid_unsafe(void) {
  if (is_quiet() || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return CUDA_SUCCESS;
  LOCK();
  CUresult result = CUDA_SUCCESS;
  for (guint i = 0; i < captures->open->len; i++) {
    Capture *capture = captures->open->pdata[i];
    gboolean forbids = pthread_equal(capture->thread, pthread_self())
                           ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                           : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                 thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids)
      result = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
  return result;
}

CUresult cpu_capture_record(CUevent event, CUstream stream) {
  CPU_REQUIRE(cpu_cuEventQuery(event) != CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_INVALID_HANDLE);
  LOCK();
  Place *place = NULL;
  CPU_TRY(find_for_work(device, &stream, &place));
  CPU_REQUIRE(place, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  extend(add_place(captures, event, place->capture, FALSE), (CUgraphNode *)place->last->pdata,
         place->last->len);
  return CUDA_SUCCESS;
}

CUresult cpu_capture_wait(CUstream stream, CUevent event, gboolean *is_done) {
  if (is_quiet())
    return CUDA_SUCCESS;
  LOCK();
  gboolean was_legacy = is_legacy(stream);
  Place *place = NULL, *recorded = g_hash_table_lookup(captures->places, event);
  CPU_TRY(find_for_work(device, &stream, &place));
  *is_done = !recorded && place && cpu_event_is_empty(device, event);
  if (!recorded)
    return place && !*is_done ? spoil(place->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                              : CUDA_SUCCESS;
  CPU_REQUIRE(!was_legacy, spoil(recorded->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  place = place ? place : add_place(captures, stream, recorded->capture, TRUE);
  CPU_REQUIRE(place->capture == recorded->capture,
              spoil(place->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
  extend(place, (CUgraphNode *)recorded->last->pdata, recorded->last->len);
  *is_done = TRUE;
  return CUDA_SUCCESS;
}

static gboolean is_in(G_GNUC_UNUSED void *handle, void *place, void *capture) {
  return ((Place *)place)->capture == capture;
}

// Returns the graph, which is now the caller's.
static CUgraph close_capture(CpuCaptures *captures, Capture *capture) {
  CUgraph graph = capture->graph;
  graph->is_lent = FALSE;
  g_hash_table_foreach_remove(captures->places, is_in, capture);
  g_ptr_array_remove_fast(captures->open, capture);
  captures->count--;
  return graph;
}

void cpu_capture_forget(void *handle) {
  if (is_quiet())
    return;
  CpuDevice *device = cpu_current_device();
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&device->captures->lock);
  Place *place = g_hash_table_lookup(device->captures->places, handle);
  if (place && place->capture->origin == handle)
    cpu_graph_free(device, close_capture(device->captures, place->capture));
  else
    g_hash_table_remove(device->captures->places, handle);
}

CUresult cpu_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  CPU_REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(!is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  LOCK();
  Place *place = NULL;
  CPU_TRY(find_stream(device, &stream, &place));
  CPU_REQUIRE(!place, CUDA_ERROR_ILLEGAL_STATE);
  Capture *capture = g_new(Capture, 1);
  *capture =
      (Capture){cpu_graph_new(device, TRUE), stream, mode, pthread_self(), ++captures->last_id};
  capture->graph->is_lent = TRUE;
  g_ptr_array_add(captures->open, capture);
  add_place(captures, stream, capture, TRUE);
  captures->count++;
  return CUDA_SUCCESS;
}

// Whether the origin has waited for all that the other streams were given.
static gboolean is_joined(CpuCaptures *captures, const Place *origin) {
  g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  g_ptr_array_extend(pending, origin->last, NULL, NULL);
  const GPtrArray *nodes = origin->capture->graph->nodes;
  for (guint i = 0; i < nodes->len; i++)
    if (((CUgraphNode)nodes->pdata[i])->is_detached)
      g_ptr_array_add(pending, nodes->pdata[i]);
  while (pending->len) {
    CUgraphNode node = g_ptr_array_steal_index_fast(pending, pending->len - 1);
    if (g_hash_table_add(reached, node))
      g_ptr_array_extend(pending, node->after, NULL, NULL);
  }
  g_autoptr(GList) places = g_hash_table_get_values(captures->places);
  for (GList *item = places; item; item = item->next) {
    const Place *place = item->data;
    for (guint i = 0; place->is_stream && place->capture == origin->capture && i < place->last->len;
         i++)
      if (!g_hash_table_contains(reached, place->last->pdata[i]))
        return FALSE;
  }
  return TRUE;
}

CUresult cpu_cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  CPU_REQUIRE(graph, CUDA_ERROR_INVALID_VALUE);
  *graph = NULL;
  LOCK();
  Place *place = NULL;
  CPU_TRY(find_stream(device, &stream, &place));
  CPU_REQUIRE(place, CUDA_ERROR_ILLEGAL_STATE);
  Capture *capture = place->capture;
  CPU_REQUIRE(capture->origin == stream, spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED));
  CPU_REQUIRE(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                  pthread_equal(capture->thread, pthread_self()),
              CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  CUresult result = capture->is_spoiled          ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                    : is_joined(captures, place) ? CUDA_SUCCESS
                                                 : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  CUgraph captured = close_capture(captures, capture);
  if (result == CUDA_SUCCESS)
    *graph = captured;
  else
    cpu_graph_free(device, captured);
  return result;
}

CUresult cpu_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, uint64_t *id,
                                       CUgraph *graph, const CUgraphNode **after, size_t *count) {
  CPU_REQUIRE(status, CUDA_ERROR_INVALID_VALUE);
  LOCK();
  CPU_REQUIRE(!is_legacy(stream) || !g_hash_table_find(captures->places, is_blocking, NULL),
              CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  Place *place = NULL;
  CPU_TRY(find_stream(device, &stream, &place));
  *status = !place                       ? CU_STREAM_CAPTURE_STATUS_NONE
            : place->capture->is_spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                         : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (place && id)
    *id = place->capture->id;
  if (place && graph)
    *graph = place->capture->graph;
  if (place && after)
    *after = (CUgraphNode *)place->last->pdata;
  if (place && count)
    *count = place->last->len;
  return CUDA_SUCCESS;
}

CUresult cpu_cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *after, size_t count,
                                               unsigned flags) {
  CPU_REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, CUDA_ERROR_INVALID_VALUE);
  LOCK();
  Place *place = NULL;
  CPU_TRY(find_for_work(device, &stream, &place));
  CPU_REQUIRE(place, CUDA_ERROR_ILLEGAL_STATE);
  CPU_TRY(cpu_graph_check_nodes(device, place->capture->graph, after, count));
  // The caller's array may be the one that cuStreamGetCaptureInfo_v2 lent.
  g_autofree CUgraphNode *nodes = g_memdup2(after, count * sizeof *after);
  g_autoptr(GPtrArray) earlier = g_ptr_array_copy(place->last, NULL, NULL);
  if (flags)
    g_ptr_array_set_size(place->last, 0);
  extend(place, nodes, count);
  for (guint i = 0; i < earlier->len; i++)
    if (!g_ptr_array_find(place->last, earlier->pdata[i], NULL))
      ((CUgraphNode)earlier->pdata[i])->is_detached = TRUE;
  return CUDA_SUCCESS;
}

CUresult cpu_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  CPU_REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_INVALID_VALUE);
  CUstreamCaptureMode earlier = thread_mode;
  thread_mode = *mode;
  *mode = earlier;
  return CUDA_SUCCESS;
}
