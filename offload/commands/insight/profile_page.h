// What %profile shows.
#pragma once
#include "offload/commands/display/page.h"
#include "offload/commands/insight/timeline.h"

// A table of the TimelineEntries, under a line that says whose times they are.
void profile_page_add_times(Page *page, const Device *device, const GArray *entries);
// The kernel's source lines with their counts, the one that wastes most first.
void profile_page_add_kernel(Page *page, Sources *sources, const ProfileKernel *kernel);
