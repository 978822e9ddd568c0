// What the program has put in each context, and taking it out again.
#include "device/program/private.h"

static Residence *find(const DeviceProgram *program, const DeviceContext *context) {
  Residence *residence = program->residences;
  while (residence && residence->context != context)
    residence = residence->next;
  return residence;
}

Residence *program_residence_in(DeviceProgram *program, const DeviceContext *context) {
  Residence *residence = find(program, context);
  if (residence)
    return residence;
  residence = g_new(Residence, 1);
  *residence = (Residence){.next = program->residences,
                           .context = context,
                           .storage = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .dead_storage = g_array_new(FALSE, FALSE, sizeof(CUdeviceptr)),
                           .kernels = g_hash_table_new(g_str_hash, g_str_equal),
                           .dead_kernels = g_ptr_array_new_with_free_func(program_free_kernel)};
  return program->residences = residence;
}

void program_forget_residence(DeviceProgram *program, Residence *residence) {
  Residence **link = &program->residences;
  while (*link != residence)
    link = &(*link)->next;
  *link = residence->next;
  program_retire_kernels(residence, NULL);
  program_drop_dead_kernels(program, residence);
  g_ptr_array_unref(residence->dead_kernels);
  g_hash_table_unref(residence->kernels);
  g_array_unref(residence->dead_storage);
  g_hash_table_unref(residence->storage);
  g_free(residence);
}

// Its context is current.
static void sweep(DeviceProgram *program, Residence *residence, gboolean is_last) {
  if (!residence->dead_kernels->len && !residence->dead_storage->len)
    return;
  program_unload_dead_kernels(program, is_last);
  for (guint i = 0; i < residence->dead_storage->len; i++)
    device_driver(program->device)
        ->cuMemFree_v2(g_array_index(residence->dead_storage, CUdeviceptr, i));
  g_array_set_size(residence->dead_storage, 0);
}

void device_program_sweep(DeviceProgram *program) {
  DEVICE_EACH_CONTEXT (each, program->device) {
    PROGRAM_LOCK(program);
    Residence *residence = find(program, each.context);
    if (residence)
      sweep(program, residence, FALSE);
  }
}

void device_program_evict(DeviceProgram *program) {
  PROGRAM_LOCK(program);
  Residence *residence = find(program, device_context(program->device));
  if (!residence)
    return;
  program_retire_kernels(residence, NULL);
  g_autoptr(GList) variables = g_hash_table_get_keys(residence->storage);
  for (GList *variable = variables; variable; variable = variable->next)
    program_retire_storage(residence, variable->data);
  sweep(program, residence, TRUE);
  if (residence->upload_stream)
    device_driver(program->device)->cuStreamDestroy_v2(residence->upload_stream);
  program_forget_residence(program, residence);
}

void device_program_forget(DeviceProgram *program, const DeviceContext *context) {
  PROGRAM_LOCK(program);
  program->moves += context == program_home(program);
  Residence *residence = find(program, context);
  if (residence)
    program_forget_residence(program, residence);
}

void device_program_unload(DeviceProgram *program) {
  DEVICE_EACH_CONTEXT (each, program->device)
    device_program_evict(program);
}
