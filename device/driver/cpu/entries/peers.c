// The entries for access and copies between the devices that the CPU device presents. Each device
// can be a peer of every other.
#include "device/driver/cpu/entries/allocations.h"
#include "device/driver/cpu/entries/contexts.h"
#include "device/driver/cpu/entries/copies.h"
#include "device/driver/cpu/entries/streams.h"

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

// Returns whether access was enabled before.
static gboolean set_access(CpuContext *context, CpuContext *peer, gboolean is_enabled) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&context->device->lock);
  gboolean was_enabled = g_slist_find(context->peers, peer) != NULL;
  context->peers = g_slist_remove(context->peers, peer);
  if (is_enabled)
    context->peers = g_slist_prepend(context->peers, peer);
  return was_enabled;
}

CUresult cpu_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  CPU_ENTER_CONTEXT();
  CPU_TRY(cpu_check_context(device, peer));
  CPU_REQUIRE(peer != context, CUDA_ERROR_INVALID_CONTEXT);
  CPU_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  CPU_REQUIRE(peer->ordinal != context->ordinal, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  return set_access(context, peer, TRUE) ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
}

// This waits for the context, because the kernels that were launched while access was enabled may
// still use it.
CUresult cpu_cuCtxDisablePeerAccess(CUcontext peer) {
  CPU_ENTER_CONTEXT();
  CPU_TRY(cpu_check_context(device, peer));
  CPU_REQUIRE(peer != context, CUDA_ERROR_INVALID_CONTEXT);
  CPU_REQUIRE(cpu_cuCtxSynchronize() != CUDA_ERROR_NOT_PERMITTED, CUDA_ERROR_NOT_PERMITTED);
  return set_access(context, peer, FALSE) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

static gboolean is_host_side(CpuDevice *device, CUmemorytype type, CUdeviceptr address) {
  CpuAllocation found;
  return type == CU_MEMORYTYPE_HOST ||
         (cpu_memory_find(device->memory, address, &found) && cpu_is_host_memory(&found));
}

// The copy comes after the earlier work, and before the later work, of both contexts and of the
// current one. The host waits for it only if it could otherwise see the copy unfinished.
CUresult cpu_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy) {
  CPU_ENTER_CONTEXT();
  CPU_REQUIRE(copy, CUDA_ERROR_INVALID_VALUE);
  CPU_TRY(cpu_check_context(device, copy->dstContext));
  CPU_TRY(cpu_check_context(device, copy->srcContext));
  CpuStream *stream = NULL;
  CPU_TRY(cpu_find_stream(device, NULL, &stream));
  CpuContext *contexts[] = {context, copy->dstContext, copy->srcContext};
  for (gsize i = 0; i < G_N_ELEMENTS(contexts); i++)
    cpu_stream_await_context(stream, contexts[i]);
  CPU_TRY(cpu_cuMemcpy3DAsync_v2(&(DriverPeerCopy){.peer = *copy}.plain, NULL));
  if (context->flags & CU_CTX_SYNC_MEMOPS ||
      is_host_side(device, copy->dstMemoryType, copy->dstDevice) ||
      is_host_side(device, copy->srcMemoryType, copy->srcDevice))
    return cpu_cuStreamSynchronize(NULL);
  g_autoptr(CpuWork) end = cpu_stream_mark(device, stream);
  for (gsize i = 0; i < G_N_ELEMENTS(contexts); i++)
    cpu_context_await(contexts[i], end);
  return CUDA_SUCCESS;
}

CUresult cpu_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t bytes) {
  CPU_ENTER();
  CPU_TRY(cpu_check_context(device, to_context));
  CPU_TRY(cpu_check_context(device, from_context));
  CPU_REQUIRE(!bytes || (cpu_resolve_range(device, to, 1) && cpu_resolve_range(device, from, 1)),
              CUDA_ERROR_INVALID_VALUE);
  DriverPeerCopy copy = {.plain = cpu_linear_copy(to, from, bytes)};
  copy.peer.dstContext = to_context;
  copy.peer.srcContext = from_context;
  return cpu_cuMemcpy3DPeer(&copy.peer);
}
