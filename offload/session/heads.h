// Guesses, before a cell is compiled, which earlier definitions it replaces. It compares the heads
// of the cell's declarations with those of earlier cells. A wrong guess costs only time: see
// PLAN_GUESS and compiler_use_copy.
#pragma once
#include "offload/compiler/plan.h"

// What has been learnt from the cells so far.
typedef struct Heads Heads;
// The heads of one cell.
typedef GArray CellHeads;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CellHeads, g_array_unref)

Heads *heads_new(void);
void heads_free(Heads *heads);
// `name` and `line` say where the code starts, and `number` is the cell's.
CellHeads *heads_of(const char *code, const char *name, guint line, guint number);
// Returns whether the first attempt is likely to be the only one. In that case, what the cell is
// expected to replace has been added to the plan.
gboolean heads_guess(Heads *heads, const CellHeads *cell, Plan *plan);
// Learns from the plan with which a cell has compiled.
void heads_learn(Heads *heads, const CellHeads *cell, const Plan *plan, gboolean was_guess_wrong);
