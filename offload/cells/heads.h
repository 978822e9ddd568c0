// Guesses, before a cell is compiled, whether it defines something again. It compares the heads of
// the cell's declarations with those of earlier cells. A wrong guess costs only time: see
// compiler_use_copy.
#pragma once
#include <glib.h>

typedef struct Heads Heads;

Heads *heads_new(void);
void heads_free(Heads *heads);
// Returns the set of the hashes of a cell's heads, which the caller owns.
GHashTable *heads_of(const char *code);
gboolean heads_expect_collision(Heads *heads, GHashTable *hashes);
// Learns from a cell that compiled.
void heads_learn(Heads *heads, GHashTable *hashes, gboolean has_collided);
