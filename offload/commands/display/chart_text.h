// Draws a chart in characters. With colour, lines are drawn in Braille characters, which have 2 by
// 4 dots. Without colour, each line is drawn with a different character.
#pragma once
#include "offload/commands/display/chart.h"

void chart_append_text(const Chart *chart, GString *text, gboolean has_color);
