// The part of the checker that lasts from one launch to the next. A Checker owns the regions and
// the reports.
#pragma once
#include "device/cpu/tool.h"
#include "device/tools/check/check.h"

#include <stdatomic.h>

typedef enum { CHECK_GLOBAL, CHECK_SHARED, CHECK_LOCAL, CHECK_PARAMETERS } CheckSpace;

// An allocation or a variable.
typedef struct {
  guint64 start, size;
  guint8 *initialized; // A flag for each byte, or NULL if all count as initialised.
  // All of the flags are known to be set. Whoever clears a flag clears this too.
  atomic_bool is_initialized;
  CheckSpace space;
  atomic_bool is_freed;
  gboolean must_be_freed; // The region is a leak if the program does not free it.
  gboolean is_on_heap;    // The region comes from malloc in a kernel.
  gboolean is_hosts_too;  // The region is managed, pinned or registered.
  gboolean is_poisoned;   // Its uninitialised words hold a pattern. See initialization.c.
  guint64 id;             // That of the CpuAllocation.
  const char *name;       // Set only for a __shared__ variable.
  struct CheckRun *run;   // Likewise: the run whose block has the variable.
  CheckPlace made, freed;
} CheckRegion;

// What a checker that is not thorough has a limited allowance for. checker.c gives the units.
typedef enum {
  CHECK_ON_ALLOCATIONS,
  CHECK_ON_FLAGS,
  CHECK_ON_ACTIVITIES,
  CHECK_ON_GRAPHS,
  CHECK_ON_HOST,
  CHECK_ALLOWANCES
} CheckAllowance;

struct Checker {
  CpuTool tool;
  CheckTrace trace;
  void *trace_data;
  guint64 most_shadow_bytes;
  // TRUE if every launch is checked whole, and FALSE if checking must stay within `budget`.
  gboolean is_thorough;
  struct CheckBudget *budget;
  atomic_bool has_flags; // Some region may have initialisation flags.
  CpuDevice *device;
  _Atomic gint64 allowances[CHECK_ALLOWANCES];
  _Atomic guint64 quarantine_bytes;
  _Atomic guint64 highest_id; // No allocation with a higher id has a region.
  struct CheckActivities *activities;
  atomic_bool has_streams;  // Work in different streams may run at the same time.
  atomic_uint host_regions; // How many live allocations the host can access too.
  _Atomic guint64 registered_start, registered_end; // These enclose all registered memory.

  GMutex lock;     // Guards the remaining fields.
  GTree *regions;  // Global memory, by address. A freed region stays until its address is reused.
  guint running;   // How many launches are unfinished.
  GSList *retired; // Regions and flags to free once no running launch can point to them.
  guint64 launches;
  GPtrArray *reports;
  GHashTable *reports_by_key;
};

// A range of global memory that a launch has used.
typedef struct {
  guint64 address, size;
  CpuPlace place;
  gboolean is_write;
  gboolean is_atomic; // The access is atomic or volatile, with the scope of the device or wider.
} CheckUse;

// launch.c
extern const CpuToolOps check_ops;

// checker.c
// The allocation that holds the address, or else the nearest one within `reach` bytes, or NULL.
CheckRegion *check_find_global(Checker *checker, guint64 address, guint64 reach);
// Whether the allocation is managed, pinned or registered.
gboolean check_is_hosts_too(const CpuAllocation *allocation);
// The allocation that holds the address, or NULL. The caller holds the lock.
CheckRegion *check_region_at(Checker *checker, guint64 address);
// Frees a region or its flags once no launch can be using them. The caller holds the lock.
void check_retire(Checker *checker, void *block);
// Keeps regions and their flags valid from the first call to the second.
void check_hold_regions(Checker *checker);
void check_release_regions(Checker *checker);
// Takes the amount from an allowance, and returns FALSE if that is used up.
gboolean check_spend(Checker *checker, CheckAllowance allowance, guint64 amount);

