// The graphics cards whose times can be estimated. All results point into one constant table.
#pragma once
#include <glib.h>

// What the cards of one chip family have in common. Rates are for one multiprocessor in one cycle.
typedef struct {
  int capability;
  guint fp32_lanes, fp64_lanes;
  guint tensor_products;     // Dense half-precision multiply-adds.
  guint l1_kib;              // The L1 cache and shared memory together.
  gboolean has_half_rate_l1; // A request can start only in every other cycle.
  guint l1_bytes, l2_bytes;
  guint l1_latency, l2_latency, dram_latency; // In cycles.
} CardFamily;

typedef struct {
  const char *name;  // As the user types it, such as "a100".
  const char *title; // Such as "A100 SXM4 40 GB".
  const CardFamily *family;
  guint multiprocessors, megahertz;
  guint dram_gigabytes; // In a second.
  guint l2_kib;
  gboolean halves_float_sums; // Its tensor cores are half as fast with single-precision sums.
} Card;

// Case, spaces and hyphens in the name are ignored. The error lists the cards.
const Card *card_find(const char *name, GError **error);
// The card with this compute capability and number of multiprocessors whose memory bandwidth is
// nearest, or NULL.
const Card *card_like(int capability, int multiprocessors, double dram_gigabytes);
// The usual card of a compute capability, or else of the nearest earlier one that has a card.
const Card *card_for_capability(int capability);
