// Access between the devices that the CPU device presents. Each can be a peer of every other.
#include "device/driver/cpu/entries.h"

enum { P2P_PERFORMANCE_RANK = 1, P2P_ONLY_PARTIAL_ATOMICS = 5 };

CUresult cpu_cuDeviceCanAccessPeer(int *can_access, CUdevice ordinal, CUdevice peer) {
  CPU_ENTER();
  CPU_TRY(cpu_check_ordinal(device, ordinal));
  CPU_TRY(cpu_check_ordinal(device, peer));
  CPU_REQUIRE(can_access, CUDA_ERROR_INVALID_VALUE);
  *can_access = ordinal != peer;
  return CUDA_SUCCESS;
}

CUresult cpu_cuDeviceGetP2PAttribute(int *value, int attribute, CUdevice from, CUdevice to) {
  int can_access = FALSE;
  CPU_TRY(cpu_cuDeviceCanAccessPeer(&can_access, from, to));
  CPU_REQUIRE(can_access, CUDA_ERROR_INVALID_DEVICE);
  CPU_REQUIRE(value && attribute >= 1 && attribute <= P2P_ONLY_PARTIAL_ATOMICS,
              CUDA_ERROR_INVALID_VALUE);
  *value = attribute != P2P_PERFORMANCE_RANK && attribute != P2P_ONLY_PARTIAL_ATOMICS;
  return CUDA_SUCCESS;
}

gboolean cpu_context_reaches(const CpuContext *context, const CpuAllocation *allocation) {
  if (allocation->kind != CPU_MEMORY_DEVICE || allocation->is_pooled ||
      allocation->ordinal == context->ordinal)
    return TRUE;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->device->lock);
  return g_slist_find(context->peers, allocation->context) != NULL;
}

// Returns whether access had been given.
static gboolean set_access(CpuContext *context, CpuContext *peer, gboolean is_given) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->device->lock);
  gboolean was_given = g_slist_find(context->peers, peer) != NULL;
  context->peers = g_slist_remove(context->peers, peer);
  if (is_given)
    context->peers = g_slist_prepend(context->peers, peer);
  return was_given;
}

void cpu_disable_peers(CpuContext *context) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->device->lock);
  g_clear_slist(&context->peers, NULL);
  // Access to one that never comes back is to nothing, so the others need not be searched.
  if (context->is_destroyed && context != context->device->primaries[context->ordinal])
    return;
  GHashTableIter all;
  g_hash_table_iter_init(&all, context->device->contexts);
  for (CpuContext *other = NULL; g_hash_table_iter_next(&all, (void **)&other, NULL);)
    other->peers = g_slist_remove(other->peers, context);
}

CUresult cpu_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  CPU_ENTER_CONTEXT();
  CPU_TRY(cpu_check_context(device, peer));
  CPU_REQUIRE(peer != context, CUDA_ERROR_INVALID_CONTEXT);
  CPU_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(peer->ordinal != context->ordinal, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  return set_access(context, peer, TRUE) ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
}

// What was launched while access was on keeps it.
CUresult cpu_cuCtxDisablePeerAccess(CUcontext peer) {
  CPU_ENTER_CONTEXT();
  CPU_TRY(cpu_check_context(device, peer));
  CPU_REQUIRE(peer != context, CUDA_ERROR_INVALID_CONTEXT);
  CPU_REQUIRE(cpu_cuCtxSynchronize() != CUDA_ERROR_NOT_PERMITTED, CUDA_ERROR_NOT_PERMITTED);
  return set_access(context, peer, FALSE) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}
