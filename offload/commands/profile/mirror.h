// Copies of a GPU's allocations on a CPU device. They have other addresses there, so each aligned
// word that holds an address in an allocation is changed to the address in its copy. Only what a
// launch can reach is copied. Not thread-safe.
#pragma once
#include "offload/commands/profile/snapshot.h"

typedef struct Mirror Mirror;

// The snapshot, which may be NULL, gets the allocations that it could not list when a launch first
// reaches them. The copies last until the CPU device is closed.
Mirror *mirror_new(Session *session, Device *cpu, Snapshot *snapshot);
void mirror_free(Mirror *mirror);

// Starts on a launch. Both devices must be idle from here until mirror_fill has returned.
void mirror_begin(Mirror *mirror);
// If the word is an address in any allocation of the GPU, changes it, and notes that the launch
// reaches that allocation. A copy keeps its address for as long as the allocation exists.
gboolean mirror_translate(Mirror *mirror, guint64 *word, GError **error);
// Copies the contents of the noted allocations, and of those that they point to.
gboolean mirror_fill(Mirror *mirror, GError **error);
