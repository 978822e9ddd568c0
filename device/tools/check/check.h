// The checker. It finds invalid accesses, uninitialised reads, races, and misused barriers and
// collectives in kernels that run on the CPU device. This is the checker's only public header.
// Thread-safe.
#pragma once
#include "device/cpu/control.h"
#include "device/simt/place.h"

#include <glib.h>

typedef struct Checker Checker;

// Returns an opaque token for the calling thread's position in host code. The token must outlive
// the checker.
typedef const void *(*CheckTrace)(void *data);

// A line of device code, a token from a CheckTrace, or neither if the place is unknown.
typedef struct {
  CpuPlace code;
  const void *trace;
} CheckPlace;

typedef struct {
  CheckPlace place;
  char *text;
  // If the note describes an allocation or a __shared__ variable, its text ends with the size, and
  // one of these two identifies the object so that the caller can add its name.
  guint64 allocation;
  char *shared_variable; // If this is set, `place` is the variable's first use.
} CheckNote;

typedef struct {
  gboolean is_error; // FALSE for a warning.
  GArray *notes;     // Of CheckNote. The first states the finding itself.
} CheckReport;

typedef struct {
  guint64 address, size;
  CheckPlace place;
} CheckLeak;

// Files under the library folders are not the user's.
Checker *checker_new(GStrv library_folders, CheckTrace trace, void *data);
void checker_free(Checker *checker);
// The device must be idle for both calls. Memory that is already allocated counts as initialised.
void checker_attach(Checker *checker, CpuDevice *device);
void checker_detach(CpuDevice *device);

// The CheckReports since the last call, one for each kind of finding at each line. The caller owns
// the array.
GPtrArray *checker_take_reports(Checker *checker);
// A CheckLeak for each allocation that the program has made since the checker was attached, and has
// not freed. The caller owns the array.
GArray *checker_leaks(Checker *checker);

// Records a copy or fill by the host. If `from` is device memory, the written bytes are initialised
// only where the source was. Pass 0 for any other source.
void checker_copy(Checker *checker, guint64 to, guint64 from, gsize size);
// Marks the bytes as initialised, because host code may write to them without the checker seeing
// it. Does nothing if the device has no checker.
void checker_expose(CpuDevice *device, guint64 address, gsize size);
// Marks all memory as initialised, because kernels have run without being checked.
void checker_assume_initialized(Checker *checker);
// Reports that the host has tried to free an address at which no allocation starts.
void checker_bad_free(Checker *checker, guint64 address);
