// The cells that were typed at prompts. The file is only ever appended to, so that a kill or a
// second prompt loses nothing. In it, each line of a cell but the first starts with a tab.
#pragma once
#include <glib.h>

typedef struct CellHistory CellHistory;

CellHistory *cell_history_open(void);
void cell_history_free(CellHistory *history);

// Oldest first.
const GPtrArray *cell_history_entries(const CellHistory *history);
// Saves the lines so far of a cell that is still being typed.
void cell_history_note(CellHistory *history, const char *text);
void cell_history_add(CellHistory *history, const char *text);
