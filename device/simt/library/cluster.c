// Thread block clusters: their special registers, distributed shared memory, and their barrier.
#include "device/simt/library/cluster.h"

#define REGISTER(name, value)                                                                      \
  uint32_t nvvm_read_ptx_sreg_##name(void) { return value; }
#define SIZE(number) cpu_cluster_fact(simt_context(), CPU_CLUSTER_SIZE_X + (number))
#define CLUSTER_AXIS(axis, number)                                                                 \
  REGISTER(clusterid_##axis, simt_block_##axis() / SIZE(number))                                   \
  REGISTER(nclusterid_##axis, simt_grid_size_##axis() / SIZE(number))                              \
  REGISTER(cluster_ctaid_##axis, simt_block_##axis() % SIZE(number))                               \
  REGISTER(cluster_nctaid_##axis, SIZE(number))
CLUSTER_AXIS(x, 0)
CLUSTER_AXIS(y, 1)
CLUSTER_AXIS(z, 2)
REGISTER(cluster_ctarank, cluster_rank())
REGISTER(cluster_nctarank, cluster_blocks())

bool nvvm_is_explicit_cluster(void) {
  return cpu_cluster_fact(simt_context(), CPU_CLUSTER_IS_EXPLICIT);
}

bool nvvm_isspacep_shared_cluster(const void *pointer) { return is_in_cluster(pointer); }

uint32_t nvvm_getctarank(const void *pointer) {
  return cluster_offset(pointer) / CPU_CLUSTER_STRIDE;
}

// These compute with integers, so that no analysis takes a result for a pointer into the block's
// own shared memory. A rank that the cluster lacks gives a distant address, which faults if it is
// used.
void *nvvm_mapa(const void *pointer, uint32_t rank) {
  int64_t target = rank < cluster_blocks() ? rank : CPU_CLUSTER_ABSENT_RANK;
  return (void *)((uint64_t)pointer + (target - nvvm_getctarank(pointer)) * CPU_CLUSTER_STRIDE);
}

void *system_ptx_cluster_pointer(int32_t address) {
  return (void *)((uint64_t)simt_shared() + (int64_t)address);
}

uint32_t system_ptx_cluster_address(const void *pointer) {
  return (uint64_t)pointer - (uint64_t)simt_shared();
}

// Native code counts the arrivals, and adds 1 to the second word when all are in.
static uint32_t current_phase(void) {
  return __atomic_load_n(cpu_cluster_barrier(simt_context()) + 1, __ATOMIC_RELAXED);
}

// The accesses to the first and third words only tell the checker what the barrier orders. Phases
// use them in turn, since a thread may arrive again before another has left its wait.
static uint32_t *ordering_word(uint32_t phase) {
  return cpu_cluster_barrier(simt_context()) + (phase & 1) * 2UL;
}

#define ARRIVE(name, ordering)                                                                     \
  void name(void) {                                                                                \
    __atomic_fetch_add(ordering_word(current_phase()), 1, ordering);                               \
    call_alone(SIMT_ARRIVE_IN_CLUSTER, 0);                                                         \
  }
ARRIVE(nvvm_barrier_cluster_arrive, __ATOMIC_RELEASE)
ARRIVE(nvvm_barrier_cluster_arrive_relaxed, __ATOMIC_RELAXED)

// Lanes that wait together leave together, so the wide engine can see that the loop is uniform.
void nvvm_barrier_cluster_wait(void) {
  bool waits = true;
  uint32_t awaited = 0;
  do {
    call_alone(SIMT_WAIT_IN_CLUSTER, 0);
    awaited = cpu_warp_get32(simt_context(), thread_rank(), 0);
    waits = current_phase() == awaited;
  } while (simt_ballot(simt_active_mask(), waits));
  (void)__atomic_load_n((volatile uint32_t *)ordering_word(awaited), __ATOMIC_ACQUIRE);
}

// lower/copies.c adds a call wherever a thread exits.
void system_ptx_cluster_leave(void) { call_alone(SIMT_LEAVE_CLUSTER, 0); }
