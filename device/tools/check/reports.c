// Builds the text of reports, and keeps one report for each kind of finding at each line. The
// report that is kept comes from the lowest block of the earliest launch, so that the output does
// not depend on which worker was fastest.
#include "base/ir/ir.h"
#include "device/tools/check/state.h"

// Kernel names are cut to this many characters. A library's kernel can have a name of thousands.
enum { LONGEST_NAME = 160 };

static const CheckRule rules[] = {
    [CHECK_OUT_OF_BOUNDS] = {.id = "out-of-bounds",
                             .summary = "An access leaves its allocation or variable.",
                             .may_fault = TRUE},
    [CHECK_USE_AFTER_FREE] = {.id = "use-after-free",
                              .summary = "A kernel uses memory that has been freed.",
                              .may_fault = TRUE},
    [CHECK_MISALIGNED] = {.id = "misaligned-access",
                          .summary = "An address is not a multiple of its type's alignment.",
                          .may_fault = TRUE},
    [CHECK_UNINITIALIZED] = {.id = "uninitialised-read",
                             .summary = "A kernel reads what nothing has written."},
    [CHECK_OTHER_DEVICE] = {.id = "no-peer-access",
                            .summary = "A kernel uses another device's memory without peer access.",
                            .may_fault = TRUE},
    [CHECK_BAD_FREE] = {.id = "invalid-free",
                        .summary = "Memory is freed twice, or by the wrong address or call.",
                        .may_fault = TRUE},
    [CHECK_RACE] = {.id = "race",
                    .summary = "Nothing orders two threads' accesses, of which one is a write."},
    [CHECK_STREAM_RACE] =
        {.id = "stream-race",
         .summary = "Nothing orders the accesses of two streams, of which one is a write."},
    [CHECK_HOST_RACE] =
        {.id = "host-race",
         .summary = "Host code uses memory without waiting for the device to finish with it."},
    [CHECK_DIVERGENCE] = {.id = "divergent-barrier",
                          .summary = "The threads of a block do not all reach a barrier.",
                          .may_fault = TRUE},
    [CHECK_BAD_MASK] = {.id = "bad-warp-mask",
                        .summary = "A collective's mask does not match the lanes that call it.",
                        .may_fault = TRUE},
    [CHECK_INCOMPLETE] = {.id = "incomplete-check",
                          .summary = "The checker could not check everything."},
    [CHECK_IDIOM] = {.id = "racy-idiom",
                     .summary = "Code races by CUDA's rules, though it works on today's GPUs."},
    [CHECK_IN_FLIGHT] =
        {.id = "copy-in-flight",
         .summary = "A kernel uses the target of an asynchronous copy before waiting for it."},
    [CHECK_TILE_IN_USE] =
        {.id = "tile-in-use",
         .summary = "Shared memory is overwritten while a wgmma or a bulk copy may still read it."},
    [CHECK_ACCUMULATOR_IN_USE] =
        {.id = "accumulator-in-use",
         .summary = "A kernel uses the accumulator of a wgmma before waiting for it."},
    [CHECK_NO_PROXY_FENCE] =
        {.id = "missing-proxy-fence",
         .summary = "A wgmma or a bulk copy reads what threads wrote, with no fence.proxy.async."},
    [CHECK_NO_PRODUCT_FENCE] =
        {.id = "missing-wgmma-fence",
         .summary = "A wgmma uses registers that were set after the last wgmma.fence."},
    [CHECK_ABSENT_BLOCK] = {.id = "absent-block",
                            .summary =
                                "A kernel uses the shared memory of a block that is not running.",
                            .may_fault = TRUE},
};
G_STATIC_ASSERT(G_N_ELEMENTS(rules) == CHECK_FINDINGS);

static void note_clear(void *data) {
  CheckNote *note = data;
  g_free(note->text);
  g_free(note->shared_variable);
}

static void draft_free(void *draft) {
  g_array_unref(((CheckReport *)draft)->notes);
  g_free(draft);
}

static gboolean is_same_place(const CheckPlace *first, const CheckPlace *second) {
  return first->code.file == second->code.file && first->code.line == second->code.line &&
         first->trace == second->trace;
}

static guint draft_hash(const void *data) {
  const CheckDraft *draft = data;
  return draft->finding + 16 * (draft->places[0].code.line + draft->places[1].code.line);
}

static gboolean draft_equal(const void *first, const void *second) {
  const CheckDraft *one = first, *other = second;
  int start = !is_same_place(&one->places[0], &other->places[0]);
  return one->finding == other->finding && is_same_place(&one->places[0], &other->places[start]) &&
         is_same_place(&one->places[1], &other->places[!start]);
}

void check_reports_init(Checker *checker) {
  checker->reports = g_ptr_array_new_with_free_func(draft_free);
  checker->reports_by_key = g_hash_table_new(draft_hash, draft_equal);
}

void check_reports_clear(Checker *checker) {
  g_hash_table_unref(checker->reports_by_key);
  g_ptr_array_unref(checker->reports);
}

