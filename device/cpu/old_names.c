// The previous interface of this folder, until device/driver has moved to the new one.
#include "device/cpu/context.h"

CpuQueue *cpu_old_queue_new(CpuDevice *device) {
  cpu_failure_init(&device->first_failure);
  CpuResources resources = {&device->first_failure, device->memory, &device->output,
                            device->multiprocessors, device};
  return (cpu_queue_new)(resources, device->threads);
}
