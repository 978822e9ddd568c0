#include "apps/tandem/input/history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// Only this much of the end of the file is loaded.
enum { RECALLED_BYTES = 1 << 20 };

struct CellHistory {
  int file;
  GPtrArray *entries;
  GString *partial; // The lines of the unfinished cell that are already in the file.
  off_t end;        // The size of the file just after they were written.
};

static void load(CellHistory *history) {
  off_t size = lseek(history->file, 0, SEEK_END), start = MAX(size - RECALLED_BYTES, 0);
  g_autofree char *bytes = g_malloc(RECALLED_BYTES);
  gssize count = pread(history->file, bytes, RECALLED_BYTES, start);
  if (count <= 0)
    return;
  // End a truncated last line, so that the next cell is not joined to it.
  if (bytes[count - 1] != '\n')
    dprintf(history->file, "\n");
  g_autofree char *text = g_utf8_make_valid(bytes, count);
  g_autoptr(GString) entry = g_string_new(NULL);
  gboolean is_whole = start == 0;
  for (char *rest = text; rest;) {
    char *line = strsep(&rest, "\n");
    line[strcspn(line, "\r")] = '\0';
    g_string_append(entry, entry->len && *line ? line + 1 : line);
    if (rest && *rest == '\t') {
      g_string_append_c(entry, '\n');
      continue;
    }
    if (is_whole && entry->len)
      g_ptr_array_add(history->entries, g_strdup(entry->str));
    is_whole = TRUE;
    g_string_truncate(entry, 0);
  }
}

CellHistory *cell_history_open(void) {
  g_autofree char *folder = g_build_filename(g_get_user_state_dir(), "tandem", NULL);
  g_autofree char *path = g_build_filename(folder, "history", NULL);
  g_mkdir_with_parents(folder, 0700);
  CellHistory *history = g_new(CellHistory, 1);
  *history = (CellHistory){.file = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600),
                           .entries = g_ptr_array_new_with_free_func(g_free),
                           .partial = g_string_new(NULL)};
  struct stat status;
  if (history->file < 0) {
    fprintf(stderr, "tandem: what you type will not be saved: cannot write %s: %s\n", path,
            g_strerror(errno));
  } else if (fstat(history->file, &status) == 0 && S_ISREG(status.st_mode)) {
    fchmod(history->file, 0600);
    load(history);
  }
  return history;
}

void cell_history_free(CellHistory *history) {
  if (history->file >= 0)
    close(history->file);
  g_ptr_array_unref(history->entries);
  g_string_free(history->partial, TRUE);
  g_free(history);
}

const GPtrArray *cell_history_entries(const CellHistory *history) { return history->entries; }

static gboolean extends_partial(const CellHistory *history, const char *entry) {
  const GString *partial = history->partial;
  return partial->len > 0 && g_str_has_prefix(entry, partial->str) &&
         strchr("\n", entry[partial->len]);
}

// Appends the entry, or only its new lines if the file still ends with its earlier ones. It uses a
// single write, so that the cells of two prompts are not interleaved.
static void save(CellHistory *history, const char *entry) {
  gboolean continues =
      extends_partial(history, entry) && lseek(history->file, 0, SEEK_END) == history->end;
  g_autoptr(GString) lines = g_string_new(NULL);
  for (const char *at = entry + (continues ? history->partial->len : 0); *at; at++)
    if (*at == '\n')
      g_string_append(lines, lines->len ? "\n\t" : "\t");
    else
      g_string_append_c(lines, *at);
  if (lines->len > 0)
    g_string_append_c(lines, '\n');
  if (write(history->file, lines->str, lines->len) > 0)
    history->end = lseek(history->file, 0, SEEK_CUR);
  g_string_assign(history->partial, entry);
}

static gboolean is_repeat(const CellHistory *history, const char *entry) {
  const GPtrArray *entries = history->entries;
  return entries->len > 0 && g_str_equal(entries->pdata[entries->len - 1], entry);
}

void cell_history_save_partial(CellHistory *history, const char *text) {
  g_autofree char *entry = g_strstrip(g_strdup(text));
  if (*entry && (history->partial->len == 0 || extends_partial(history, entry)))
    save(history, entry);
}

void cell_history_add(CellHistory *history, const char *text) {
  g_autofree char *entry = g_strstrip(g_utf8_make_valid(text, -1));
  if (*entry && (history->partial->len > 0 || !is_repeat(history, entry)))
    save(history, entry);
  if (*entry && !is_repeat(history, entry))
    g_ptr_array_add(history->entries, g_steal_pointer(&entry));
  g_string_truncate(history->partial, 0);
}
