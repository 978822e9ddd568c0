// Connects the runs of a cluster's blocks. They are all on one thread, so they need no lock. An
// access to another block's shared memory uses that block's regions, flags and shadows.
#include "device/cpu/cluster.h"
#include "device/tools/check/private.h"

gboolean check_has_neighbours(const CheckRun *run) {
  return run->worker->cluster && run->worker->cluster->count > 1;
}

CheckRun *check_run_at(CheckRun *run, guint64 address) {
  const CpuWorker *worker = run->worker;
  int rank = worker->cluster ? cpu_cluster_rank_at(worker, address) : -1;
  return rank < 0 ? run : (CheckRun *)worker->cluster->workers[rank]->observer;
}

void check_report_absent_block(CheckRun *run, guint32 site, guint rank, guint64 address) {
  const CpuCluster *cluster = run->worker->cluster;
  int other = cpu_cluster_rank_at(run->worker, address);
  gboolean has_ended = (cluster->ended >> other & 1) != 0;
  if ((cluster->started >> other & 1 && !has_ended) || !check_is_new(run, CHECK_ABSENT_BLOCK, site))
    return;
  CheckDraft *draft = check_draft(run, CHECK_ABSENT_BLOCK, site, rank,
                                  "%s in the shared memory of the block of rank %d, which %s",
                                  check_name_access(&run->sites[site]), other,
                                  has_ended ? "has exited" : "has not started");
  check_note(draft, draft->places[0], "synchronise the cluster %s",
             has_ended ? "before its blocks exit" : "first");
  check_submit(run->launch->checker, draft);
}

void check_pause_together(const CheckRun *run) {
  const CpuCluster *cluster = run->worker->cluster;
  gboolean is_paused = run->is_paused;
  for (int is_setting = FALSE; cluster && is_setting <= TRUE; is_setting++)
    for (guint rank = 0; rank < cluster->count; rank++) {
      CheckRun *other = (CheckRun *)cluster->workers[rank]->observer;
      if (other)
        other->is_paused = is_paused = is_paused || other->is_paused;
    }
}
