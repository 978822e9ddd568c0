// Guesses whether a cell defines something again, from how its lines begin. A wrong guess costs
// only time: see compiler_use_copy.
#pragma once
#include <glib.h>

typedef struct Heads Heads;

Heads *heads_new(void);
void heads_free(Heads *heads);
gboolean heads_expect_collision(Heads *heads, const char *code);
// Learns from a cell that compiled.
void heads_learn(Heads *heads, const char *code, gboolean has_collided);
