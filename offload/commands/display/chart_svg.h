// Draws a chart as SVG. It has its own background, so that it is legible in a dark notebook too.
#pragma once
#include "offload/commands/display/chart.h"

void chart_append_svg(const Chart *chart, GString *svg);
