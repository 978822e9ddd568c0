// A CPU device on which a GPU's launches are run first, over a copy of their memory, so that the
// profiler can count them. Nothing that they write or print there has any effect. Thread-safe.
#pragma once
#include "offload/commands/profile/snapshot.h"
#include "offload/commands/profile/timeline.h"

typedef struct Replica Replica;

// The snapshot is as for mirror_new.
Replica *replica_new(Session *session, Snapshot *snapshot, GError **error);
Device *replica_device(const Replica *replica);
// A TimelineObserver whose data is the replica. It waits for the GPU, and then runs the launch.
void replica_run(const TimelineLaunch *launch, void *data);
// Why a launch of the kernel with this linker name could not be run, or NULL.
const char *replica_problem(const Replica *replica, const char *kernel);
void replica_free(Replica *replica);
