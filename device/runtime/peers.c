// Devices' access to each other's memory.
#include "device/runtime/private.h"

static cudaError_t cudaDeviceCanAccessPeer(int *can_access, int ordinal, int peer) {
  RUNTIME_NOT_NULL(can_access);
  RUNTIME_TRY(runtime_check_device(ordinal));
  RUNTIME_TRY(runtime_check_device(peer));
  *can_access = FALSE;
  return ordinal == peer ? cudaSuccess
                         : RUNTIME_DRIVER(cuDeviceCanAccessPeer, can_access,
                                          runtime_handle(ordinal), runtime_handle(peer));
}

static cudaError_t check_pair(int ordinal, int peer) {
  RUNTIME_TRY(runtime_check_device(ordinal));
  RUNTIME_TRY(runtime_check_device(peer));
  RUNTIME_REQUIRE(ordinal != peer, cudaErrorInvalidDevice, "device %d is not its own peer", peer);
  return cudaSuccess;
}

// The two APIs number the attributes alike.
static cudaError_t cudaDeviceGetP2PAttribute(int *value, int attribute, int from, int to) {
  RUNTIME_NOT_NULL(value);
  RUNTIME_TRY(check_pair(from, to));
  return RUNTIME_DRIVER(cuDeviceGetP2PAttribute, value, attribute, runtime_handle(from),
                        runtime_handle(to));
}

// Returns whether access had been given.
static gboolean note_access(Runtime *runtime, int ordinal, int peer, gboolean is_given) {
  RUNTIME_LOCK(runtime);
  guint64 bit = (guint64)1 << peer, earlier = runtime->peers[ordinal];
  runtime->peers[ordinal] = is_given ? earlier | bit : earlier & ~bit;
  return (earlier & bit) != 0;
}

static cudaError_t check_access_change(int peer) {
  const DeviceContext *context = runtime_context();
  RUNTIME_REQUIRE(!context || context->kind == CONTEXT_PRIMARY, cudaErrorIncompatibleDriverContext,
                  "a context from cuCtxCreate is current, so use the Driver API's call");
  return check_pair(runtime_ordinal(), peer);
}

static cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  Runtime *runtime = runtime_current();
  RUNTIME_TRY(check_access_change(peer));
  RUNTIME_TRY(runtime_start_device(peer));
  RUNTIME_TRY(RUNTIME_DRIVER(cuCtxEnablePeerAccess, runtime_primary(peer)->handle, flags));
  note_access(runtime, runtime_ordinal(), peer, TRUE);
  return cudaSuccess;
}

static cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  Runtime *runtime = runtime_current();
  RUNTIME_TRY(check_access_change(peer));
  DeviceContext *context = runtime_primary(peer);
  runtime_notice_reset(runtime, context);
  note_access(runtime, runtime_ordinal(), peer, FALSE);
  return context && context->is_active ? RUNTIME_DRIVER(cuCtxDisablePeerAccess, context->handle)
                                       : runtime_result(cudaErrorPeerAccessNotEnabled);
}

// A kernel that is still using the access has to finish first.
static void take_back(Runtime *runtime, int ordinal, int peer) {
  if (!note_access(runtime, ordinal, peer, FALSE))
    return;
  DEVICE_USE(runtime->device, device_primary(runtime->device, ordinal)->handle);
  if (device_is_gpu(runtime->device)) // The CPU device waits by itself, and spoils no capture.
    runtime->driver->cuCtxSynchronize();
  runtime->driver->cuCtxDisablePeerAccess(device_primary(runtime->device, peer)->handle);
}

void runtime_disable_peers(Runtime *runtime, int ordinal) {
  for (int other = 0; other < device_count(runtime->device); other++) {
    take_back(runtime, ordinal, other);
    take_back(runtime, other, ordinal);
  }
}

void runtime_forget_peers(Runtime *runtime, int ordinal) {
  for (int other = 0; other < device_count(runtime->device); other++) {
    note_access(runtime, ordinal, other, FALSE);
    note_access(runtime, other, ordinal, FALSE);
  }
}

const RuntimeEntry runtime_peer_entries[] = {
    RUNTIME_ENTRY(cudaDeviceCanAccessPeer),
    RUNTIME_ENTRY(cudaDeviceGetP2PAttribute),
    RUNTIME_ENTRY(cudaDeviceEnablePeerAccess),
    RUNTIME_ENTRY(cudaDeviceDisablePeerAccess),
    {NULL},
};
