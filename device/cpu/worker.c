// Work runs under cpu_fiber_call, so that a fault can leave it from any depth and any stack.
#include "device/cpu/worker.h"

#include "device/cpu/context.h"
#include "device/cpu/foreign.h"
#include "device/cpu/pages.h"
#include "device/simt/address.h"
#include "device/simt/exact/exact.h"
#include "device/simt/fiber.h"
#include <fenv.h>
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

enum { SIGNAL_STACK_BYTES = 128 << 10, KERNEL_STACK_BYTES = 2 << 20, NULL_PAGE_BYTES = 64 << 10 };
enum { PAGE_FAULT_WAS_WRITE = 2 };

void cpu_forget_frames(G_GNUC_UNUSED void *stack, G_GNUC_UNUSED gsize size) {
#if __has_feature(address_sanitizer)
  __asan_unpoison_memory_region(stack, size);
#endif
}

void cpu_worker_init(CpuWorker *worker, CpuDevice *device, CpuPool *pool) {
  *worker = (CpuWorker){.device = device, .pool = pool, .printed = g_string_new(NULL)};
  for (gsize i = 0; i < G_N_ELEMENTS(worker->texts); i++)
    worker->texts[i] = g_string_new(NULL);
  worker->signal_stack.ss_sp = g_malloc(SIGNAL_STACK_BYTES);
  worker->signal_stack.ss_size = SIGNAL_STACK_BYTES;
  sigaltstack(&worker->signal_stack, &worker->previous_signal_stack);
  // The thread that started this one may have changed its rounding.
  fesetenv(FE_DFL_ENV);
  cpu_set_current_worker(worker);
}

// Its scratch memory goes with the device's.
void cpu_worker_clear(CpuWorker *worker) {
  cpu_set_current_worker(NULL);
  sigaltstack(&worker->previous_signal_stack, NULL);
  g_free(worker->signal_stack.ss_sp);
  g_clear_pointer(&worker->exact, exact_block_free);
  for (gsize i = 0; i < G_N_ELEMENTS(worker->texts); i++)
    g_string_free(worker->texts[i], TRUE);
  g_string_free(worker->printed, TRUE);
}

void cpu_worker_leave(CpuWorker *worker) {
  worker->has_left = TRUE;
  cpu_fiber_resume(&worker->recovery, worker->recovery);
}

static void record_failure(CpuWorker *worker, CUresult code, char *cause) {
  g_autofree char *thread = worker->exact ? exact_block_describe_thread(worker->exact) : NULL;
  cpu_fail(worker->device, code, worker->kernel, "%s%s%s", cause, thread ? ", in " : "",
           thread ? thread : "");
  g_free(cause);
}

void cpu_worker_fail(CpuWorker *worker, CUresult code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record_failure(worker, code, g_strdup_vprintf(format, arguments));
  va_end(arguments);
  cpu_worker_leave(worker);
}

void cpu_handle_fault(int signal, siginfo_t *info, void *context) {
  CpuWorker *worker = cpu_current_worker();
  // A helper that is out of memory ends in those two, perhaps with a lock held.
  if (!worker || !worker->kernel || signal == SIGABRT || signal == SIGTRAP)
    return;
  const ucontext_t *interrupted = context;
  worker->fault.signal = signal;
  worker->fault.code = info->si_code;
  worker->fault.address = cpu_device_address(info->si_addr);
  worker->fault.is_write = interrupted->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WAS_WRITE;
  pthread_sigmask(SIG_SETMASK, &interrupted->uc_sigmask, NULL);
  cpu_worker_leave(worker);
}

static const char *describe_address(const CpuMemory *memory, guint64 address) {
  if (address < NULL_PAGE_BYTES)
    return "through a null pointer";
  if (cpu_memory_is_scratch(memory, address))
    return "which is outside the block's shared memory and the thread's local memory";
  if (cpu_memory_owns(memory, address))
    return "which is out of bounds or has been freed";
  if (cpu_is_withheld(memory, address))
    return "which stands for another device's memory: cudaDeviceEnablePeerAccess gives access";
  if (cpu_pages_are_mapped(address, 1))
    return "which is host memory: a kernel cannot use a host pointer";
  return "which is not device memory";
}

static void record_signal(CpuWorker *worker) {
  if (worker->fault.signal != SIGSEGV && worker->fault.signal != SIGBUS)
    record_failure(worker, CUDA_ERROR_ILLEGAL_INSTRUCTION, g_strdup("illegal instruction"));
  else if (worker->fault.code == SI_KERNEL) // The processor does not say which, nor where.
    record_failure(worker, CUDA_ERROR_ILLEGAL_ADDRESS,
                   g_strdup("access through a wild or misaligned pointer"));
  else
    record_failure(
        worker, CUDA_ERROR_ILLEGAL_ADDRESS,
        g_strdup_printf("illegal %s address 0x%" G_GINT64_MODIFIER "x, %s",
                        worker->fault.is_write ? "write to" : "read of", worker->fault.address,
                        describe_address(worker->device->memory, worker->fault.address)));
}

static void run_items(void *data) {
  CpuWorker *worker = data;
  worker->work->run(worker->work, worker, worker->first_item, worker->item_count);
}

static void recover(CpuWorker *worker) {
  worker->has_left = FALSE;
  cpu_forget_frames((char *)__builtin_frame_address(0) - KERNEL_STACK_BYTES, KERNEL_STACK_BYTES);
  cpu_forget_frames(worker->signal_stack.ss_sp, worker->signal_stack.ss_size);
  fesetenv(FE_DFL_ENV);
  if (worker->fault.signal)
    record_signal(worker);
  worker->fault.signal = 0;
  // Its threads were left in mid-run.
  g_clear_pointer(&worker->exact, exact_block_free);
}

void cpu_worker_run(CpuWorker *worker, CpuWork *work, guint64 first, guint64 count) {
  worker->work = work;
  worker->first_item = first;
  worker->item_count = count;
  cpu_fiber_call(&worker->recovery, run_items, worker);
  if (worker->has_left)
    recover(worker);
  if (worker->kernel && cpu_failure_code(worker->device))
    cpu_name_interrupted_kernel(worker->device, worker->kernel);
  worker->kernel = NULL;
  worker->probe = NULL;
  cpu_worker_pass_output(worker);
}

void cpu_worker_pass_output(CpuWorker *worker) {
  cpu_output_add(&worker->device->output, stdout, worker->work->serial, worker->first_item,
                 worker->printed);
}

guint64 cpu_worker_reserve(CpuWorker *worker, CpuScratch *scratch, guint64 size) {
  if (scratch->address && scratch->size >= size)
    return scratch->address;
  cpu_memory_release(worker->device->memory, CPU_MEMORY_SCRATCH, scratch->address);
  scratch->size = cpu_round_up(MAX(size, 1), CPU_PAGE_BYTES);
  scratch->address = cpu_memory_allocate(worker->device->memory, CPU_MEMORY_SCRATCH, scratch->size);
  if (!scratch->address)
    cpu_worker_fail(worker, CUDA_ERROR_OUT_OF_MEMORY, "no memory for the threads of a block");
  return scratch->address;
}
