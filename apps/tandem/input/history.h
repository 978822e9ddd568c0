// The history of the cells typed at prompts, which is kept in a file. The file is only appended to,
// so nothing is lost if the program is killed or several prompts run at once. In the file, every
// line of a cell except the first starts with a tab.
#pragma once
#include <glib.h>

typedef struct CellHistory CellHistory;

CellHistory *cell_history_open(void);
void cell_history_free(CellHistory *history);

// Returns the cells as strings, oldest first. The history owns them.
const GPtrArray *cell_history_entries(const CellHistory *history);
// Writes the finished lines of a cell that is still being typed to the file.
void cell_history_save_partial(CellHistory *history, const char *text);
// Adds a finished or cancelled cell, unless it repeats the previous one.
void cell_history_add(CellHistory *history, const char *text);
