// Allocates shadow memory, and turns it into the launch's list of uses.
#include "device/tools/check/shadow.h"

enum { WIDEST_UNIT_SHIFT = 4 };

static guint64 page_count(const CheckRegion *region) {
  return (region->size + CHECK_PAGE_BYTES - 1) / CHECK_PAGE_BYTES;
}

CheckShadow *check_shadow_new(const CheckRegion *region, CheckArena *arena, guint64 most_bytes) {
  CheckShadow *shadow = g_malloc0(sizeof *shadow + page_count(region) * sizeof(CheckPage *));
  shadow->region = region;
  shadow->arena = arena;
  shadow->most_bytes = most_bytes;
  return shadow;
}

CheckPage *check_shadow_add_page(CheckShadow *shadow, guint64 number) {
  if (shadow->arena->total_bytes > shadow->most_bytes)
    return NULL;
  CheckPage *page = check_arena_allocate(shadow->arena, sizeof *page), *earlier = NULL;
  *page =
      (CheckPage){.bytes = MIN(shadow->region->size - number * CHECK_PAGE_BYTES, CHECK_PAGE_BYTES),
                  .shift = WIDEST_UNIT_SHIFT};
  return atomic_compare_exchange_strong(&shadow->pages[number], &earlier, page) ? page : earlier;
}

static guint unit_count(const CheckPage *page) { return ((page->bytes - 1) >> page->shift) + 1; }

gint64 *check_shadow_add_plane(CheckShadow *shadow, CheckPage *page, guint plane) {
  page->present |= 1U << plane;
  return page->planes[plane] =
             check_arena_allocate(shadow->arena, unit_count(page) * sizeof(gint64));
}

void check_shadow_refine(CheckShadow *shadow, CheckPage *page, guint shift) {
  guint difference = page->shift - shift;
  page->shift = shift;
  for (guint plane = 0; plane < CHECK_PLANES; plane++) {
    gint64 *coarse = page->planes[plane];
    if (!coarse)
      continue;
    gint64 *fine = check_shadow_add_plane(shadow, page, plane);
    for (guint unit = 0; unit < unit_count(page); unit++)
      fine[unit] = coarse[unit >> difference];
  }
}

void check_shadow_clear(CheckShadow *shadow) {
  for (guint64 number = 0; number < page_count(shadow->region); number++) {
    const CheckPage *page = shadow->pages[number];
    for (guint plane = 0; page && plane < CHECK_PLANES; plane++)
      if (page->planes[plane])
        memset(page->planes[plane], 0, unit_count(page) * sizeof(gint64));
  }
}

guint8 check_shadow_note_code(CheckShadow *shadow, guint32 site) {
  for (guint code = 1; code <= shadow->note_count; code++)
    if (shadow->noted_sites[code] == site)
      return code;
  if (shadow->note_count == CHECK_MOST_NOTES)
    return 0;
  shadow->noted_sites[++shadow->note_count] = site;
  return shadow->note_count;
}

static guint8 *notes_of(CheckShadow *shadow, CheckPage *page) {
  guint8 *notes = page->notes;
  if (notes)
    return notes;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&page->lock);
  if (!page->notes)
    page->notes = check_arena_allocate(shadow->arena, page->bytes);
  return page->notes;
}

// Workers write notes without a lock, since any of their codes will do. They look first, so that
// memory which all blocks read does not move between their caches.
void check_shadow_note(CheckShadow *shadow, guint64 offset, guint64 size, guint8 code,
                       gboolean is_write) {
  for (guint64 end = offset + size, step = 0; offset < end; offset += step) {
    step = MIN(end - offset, CHECK_PAGE_BYTES - offset % CHECK_PAGE_BYTES);
    CheckPage *page = check_shadow_page(shadow, offset);
    if (!page)
      continue;
    guint8 *notes = notes_of(shadow, page) + offset % CHECK_PAGE_BYTES;
    if (is_write) {
      memset(notes, code, step);
    } else if (memchr(notes, 0, step)) {
      for (guint64 i = 0; i < step; i++)
        notes[i] = notes[i] ? notes[i] : code;
    }
  }
}

// A run of bytes that one site has used, which may grow further.
typedef struct {
  guint32 site;
  guint64 address, size;
} Run;

static void finish_run(Run *run, const ToolSite *sites, GArray *uses) {
  const ToolSite *site = &sites[run->site];
  gboolean is_atomic = site->kind == CHECK_ATOMIC_WRITE || site->kind == CHECK_ATOMIC_READ;
  if (run->site)
    g_array_append_vals(uses,
                        &(CheckUse){.address = run->address,
                                    .size = run->size,
                                    .place = site->place,
                                    .is_write = check_writes(site->kind),
                                    .is_atomic = is_atomic || site->flags & CHECK_IS_VOLATILE},
                        1);
}

static inline void extend_run(Run *run, Run next, const ToolSite *sites, GArray *uses) {
  if (next.site == run->site && next.address == run->address + run->size) {
    run->size += next.size;
    return;
  }
  finish_run(run, sites, uses);
  *run = next;
}

void check_shadow_list_uses(const CheckShadow *shadow, const ToolSite *sites, guint64 site_mask,
                            GArray *uses) {
  Run runs[CHECK_ACCESS_KINDS + 1] = {0}; // The last is for the notes.
  for (guint64 number = 0; number < page_count(shadow->region); number++) {
    const CheckPage *page = shadow->pages[number];
    guint64 start = shadow->region->start + number * CHECK_PAGE_BYTES;
    for (CheckAccess kind = 0; page && kind < CHECK_ACCESS_KINDS; kind++) {
      const gint64 *records = page->planes[check_first_plane(kind)];
      for (guint unit = 0; records && unit < unit_count(page); unit++)
        extend_run(&runs[kind],
                   (Run){.site = records[unit] & site_mask,
                         .address = start + (unit << page->shift),
                         .size = 1U << page->shift},
                   sites, uses);
    }
    const guint8 *notes = page ? page->notes : NULL;
    for (guint offset = 0, end = 0; notes && offset < page->bytes; offset = end) {
      // Most pages have one code throughout, which a single comparison shows.
      end = !offset && memcmp(notes, notes + 1, page->bytes - 1) == 0 ? page->bytes : offset + 1;
      while (end < page->bytes && notes[end] == notes[offset])
        end++;
      extend_run(&runs[CHECK_ACCESS_KINDS],
                 (Run){.site = shadow->noted_sites[notes[offset]],
                       .address = start + offset,
                       .size = end - offset},
                 sites, uses);
    }
  }
  for (gsize i = 0; i < G_N_ELEMENTS(runs); i++)
    finish_run(&runs[i], sites, uses);
}
