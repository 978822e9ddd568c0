// The journal lists the cells that a new process must compile to have the same types, functions,
// kernels, libraries and settings as a process that crashed. The new process evaluates them in
// order with TANDEM_DEFINE_ONLY, so no statement runs twice.
//
// A journal is the descriptor of a file in memory. That keeps it safe from a cell that corrupts the
// heap, and lets it survive execve. An entry is identified by its offset in the file, and the first
// entry is at offset 0.
#pragma once
#include <glib.h>
#include <sys/types.h>
#include <tandem/tandem.h>

// What the user is told once a journal has been replayed.
#define JOURNAL_REPLAYED_NOTE                                                                      \
  "started again, with every type, function and kernel restored. Lost: the values of variables, "  \
  "and all host and device memory. No statement was run again.\n"

// The arguments of tandem_evaluate_at for one cell.
typedef struct {
  const char *code, *name;
  guint line;
} JournalCell;

// A cell that has been read back. It owns the memory that the cell's strings point into.
typedef struct {
  JournalCell cell;
  off_t offset;
  char *storage;
} JournalEntry;

void journal_entry_clear(JournalEntry *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JournalEntry, journal_entry_clear)

// Returns an empty journal, or -1 if no file can be opened. The descriptor is close-on-exec, and
// the caller closes it. The functions below treat -1 as an empty journal that cannot grow.
int journal_create(void);

// Returns whether a cell belongs in the journal. result is NULL if the process ended while it was
// evaluating the cell.
gboolean journal_needs(const char *code, const TandemResult *result);

// Adds a cell at the end, and returns the offset of its entry, or -1 if it could not be written.
off_t journal_append(int journal, const JournalCell *cell);
// Removes the entry at this offset. The offsets of the other entries do not change.
void journal_remove(int journal, off_t offset);
// Returns the offset that the next appended entry will have.
off_t journal_end(int journal);
// Reads the first entry at or after *position, and moves *position past that entry. Returns FALSE,
// with *position at the end, if there is none. *entry is cleared first, so it must be initialised.
gboolean journal_read(int journal, off_t *position, JournalEntry *entry);
