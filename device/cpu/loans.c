#include "device/cpu/loans.h"

#include "base/util/error.h"
#include "device/cpu/pages.h"
#include "device/simt/address.h"
#include "device/target/capacity.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // From Linux 5.14.
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

// A loan that has to copy its ends copies everything, unless it can move this many bytes.
enum { FEWEST_MOVED_BYTES = 32 << 10, WAIT_NANOSECONDS = 100000 };
enum { READ_WRITE = PROT_READ | PROT_WRITE };

typedef struct {
  guint64 start, end;
  gboolean owns_pages;
  guint64 mapped_start, mapped_end; // The backing pages that no earlier loan has mapped.
  guint64 moved_start, moved_end;   // The pages that have moved.
  guint64 first;                    // The bytes before this are in pages that earlier loans moved.
} Loan;

struct CpuLoans {
  CpuMemory *memory;
  GArray *each; // Of Loan, by address.
};

// This is global because a signal handler takes no context.
static struct {
  GMutex lock;
  _Atomic guint32 generation; // Odd while there are loans.
  _Atomic pid_t lender;
  _Atomic guint64 retried; // The generation and the thread of the last access that was retried.
  const GArray *each;      // The loans that exist. Only the lender reads this.
} process;

gboolean cpu_loans_exist(void) { return process.generation % 2 != 0; }

