// What the commands say about one kernel: its counts, its estimated time, and what to try next.
#pragma once
#include "device/tools/estimate/estimate.h"

// The counts that describe a whole kernel, as X(enumerator, name).
#define REPORT_COUNTS(X)                                                                           \
  X(INSTRUCTIONS, "instructions")                                                                  \
  X(FLOPS, "flops")                                                                                \
  X(DOUBLE_FLOPS, "double_flops")                                                                  \
  X(HALF_FLOPS, "half_flops")                                                                      \
  X(TENSOR_FLOPS, "tensor_flops")                                                                  \
  X(SECTORS, "sectors")                                                                            \
  X(BANK_CONFLICTS, "bank_conflicts")                                                              \
  X(DIVERGENT_BRANCHES, "divergent_branches")                                                      \
  X(GLOBAL_BYTES, "global_bytes")                                                                  \
  X(SHARED_BYTES, "shared_bytes")                                                                  \
  X(LOCAL_BYTES, "local_bytes")                                                                    \
  X(L2_BYTES, "l2_bytes")                                                                          \
  X(DRAM_BYTES, "dram_bytes")

typedef enum {
#define X(enumerator, name) REPORT_##enumerator,
  REPORT_COUNTS(X)
#undef X
      REPORT_COUNT_COUNT
} ReportCount;

extern const char *const report_count_names[REPORT_COUNT_COUNT];

typedef struct {
  const ProfileKernel *kernel; // NULL if it has no counts at all.
  const Card *card;
  char *name; // Sanitised.
  ProfileLine total;
  guint64 launches, blocks, blocks_run;
  double measured; // Its time on the session's GPU, or NaN.
  // Why there is no estimate, as a sanitised sentence, or NULL. Counts of caches are then 0.
  char *problem;
  Estimate estimate;
  double counts[REPORT_COUNT_COUNT];
  double intensity; // Floating-point operations for each byte of DRAM traffic, or 0.
  GPtrArray *notes; // Sentences on what may make the estimate wrong.
} Report;

// The kernel must outlive the report.
Report report_new(Estimator *estimator, const ProfileKernel *kernel);
Report report_without_counts(Estimator *estimator, const char *linker_name, const char *problem);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

// Such as "gemm.cu:12", sanitised. The caller frees it.
char *report_place(CpuPlace place);
