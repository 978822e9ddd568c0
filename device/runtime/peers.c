// The runtime API's calls for the access of one device to another's memory.
#include "device/runtime/entries.h"
#include "device/runtime/errors.h"
#include "device/runtime/queries.h"
#include "device/runtime/reset.h"
#include "device/runtime/settings.h"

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

// The runtime API and the Driver API use the same numbers for the attributes.
static cudaError_t cudaDeviceGetP2PAttribute(int *value, int attribute, int from, int to) {
  RUNTIME_NOT_NULL(value);
  RUNTIME_TRY(check_pair(from, to));
  return RUNTIME_DRIVER(cuDeviceGetP2PAttribute, value, attribute, runtime_handle(from),
                        runtime_handle(to));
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
  runtime_note_peer_access(runtime, runtime_ordinal(), peer, TRUE);
  return cudaSuccess;
}

static cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  Runtime *runtime = runtime_current();
  RUNTIME_TRY(check_access_change(peer));
  DeviceContext *context = runtime_primary(peer);
  runtime_notice_reset(runtime, context);
  runtime_note_peer_access(runtime, runtime_ordinal(), peer, FALSE);
  return context && context->is_active ? RUNTIME_DRIVER(cuCtxDisablePeerAccess, context->handle)
                                       : runtime_result(cudaErrorPeerAccessNotEnabled);
}

const RuntimeEntry runtime_peer_entries[] = {
    RUNTIME_ENTRY(cudaDeviceCanAccessPeer),
    RUNTIME_ENTRY(cudaDeviceGetP2PAttribute),
    RUNTIME_ENTRY(cudaDeviceEnablePeerAccess),
    RUNTIME_ENTRY(cudaDeviceDisablePeerAccess),
    {NULL},
};
