#include "offload/commands/profile/estimate_page.h"

#include "offload/commands/display/chart_svg.h"
#include "offload/commands/display/text.h"
#include "offload/commands/profile/advice.h"
#include "offload/commands/timing/stopwatch.h"

#include <jansson.h>
#include <math.h>

// A part that is a smaller share of the time than this is not listed.
#define LEAST_PART 0.05
enum { DIGITS = 3, JSON_DIGITS = 6 };

char *estimate_page_summary(const Report *report) {
  const Estimate *estimate = &report->estimate;
  g_autofree char *time = stopwatch_format(estimate->seconds);
  g_autofree char *low = stopwatch_format(estimate->low), *high = stopwatch_format(estimate->high);
  return g_strdup_printf("%s on the %s (likely %s to %s), bound by %s%s", time, report->card->title,
                         low, high, estimate->bound >= ESTIMATE_LAST_WAVE ? "the " : "",
                         estimate_bound_name(estimate->bound));
}

static void add_parts(Page *page, const Estimate *estimate) {
  g_autoptr(GString) line = g_string_new("Each alone would take: ");
  double parts[ESTIMATE_BOUND_COUNT];
  memcpy(parts, estimate->parts, sizeof parts);
  for (EstimateBound next = estimate->bound; parts[next] > LEAST_PART * estimate->seconds;) {
    g_autofree char *time = stopwatch_format(parts[next]);
    g_string_append_printf(line, "%s%s %s", next == estimate->bound ? "" : ", ",
                           estimate_bound_name(next), time);
    parts[next] = 0;
    for (EstimateBound bound = 0; bound < ESTIMATE_BOUND_COUNT; bound++)
      next = parts[bound] > parts[next] ? bound : next;
  }
  page_add_line(page, g_string_append_c(line, '.')->str);
}

void estimate_page_add_details(Page *page, const Report *report) {
  const Estimate *estimate = &report->estimate;
  const EstimateResources *resources = &estimate->resources;
  add_parts(page, estimate);
  g_autoptr(GString) line = g_string_new(NULL);
  g_string_printf(line, "%u of %u warps fit on a multiprocessor, limited by %s; ",
                  estimate->occupancy.warps, estimate->occupancy.most_warps,
                  estimate->occupancy.limit);
  g_string_append_printf(line, resources->is_assembled ? "%u registers%s" : "about %u registers%s",
                         resources->registers, resources->spilled_bytes ? ", with spills" : "");
  if (report->blocks_run < report->blocks)
    g_string_append_printf(line, "; %zu of %zu blocks sampled", report->blocks_run, report->blocks);
  page_add_line(page, g_string_append_c(line, '.')->str);
}

static double ridge_of(const Report *report) {
  return estimate_peak_operations(report->card, &report->total) / estimate_peak_bytes(report->card);
}

void estimate_page_add_conclusions(Page *page, Estimator *estimator, const Report *report) {
  if (report->intensity) {
    g_autofree char *intensity = text_number(report->intensity, DIGITS);
    g_autofree char *ridge = text_number(ridge_of(report), DIGITS);
    g_autofree char *line = g_strdup_printf(
        "Arithmetic intensity: %s flops a byte of DRAM traffic, where the card's peak needs %s.",
        intensity, ridge);
    page_add_line(page, line);
  }
  for (guint i = 0; i < report->notes->len; i++)
    page_add_line(page, report->notes->pdata[i]);
  g_autoptr(GArray) advice = advice_for(estimator, report);
  for (guint i = 0; i < advice->len; i++)
    page_add_line(page, g_array_index(advice, Advice, i).text);
}

