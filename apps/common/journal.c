#include "apps/common/journal.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

// In the file, an entry is this header followed by the name and the code, each ending with a NUL.
typedef struct {
  gboolean is_removed;
  guint line;
  gsize name_size, code_size;
} Header;

static off_t entry_size(const Header *header) {
  return (off_t)(sizeof *header + header->name_size + header->code_size);
}

static gboolean read_header(int journal, off_t offset, Header *header) {
  return pread(journal, header, sizeof *header, offset) == sizeof *header;
}

void journal_entry_clear(JournalEntry *entry) {
  g_free(entry->storage);
  *entry = (JournalEntry){0};
}

int journal_create(void) { return memfd_create("journal", MFD_CLOEXEC); }

gboolean journal_needs(const char *code, const TandemResult *result) {
  if (result && result->changed_definitions)
    return TRUE;
  // A %%cuda cell that changed no definitions ran as a separate program, and left nothing behind.
  if (g_str_has_prefix(code + strspn(code, " \t\r\n"), "%%"))
    return FALSE;
  // A cell that ended the process may have defined something first. A command may have changed a
  // setting, and %lib may have loaded a library even if the cell then failed.
  return !result || strstr(code, "%lib") || (result->status == TANDEM_OK && strchr(code, '%'));
}

off_t journal_end(int journal) {
  off_t end = lseek(journal, 0, SEEK_END);
  return MAX(end, 0);
}

off_t journal_append(int journal, const JournalCell *cell) {
  Header header = {
      .line = cell->line, .name_size = strlen(cell->name) + 1, .code_size = strlen(cell->code) + 1};
  const struct iovec parts[] = {{.iov_base = &header, .iov_len = sizeof header},
                                {.iov_base = (char *)cell->name, .iov_len = header.name_size},
                                {.iov_base = (char *)cell->code, .iov_len = header.code_size}};
  off_t offset = journal_end(journal);
  if (pwritev(journal, parts, G_N_ELEMENTS(parts), offset) == entry_size(&header))
    return offset;
  (void)!ftruncate(journal, offset); // Drops whatever part of the entry was written.
  return -1;
}

void journal_remove(int journal, off_t offset) {
  Header header;
  if (!read_header(journal, offset, &header))
    return;
  header.is_removed = TRUE;
  if (offset + entry_size(&header) == journal_end(journal))
    (void)!ftruncate(journal, offset);
  else
    (void)!pwrite(journal, &header, sizeof header, offset);
}

gboolean journal_read(int journal, off_t *position, JournalEntry *entry) {
  journal_entry_clear(entry);
  for (Header header; read_header(journal, *position, &header);) {
    off_t offset = *position;
    *position += entry_size(&header);
    if (header.is_removed)
      continue;
    gsize size = header.name_size + header.code_size;
    char *storage = entry->storage = g_malloc(size);
    if (pread(journal, storage, size, offset + (off_t)sizeof header) != (gssize)size)
      break;
    entry->offset = offset;
    entry->cell =
        (JournalCell){.code = storage + header.name_size, .name = storage, .line = header.line};
    return TRUE;
  }
  *position = journal_end(journal);
  return FALSE;
}
