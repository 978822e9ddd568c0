// Device memory that an embedding program holds. It ends with its context, perhaps unseen, and the
// address may then be given to someone else. So each allocation is known by the driver's buffer id,
// which is never used twice in a process.
#include "offload/session/interpreter.h"
#include "tandem/launch.h"

// 0 if no allocation holds the address.
static guint64 buffer_id(TandemInterpreter *self, const void *memory) {
  unsigned long long id = 0;
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  CUresult result = device_driver(self->device)
                        ->cuPointerGetAttributes(1, &wanted, &(void *){&id}, (CUdeviceptr)memory);
  return result == CUDA_SUCCESS ? id : 0;
}

void *tandem_allocate(TandemInterpreter *interpreter, size_t size) {
  if (!call_begin(interpreter))
    return NULL;
  // Not by the runtime, which would free it with what cells have allocated.
  g_autoptr(GError) error = NULL;
  CUdeviceptr address = 0;
  CUresult result = device_driver(interpreter->device)->cuMemAlloc_v2(&address, size);
  void *memory = device_check(result, "allocate device memory", &error) ? (void *)address : NULL;
  if (memory)
    g_hash_table_insert(interpreter->allocations, memory, (void *)buffer_id(interpreter, memory));
  else
    call_fail(interpreter, NULL, "%s", error->message);
  call_end(interpreter);
  return memory;
}

static guint64 live_id(TandemInterpreter *self, const void *memory) {
  guint64 id = (guint64)g_hash_table_lookup(self->allocations, memory);
  return id && id == buffer_id(self, memory) ? id : 0;
}

unsigned long long tandem_allocation_id(TandemInterpreter *interpreter, const void *memory) {
  if (interpreter->result.status == TANDEM_FATAL)
    return 0;
  runtime_notice_resets(interpreter->runtime);
  return live_id(interpreter, memory);
}

const TandemResult *tandem_deallocate(TandemInterpreter *interpreter, void *memory) {
  if (!call_begin(interpreter))
    return tandem_result(interpreter);
  g_autoptr(GError) error = NULL;
  gboolean is_live = live_id(interpreter, memory) != 0;
  if (!g_hash_table_remove(interpreter->allocations, memory) && memory)
    call_fail(interpreter, NULL, "%p is not memory from tandem_allocate", memory);
  else if (is_live &&
           !device_check(device_driver(interpreter->device)->cuMemFree_v2((CUdeviceptr)memory),
                         "free device memory", &error))
    call_fail(interpreter, NULL, "%s", error->message);
  return call_end(interpreter);
}
