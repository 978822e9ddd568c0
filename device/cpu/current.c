// Tracks the calling thread's current device, and its stack of contexts on that device.
#include "device/cpu/context.h"

// The Driver API has no argument for the device. Every call reads this variable, and the
// initial-exec model makes that one instruction.
static _Thread_local __attribute__((tls_model("initial-exec"))) CpuDevice *current_device;

void cpu_enter(CpuDevice *device) { current_device = device; }

CpuDevice *cpu_current_device(void) { return current_device; }

gboolean cpu_is_in_callback(void) { return cpu_current_worker() != NULL; }

static CpuFrame *top_frame(void) {
  return current_device ? pthread_getspecific(current_device->top_frame) : NULL;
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

// The device owns the frames, so a thread needs no destructor to free them when it exits.
void cpu_push_context(CpuContext *context) {
  CpuFrame *frame = &context->alone, *below = top_frame();
  if (below) {
    frame = g_memdup2(&(CpuFrame){.context = context, .below = below}, sizeof *frame);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&current_device->lock);
    g_hash_table_add(current_device->frames, frame);
  }
  pthread_setspecific(current_device->top_frame, frame);
}

void cpu_pop_context(void) {
  CpuFrame *top = top_frame();
  if (top)
    pthread_setspecific(current_device->top_frame, top->below);
  if (top && top->below) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&current_device->lock);
    g_hash_table_remove(current_device->frames, top);
  }
}