// initialization.c
// Gives a new allocation flags, if it starts uninitialised and they can be afforded.
void check_add_flags(Checker *checker, CheckRegion *region, CpuMemoryKind kind);
// Sets the flags in and around the range for the bytes that host code has written, if the region is
// managed memory. Call it before reporting an uninitialised read, and then read the flags again.
void check_notice_host_writes(const CheckRegion *region, guint64 offset, guint64 size);
// Called on the launching thread for each launch that is not checked whole. Afterwards, all memory
// that is already allocated counts as initialised.
void check_launch_unchecked(Checker *checker);

// activities.c
struct CheckActivities *check_activities_new(void);
void check_activities_free(struct CheckActivities *activities);
CpuQueueObserver check_activities_observer(Checker *checker);
// Reports the races of the accesses that host code has made so far.
void check_flush_host_accesses(Checker *checker);
// Called on the launching thread for a launch that is checked, whole or in part, before its work is
// submitted. Regions and their flags stay valid until the matching check_end_launch.
void check_begin_launch(Checker *checker, CpuWork *work);
// Whether anything outside a running launch could race with its accesses to this global region.
gboolean check_wants_uses(Checker *checker, const CheckRegion *region);
// Called under the queue's lock. `kernel` is the linker name, and `trace` the place of the launch.
// Takes ownership of `uses`, which is NULL or holds CheckUses, each within one region.
void check_end_launch(Checker *checker, CpuWork *work, const char *kernel, const void *trace,
                      GArray *uses);

// reports.c
typedef enum {
  CHECK_OUT_OF_BOUNDS,
  CHECK_USE_AFTER_FREE,
  CHECK_MISALIGNED,
  CHECK_UNINITIALIZED,
  CHECK_OTHER_DEVICE,
  CHECK_BAD_FREE,
  CHECK_RACE,
  CHECK_STREAM_RACE,
  CHECK_HOST_RACE,
  CHECK_DIVERGENCE,
  CHECK_BAD_MASK,
  CHECK_INCOMPLETE, // A warning.
  CHECK_IDIOM,      // A warning about a racy idiom that works on every GPU.
  CHECK_IN_FLIGHT,  // A use of the target of an asynchronous copy before the wait for it.
  CHECK_TILE_IN_USE,
  CHECK_ACCUMULATOR_IN_USE,
  CHECK_NO_PROXY_FENCE,
  CHECK_NO_PRODUCT_FENCE, // A warning, since ptxas supplies the fence.
  CHECK_ABSENT_BLOCK,
  CHECK_FINDINGS
} CheckFinding;

// A report, with the fields that are needed to order reports and to drop duplicates.
typedef struct {
  CheckReport report;
  CheckFinding finding;
  CheckPlace places[2]; // With `finding`, these identify the report. Only a race has two.
  guint64 launch, block;
  guint64 region; // Equal for reports on the same allocation or variable.
} CheckDraft;

void check_reports_init(Checker *checker);
void check_reports_clear(Checker *checker);
CheckDraft *check_draft_new(CheckFinding finding, CheckPlace place, char *text);
void check_note(CheckDraft *draft, CheckPlace place, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Adds notes that give the address's offset in the region, and where the region was allocated and
// freed. Does nothing if `region` is NULL.
void check_note_region(CheckDraft *draft, const CheckRegion *region, guint64 address);
// Whether a finding between these two places has been submitted since the reports were last taken.
gboolean check_is_reported(Checker *checker, CheckFinding finding, const CheckPlace places[2]);
// Takes ownership of the draft.
void check_submit(Checker *checker, CheckDraft *draft);
// The C++ name of a kernel, cut short if it is long. The caller frees it.
char *check_name_kernel(const char *linker_name);
const char *check_name_space(CheckSpace space);
const char *check_name_bad_free(const CheckRegion *region, guint64 address);
