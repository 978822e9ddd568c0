#include "offload/cells/heads.h"

typedef enum { HEAD_UNKNOWN, HEAD_SEEN, HEAD_HARMLESS } HeadState;

struct Heads {
  GHashTable *states; // A head's hash → HeadState.
};

Heads *heads_new(void) {
  Heads *heads = g_new(Heads, 1);
  heads->states = g_hash_table_new(NULL, NULL);
  return heads;
}

void heads_free(Heads *heads) {
  g_hash_table_unref(heads->states);
  g_free(heads);
}

// The hashes of what unindented lines have before their first bracket or value, where that is more
// than one word: "__global__ void scale", "struct Point".
static GHashTable *heads_of(const char *code) {
  GHashTable *hashes = g_hash_table_new(NULL, NULL);
  for (const char *line = code; *line; line += strcspn(line, "\n"), line += *line == '\n') {
    if (!g_ascii_isalpha(*line) && *line != '_')
      continue;
    g_autofree char *head = g_strchomp(g_strndup(line, strcspn(line, "([{=;\n")));
    if (strchr(head, ' ') && !strstr(head, "<<"))
      g_hash_table_add(hashes, GUINT_TO_POINTER(g_str_hash(head)));
  }
  return hashes;
}

static HeadState state_of(Heads *heads, void *hash) {
  return (HeadState)GPOINTER_TO_UINT(g_hash_table_lookup(heads->states, hash));
}

gboolean heads_expect_collision(Heads *heads, const char *code) {
  g_autoptr(GHashTable) hashes = heads_of(code);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, hashes);
  for (void *hash = NULL; g_hash_table_iter_next(&iterator, &hash, NULL);)
    if (state_of(heads, hash) == HEAD_SEEN)
      return TRUE;
  return FALSE;
}

void heads_learn(Heads *heads, const char *code, gboolean has_collided) {
  g_autoptr(GHashTable) hashes = heads_of(code);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, hashes);
  for (void *hash = NULL; g_hash_table_iter_next(&iterator, &hash, NULL);) {
    gboolean is_harmless = !has_collided && state_of(heads, hash) != HEAD_UNKNOWN;
    g_hash_table_insert(heads->states, hash,
                        GUINT_TO_POINTER(is_harmless ? HEAD_HARMLESS : HEAD_SEEN));
  }
}
