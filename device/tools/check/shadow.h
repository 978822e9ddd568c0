// Shadow memory: what one launch remembers about its accesses to one region. It is divided into
// pages, which are created on first use.
#pragma once
#include "device/tools/check/arena.h"
#include "device/tools/check/sites.h"
#include "device/tools/check/state.h"

enum { CHECK_PAGE_BYTES = 4096, CHECK_MOST_NOTES = 255 };
// A plane is an array with a record for each unit of a page, and 0 for no record. Plain writes have
// one plane, and each other kind of access has two.
enum { CHECK_PLANES = 2 * CHECK_ACCESS_KINDS - 1 };

static inline guint check_first_plane(CheckAccess kind) { return kind ? 2 * kind - 1 : 0; }
// Converts a set of kinds of access to the set of their planes.
static inline guint check_planes_of(guint kinds) {
  guint planes = kinds & 1;
  for (CheckAccess kind = CHECK_READ; kind < CHECK_ACCESS_KINDS; kind++)
    planes |= (kinds >> kind & 1) * 3 << check_first_plane(kind);
  return planes;
}

typedef struct {
  GMutex lock; // Guards the records of global memory.
  guint bytes;
  guint shift;   // A unit is 2^shift bytes, which is no more than the narrowest access so far.
  guint present; // A bit for each plane that exists.
  gint64 *planes[CHECK_PLANES];
  // For accesses that cannot race within the launch: for each byte, 0 or the code of one access.
  _Atomic(guint8 *) notes;
} CheckPage;

typedef struct {
  const CheckRegion *region;
  guint kinds;         // The kinds of access, as bits, that the kernel can make to the region.
  gboolean wants_uses; // As check_wants_uses says.
  CheckArena *arena;
  guint64 most_bytes;                        // No page is added once the arena has this many.
  guint32 noted_sites[CHECK_MOST_NOTES + 1]; // By code.
  guint note_count;
  _Atomic(CheckPage *) pages[];
} CheckShadow;

// The caller frees the shadow with g_free. Its pages belong to the arena.
CheckShadow *check_shadow_new(const CheckRegion *region, CheckArena *arena, guint64 most_bytes);
// Returns NULL if the shadows have reached their limit.
CheckPage *check_shadow_add_page(CheckShadow *shadow, guint64 number);
static inline CheckPage *check_shadow_page(CheckShadow *shadow, guint64 offset) {
  CheckPage *page = shadow->pages[offset / CHECK_PAGE_BYTES];
  return page ? page : check_shadow_add_page(shadow, offset / CHECK_PAGE_BYTES);
}
// The caller holds the page's lock for these two.
gint64 *check_shadow_add_plane(CheckShadow *shadow, CheckPage *page, guint plane);
void check_shadow_refine(CheckShadow *shadow, CheckPage *page, guint shift);

// Removes all records.
void check_shadow_clear(CheckShadow *shadow);

// The code with which a site's accesses are noted. The caller holds the launch's lock.
guint8 check_shadow_note_code(CheckShadow *shadow, guint32 site);
// Notes a use that needs no record. A write replaces an earlier note.
void check_shadow_note(CheckShadow *shadow, guint64 offset, guint64 size, guint8 code,
                       gboolean is_write);
// Appends a CheckUse for each run of bytes that one site has used. A record's site is the bits of
// `site_mask`.
void check_shadow_list_uses(const CheckShadow *shadow, const ToolSite *sites, guint64 site_mask,
                            GArray *uses);