// The roof is that of the kernel whose mix of operations has the highest peak.
void estimate_page_add_roofline(Page *page, const GArray *reports) {
  const double giga = 1e9, margin = 8;
  g_auto(Chart) chart = chart_new();
  const Report *highest = NULL;
  double left = INFINITY, right = 0, bottom = INFINITY;
  for (guint i = 0; i < reports->len && chart.lines->len + 1 < CHART_MOST_LINES; i++) {
    const Report *report = &g_array_index(reports, Report, i);
    if (!report->intensity)
      continue;
    ChartPoint point = {report->intensity,
                        report->counts[REPORT_FLOPS] / report->estimate.seconds / giga};
    g_array_append_val(chart_add_line(&chart, report->name), point);
    highest = highest && ridge_of(highest) >= ridge_of(report) ? highest : report;
    left = fmin(left, point.x);
    right = fmax(right, point.x);
    bottom = fmin(bottom, point.y);
  }
  if (!highest)
    return;
  double ridge = ridge_of(highest), slope = estimate_peak_bytes(highest->card) / giga;
  left = fmin(left, ridge) / margin;
  ChartPoint roof[] = {
      {left, left * slope}, {ridge, ridge * slope}, {fmax(right, ridge) * margin, ridge * slope}};
  g_array_append_vals(chart_add_line(&chart, "roof"), roof, G_N_ELEMENTS(roof));
  g_autofree char *title = g_strdup_printf("Roofline of the %s", highest->card->title);
  chart.title = title;
  chart.x = (ChartAxis){.label = "flops for each byte of DRAM traffic", .is_logarithmic = TRUE};
  chart.y = (ChartAxis){.label = "estimated GFLOP/s",
                        .is_logarithmic = TRUE,
                        .low = fmin(bottom, left * slope) / 2,
                        .high = 2 * ridge * slope};
  chart_append_svg(&chart, page->html);
}

static json_t *milliseconds(double seconds) { return json_real(1000 * seconds); }

static json_t *advice_as_json(Estimator *estimator, const Report *report) {
  json_t *list = json_array();
  g_autoptr(GArray) advice = advice_for(estimator, report);
  for (guint i = 0; i < advice->len; i++) {
    const Advice *each = &g_array_index(advice, Advice, i);
    g_autofree char *file = each->place.file ? g_utf8_make_valid(each->place.file, -1) : NULL;
    json_array_append_new(list,
                          json_pack("{s:s?, s:o?, s:o, s:s}", "file", file, "line",
                                    file ? json_integer(each->place.line) : NULL, "milliseconds",
                                    milliseconds(each->seconds), "text", each->text));
  }
  return list;
}

void estimate_page_append_json(GString *out, Estimator *estimator, const Report *report) {
  const Estimate *estimate = &report->estimate;
  json_t *parts = json_object(), *counts = json_object(), *notes = json_array();
  for (EstimateBound bound = 0; bound < ESTIMATE_BOUND_COUNT; bound++)
    json_object_set_new(parts, estimate_bound_name(bound), milliseconds(estimate->parts[bound]));
  for (int i = 0; i < REPORT_COUNT_COUNT; i++)
    json_object_set_new(counts, report_count_names[i], json_integer((json_int_t)report->counts[i]));
  for (guint i = 0; i < report->notes->len; i++)
    json_array_append_new(notes, json_string(report->notes->pdata[i]));
  gboolean is_known = !report->problem;
  double occupancy = (double)estimate->occupancy.warps / MAX(estimate->occupancy.most_warps, 1);
  json_t *object =
      json_pack("{s:s, s:s, s:o?, s:o?, s:o?, s:o?, s:s?, s:o, s:I, s:I, s:I, s:i, s:f, s:f, s:o, "
                "s:o, s:o, s:s?}",
                "kernel", report->name, "gpu", report->card->name, "milliseconds",
                is_known ? milliseconds(estimate->seconds) : NULL, "low",
                is_known ? milliseconds(estimate->low) : NULL, "high",
                is_known ? milliseconds(estimate->high) : NULL, "measured",
                isnan(report->measured) ? NULL : milliseconds(report->measured), "bound",
                is_known ? estimate_bound_name(estimate->bound) : NULL, "parts", parts, "launches",
                (json_int_t)report->launches, "blocks", (json_int_t)report->blocks, "blocks_run",
                (json_int_t)report->blocks_run, "registers", (int)estimate->resources.registers,
                "occupancy", occupancy, "intensity", report->intensity, "counts", counts, "advice",
                advice_as_json(estimator, report), "notes", notes, "problem", report->problem);
  char *text = json_dumps(object, JSON_REAL_PRECISION(JSON_DIGITS));
  g_string_append_printf(out, "%s\n", text);
  free(text);
  json_decref(object);
}
