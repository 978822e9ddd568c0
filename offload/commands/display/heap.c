#include "offload/commands/display/heap.h"

enum { PAGE = 4096, FLAGS = 7, IS_MAPPED = 2, SMALLEST_CHUNK = 32 };

typedef struct {
  // While the previous block is in use, previous_size holds its last bytes.
  guint64 previous_size, size;
} Header;

static gboolean find_main_arena(guint64 *start, guint64 *end) {
  g_autofree char *maps = NULL;
  if (!g_file_get_contents("/proc/self/maps", &maps, NULL, NULL))
    return FALSE;
  g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
  for (char **line = lines, *rest = NULL; *line; line++)
    if (g_str_has_suffix(*line, " [heap]")) {
      guint64 from = g_ascii_strtoull(*line, &rest, 16);
      *start = *start ? *start : from;
      *end = g_ascii_strtoull(rest + 1, NULL, 16);
    }
  return *start != 0;
}

// Chunks follow each other without gaps. They are read a page at a time, from copies, since
// another thread may shrink the heap.
static void walk(Region *region, guint64 chunk, guint64 end) {
  Header page[PAGE / sizeof(Header)];
  for (guint64 copied = 0; chunk + sizeof(Header) <= region->address;) {
    if (copied != chunk / PAGE && !region_peek((copied = chunk / PAGE) * PAGE, page, PAGE))
      return;
    guint64 size = page[chunk % PAGE / sizeof(Header)].size & ~(guint64)FLAGS;
    if (size < SMALLEST_CHUNK || size % sizeof(Header) || size > end - chunk)
      return;
    if (region->address < chunk + size + sizeof(guint64)) {
      region->start = chunk + sizeof(Header);
      region->size = size - sizeof(guint64);
      return;
    }
    chunk += size;
  }
}

// A large block is a mapping of its own, which can be recognised only from its start.
static void find_mapped(Region *region) {
  Header header;
  if (region->address % PAGE == sizeof header &&
      region_peek(region->address - sizeof header, &header, sizeof header) &&
      header.previous_size == 0 && header.size > PAGE && header.size % PAGE == IS_MAPPED) {
    region->start = region->address;
    region->size = header.size - IS_MAPPED - sizeof header;
  }
}

void heap_find(Region *region) {
  guint64 start = 0, end = 0;
  if (find_main_arena(&start, &end) && region->address >= start && region->address < end)
    walk(region, start, end);
  else
    find_mapped(region);
  region->is_rounded = region->size > 0;
}
