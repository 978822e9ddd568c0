// What is current on a thread: a device, a stack of its contexts, and perhaps a worker.
#include "device/cpu/context.h"
#include "device/driver/cpu/cpu.h"

// The CUDA ABI has no argument for the device, and a signal handler none for the worker. This
// model of thread-local storage is the one that a handler can read without allocating.
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
  CpuDevice *device;
  CpuWorker *worker;
} current;

void cpu_enter(CpuDevice *device) { current.device = device; }

CpuDevice *cpu_current_device(void) { return current.device; }

CpuWorker *cpu_current_worker(void) { return current.worker; }

gboolean cpu_is_in_callback(void) { return current.worker != NULL; }

void cpu_set_current_worker(CpuWorker *worker) { current.worker = worker; }

static CpuFrame *top_frame(void) {
  return current.device ? pthread_getspecific(current.device->top_frame) : NULL;
}

CpuContext *cpu_current_context(void) {
  const CpuFrame *top = top_frame();
  return top ? top->context : NULL;
}

CUresult cpu_find_context(CpuContext **context) {
  if (!(*context = cpu_current_context()))
    return CUDA_ERROR_INVALID_CONTEXT;
  return (*context)->is_destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_SUCCESS;
}

// The device owns the frames, so nothing has to run when a thread ends.
void cpu_push_context(CpuContext *context) {
  CpuFrame *frame = &context->alone, *below = top_frame();
  if (below) {
    frame = g_memdup2(&(CpuFrame){context, below}, sizeof *frame);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&current.device->lock);
    g_hash_table_add(current.device->frames, frame);
  }
  pthread_setspecific(current.device->top_frame, frame);
}

void cpu_pop_context(void) {
  CpuFrame *top = top_frame();
  if (top)
    pthread_setspecific(current.device->top_frame, top->below);
  if (top && top->below) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&current.device->lock);
    g_hash_table_remove(current.device->frames, top);
  }
}