// A loan may end between a fault and its handler, so each thread's first fault since then is
// retried too.
static gboolean may_be_lent(void) {
  if (cpu_loans_exist() && process.lender == gettid())
    return FALSE;
  while (cpu_loans_exist())
    nanosleep(&(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL);
  guint64 attempt = (guint64)process.generation << 32 | (guint32)gettid();
  return atomic_exchange(&process.retried, attempt) != attempt;
}

gboolean cpu_loans_resolve_fault(const siginfo_t *info) {
  return info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR && may_be_lent();
}

gboolean cpu_loans_overlap(guint64 address, guint64 size) {
  const GArray *each = cpu_loans_exist() && process.lender == gettid() ? process.each : NULL;
  for (guint i = 0; each && i < each->len; i++) {
    const Loan *loan = &g_array_index(each, Loan, i);
    if (address < MAX(loan->end, loan->moved_end) &&
        address + size > MIN(loan->start, loan->moved_start))
      return TRUE;
  }
  return FALSE;
}

void *cpu_loans_find_bytes(const void *address) {
  return cpu_loans_overlap((guint64)address, 1) ? cpu_backing((guint64)address) : (void *)address;
}

gboolean cpu_can_lend(guint64 address) { return address > (guint64)-CPU_BACKING_OFFSET; }

static guint64 page_of(guint64 address) { return address / CPU_PAGE_BYTES * CPU_PAGE_BYTES; }

// As when malloc fails in GLib, there is no way to go on.
static void map_afresh(void *start, gsize size) {
  if (mmap(start, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != start)
    g_error("cannot map %zu bytes: %s", size, g_strerror(errno));
}

// The host's addresses stay mapped, so that no other mapping takes them. This fails for memory that
// is read-only or in several mappings, and before Linux 5.14.
static gboolean move_out(guint64 start, gsize size) {
  void *host = (void *)start, *backing = cpu_backing(start);
  if (madvise(host, CPU_PAGE_BYTES, MADV_POPULATE_WRITE) != 0)
    return FALSE;
  gboolean has_moved = mprotect(host, size, PROT_NONE) == 0 &&
                       mremap(host, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
                              backing) == backing;
  mprotect(has_moved ? backing : host, size, READ_WRITE);
  // mremap unmaps its target before it looks at its source.
  if (!has_moved)
    map_afresh(backing, size);
  return has_moved;
}

static void copy_out(guint64 start, guint64 end) {
  if (start < end)
    memcpy(cpu_backing(start), (void *)start, end - start);
}

// Memory that kernels have not changed may be read-only.
static void copy_back(guint64 start, guint64 end) {
  if (start < end && memcmp((void *)start, cpu_backing(start), end - start) != 0)
    memcpy((void *)start, cpu_backing(start), end - start);
}

static gboolean lend(Loan *loan, const Loan *earlier) {
  loan->first = MAX(loan->start, MAX(earlier->first, earlier->moved_end));
  loan->mapped_start = MAX(page_of(loan->start), earlier->mapped_end);
  loan->mapped_end = cpu_round_up(loan->end, CPU_PAGE_BYTES);
  void *backing = cpu_backing(loan->mapped_start);
  gsize size = loan->mapped_end - loan->mapped_start;
  if (size &&
      mmap(backing, size, READ_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != backing)
    return FALSE;
  loan->moved_start =
      loan->owns_pages ? loan->mapped_start : cpu_round_up(loan->start, CPU_PAGE_BYTES);
  loan->moved_end = loan->owns_pages ? loan->mapped_end : page_of(loan->end);
  gint64 whole = (gint64)(loan->moved_end - loan->moved_start);
  if (whole <= 0 || (!loan->owns_pages && whole < FEWEST_MOVED_BYTES) ||
      !move_out(loan->moved_start, (gsize)whole))
    loan->moved_start = loan->moved_end = loan->end;
  copy_out(loan->first, loan->moved_start);
  copy_out(loan->moved_end, loan->end);
  return TRUE;
}

static void take_back(const Loan *loan) {
  gsize moved = loan->moved_end - loan->moved_start;
  void *host = (void *)loan->moved_start;
  if (moved && mremap(cpu_backing(loan->moved_start), moved, moved, MREMAP_MAYMOVE | MREMAP_FIXED,
                      host) != host) {
    map_afresh(host, moved);
    copy_back(loan->moved_start, loan->moved_end);
  }
  copy_back(loan->first, loan->moved_start);
  copy_back(loan->moved_end, loan->end);
  munmap(cpu_backing(loan->mapped_start), loan->mapped_end - loan->mapped_start);
}

static int compare_loans(const void *left, const void *right) {
  guint64 first = ((const Loan *)left)->start, second = ((const Loan *)right)->start;
  return (first > second) - (first < second);
}

static GArray *merge(CpuMemory *memory, const CpuLoanRange *ranges, guint count) {
  GArray *each = g_array_new(FALSE, FALSE, sizeof(Loan));
  CpuAllocation known;
  for (const CpuLoanRange *range = ranges; range < ranges + count; range++)
    if (range->size && !cpu_memory_owns(memory, range->address) &&
        !cpu_memory_find(memory, range->address, &known))
      g_array_append_vals(each,
                          &(Loan){.start = range->address,
                                  .end = range->address + range->size,
                                  .owns_pages = range->owns_pages},
                          1);
  g_array_sort(each, compare_loans);
  Loan *loans = (Loan *)each->data;
  guint kept = 0;
  for (guint i = 0; i < each->len; i++)
    if (kept && loans[i].start < loans[kept - 1].end) {
      loans[kept - 1].end = MAX(loans[kept - 1].end, loans[i].end);
      loans[kept - 1].owns_pages &= loans[i].owns_pages;
    } else {
      loans[kept++] = loans[i];
    }
  return g_array_set_size(each, kept);
}

CpuLoans *cpu_loans_begin(CpuMemory *memory, const CpuLoanRange *ranges, guint count,
                          GError **error) {
  CpuLoans *loans = g_new(CpuLoans, 1);
  *loans = (CpuLoans){.memory = memory, .each = merge(memory, ranges, count)};
  g_mutex_lock(&process.lock);
  process.lender = gettid();
  process.each = loans->each;
  process.generation++;
  for (guint i = 0; i < loans->each->len; i++) {
    Loan *loan = &g_array_index(loans->each, Loan, i);
    if (!cpu_can_lend(loan->start) || !lend(loan, i ? loan - 1 : &(Loan){0})) {
      error_set(error, "the CPU device cannot map the host's memory at %p", (void *)loan->start);
      g_array_set_size(loans->each, i);
      cpu_loans_end(loans);
      return NULL;
    }
    cpu_memory_adopt(memory, (CpuAllocation){.address = loan->start,
                                             .size = loan->end - loan->start,
                                             .kind = CPU_MEMORY_INTERNAL,
                                             .source = CPU_SOURCE_MAPPED});
  }
  return loans;
}

// A loan may have bytes in the last page of the one before it, so the order is reversed.
void cpu_loans_end(CpuLoans *loans) {
  for (guint i = loans->each->len; i-- > 0;) {
    const Loan *loan = &g_array_index(loans->each, Loan, i);
    cpu_memory_release(loans->memory, CPU_MEMORY_INTERNAL, loan->start);
    take_back(loan);
  }
  process.generation++;
  g_mutex_unlock(&process.lock);
  g_array_unref(loans->each);
  g_free(loans);
}