// Whether a reported race explains the finding. A read that races with the first write may happen
// before that write, and a use that races with a free may happen after it. Then only the race is
// worth reporting.
static gboolean follows_from_race(const GPtrArray *drafts, const CheckDraft *draft) {
  if (draft->finding != CHECK_UNINITIALIZED && draft->finding != CHECK_USE_AFTER_FREE)
    return FALSE;
  for (guint i = 0; i < drafts->len; i++) {
    const CheckDraft *race = drafts->pdata[i];
    if (race->region != draft->region)
      continue;
    if (race->finding == CHECK_STREAM_RACE || race->finding == CHECK_HOST_RACE)
      return TRUE;
    if (race->finding == CHECK_RACE && draft->finding == CHECK_UNINITIALIZED &&
        (is_same_place(&race->places[0], draft->places) ||
         is_same_place(&race->places[1], draft->places)))
      return TRUE;
  }
  return FALSE;
}

static int compare_drafts(const void *first, const void *second) {
  const CheckDraft *one = *(CheckDraft **)first, *other = *(CheckDraft **)second;
  if (one->launch != other->launch)
    return one->launch < other->launch ? -1 : 1;
  return (one->block > other->block) - (one->block < other->block);
}

GPtrArray *checker_take_reports(Checker *checker) {
  check_flush_host_accesses(checker);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
  GPtrArray *drafts = g_ptr_array_ref(checker->reports);
  check_reports_clear(checker);
  check_reports_init(checker);
  for (guint i = drafts->len; i-- > 0;)
    if (follows_from_race(drafts, drafts->pdata[i]) ||
        (!checker->is_thorough && ((CheckDraft *)drafts->pdata[i])->finding == CHECK_INCOMPLETE))
      g_ptr_array_remove_index(drafts, i);
  g_ptr_array_sort(drafts, compare_drafts);
  return drafts;
}

gboolean check_is_reported(Checker *checker, CheckFinding finding, const CheckPlace places[2]) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
  return g_hash_table_contains(checker->reports_by_key,
                               &(CheckDraft){.finding = finding, .places = {places[0], places[1]}});
}

void check_submit(Checker *checker, CheckDraft *draft) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
  draft->launch = draft->launch ? draft->launch : ++checker->launches;
  CheckDraft *earlier = g_hash_table_lookup(checker->reports_by_key, draft);
  if (earlier && compare_drafts(&earlier, &draft) <= 0) {
    draft_free(draft);
    return;
  }
  g_hash_table_add(checker->reports_by_key, draft);
  if (earlier)
    g_ptr_array_remove(checker->reports, earlier);
  g_ptr_array_add(checker->reports, draft);
}

static CheckNote *add_note(CheckDraft *draft, CheckPlace place, char *text) {
  GArray *notes =
      g_array_append_vals(draft->report.notes, &(CheckNote){.place = place, .text = text}, 1);
  return &g_array_index(notes, CheckNote, notes->len - 1);
}

CheckDraft *check_draft_new(CheckFinding finding, CheckPlace place, char *text) {
  CheckDraft *draft = g_new(CheckDraft, 1);
  *draft =
      (CheckDraft){.report = {.rule = &rules[finding],
                              .places = draft->places,
                              .is_error = finding != CHECK_INCOMPLETE && finding != CHECK_IDIOM &&
                                          finding != CHECK_NO_PRODUCT_FENCE,
                              .notes = g_array_new(FALSE, FALSE, sizeof(CheckNote))},
                   .finding = finding,
                   .places = {place}};
  g_array_set_clear_func(draft->report.notes, note_clear);
  add_note(draft, place, text);
  return draft;
}

void check_note(CheckDraft *draft, CheckPlace place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_note(draft, place, g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

void check_note_region(CheckDraft *draft, const CheckRegion *region, guint64 address) {
  static const char *const owners[] = {[CHECK_GLOBAL] = "",
                                       [CHECK_SHARED] = "",
                                       [CHECK_LOCAL] = " of this local variable",
                                       [CHECK_PARAMETERS] = " of the kernel's parameters"};
  if (!region)
    return;
  CheckNote *note = add_note(draft, region->made,
                             g_strdup_printf("the address is at offset %" G_GINT64_FORMAT
                                             " of the %" G_GUINT64_FORMAT " byte%s%s",
                                             (gint64)(address - region->start), region->size,
                                             region->size == 1 ? "" : "s", owners[region->space]));
  note->allocation = region->space == CHECK_GLOBAL ? region->start : 0;
  note->address = address;
  note->shared_variable = g_strdup(region->name);
  draft->region = region->name ? (guint64)region->name : region->start;
  if (region->is_freed)
    check_note(draft, region->freed, "they were freed%s",
               region->freed.code.file || region->freed.trace ? " here" : " in a stream");
}

const char *check_name_bad_free(const CheckRegion *region, guint64 address) {
  if (!region || region->space != CHECK_GLOBAL)
    return "invalid free of an address that was not allocated";
  if (region->start != address)
    return "invalid free of an address inside an allocation";
  return region->is_freed ? "double free"
                          : "invalid free: the call does not match the allocation's";
}

char *check_name_kernel(const char *linker_name) {
  char *name = ir_demangle(linker_name);
  if (g_utf8_strlen(name, -1) > LONGEST_NAME)
    g_strlcpy(g_utf8_offset_to_pointer(name, LONGEST_NAME - 3), "...", sizeof "...");
  return name;
}

const char *check_name_space(CheckSpace space) {
  static const char *const names[] = {"global memory", "shared memory", "local memory",
                                      "parameter memory"};
  return names[space];
}
