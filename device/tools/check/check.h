// The checker: it finds bad accesses, uninitialised reads, races and misused barriers in the
// kernels that CPU devices run. This header is all that the rest of the library sees of it.
// Thread-safe.
#pragma once
#include "device/simt/place.h"

#include <glib.h>

typedef struct Checker Checker;
typedef struct CpuDevice CpuDevice;

// Gives a token for where the calling thread is in host code. It must outlive the checker.
typedef const void *(*CheckTrace)(void *data);

// A line of device code, or what a CheckTrace gave, or neither.
typedef struct {
  CpuPlace code;
  const void *trace;
} CheckPlace;

typedef struct {
  CheckPlace place;
  char *text;
  // A note on memory ends with its size, and one of these says whose it is.
  guint64 allocation;
  char *shared_variable; // The place is then that of its first use.
} CheckNote;

typedef struct {
  gboolean is_error; // Otherwise it is a warning.
  GArray *notes;     // The first is the finding itself.
} CheckReport;

typedef struct {
  guint64 address, size;
  CheckPlace place;
} CheckLeak;

// Files under the library folders are not the user's.
Checker *checker_new(GStrv library_folders, CheckTrace trace, void *data);
void checker_free(Checker *checker);
// The device must be idle for both. What it holds already counts as initialised.
void checker_attach(Checker *checker, CpuDevice *device);
void checker_detach(CpuDevice *device);

// The CheckReports since the last call: one for each kind of mistake at each line.
GPtrArray *checker_take_reports(Checker *checker);
// The CheckLeaks: what the program has allocated since the checker was attached, and not freed.
GArray *checker_leaks(Checker *checker);

// Says that the host has written bytes. They come from device memory unless `from` is 0.
void checker_copy(Checker *checker, guint64 to, guint64 from, gsize size);
// Says that host code may write to these bytes unseen. The device need not have a checker.
void checker_expose(CpuDevice *device, guint64 address, gsize size);
// Says that kernels have run unchecked, so that all memory may be initialised.
void checker_assume_initialized(Checker *checker);
// Says that the host has tried to free an address at which no allocation starts.
void checker_bad_free(Checker *checker, guint64 address);
