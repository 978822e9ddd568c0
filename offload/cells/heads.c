#include "offload/cells/heads.h"

#include "offload/cells/tokens.h"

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

// Adds the hash of the head that starts at this token, and returns the token after the head. A head
// is what a line has before its first bracket, value or semicolon, if that is more than one word:
// "__global__ void scale", "struct Point". A line with "<<" is a launch or prints, and has none.
static Token add_head(GHashTable *hashes, Token token) {
  guint hash = 0;
  gboolean has_space = FALSE;
  do {
    if (token_is(token, "<< <<<"))
      return token;
    has_space |= token.follows_space && !token.starts_line;
    for (const char *at = token.start; at < token.end; at++)
      hash = hash * 33 + (guchar)*at;
    hash = hash * 33 + ' ';
    token = token_next(token);
  } while (token.kind != TOKEN_END && !token.starts_line && token_bracket_change(token) == 0 &&
           !token_is(token, ";") && !token_ends_with_equals(token));
  if (has_space)
    g_hash_table_add(hashes, GUINT_TO_POINTER(hash));
  return token;
}

// Only a line that is not indented has a head.
GHashTable *heads_of(const char *code) {
  GHashTable *hashes = g_hash_table_new(NULL, NULL);
  for (Token token = token_first(code); token.kind != TOKEN_END;) {
    gboolean starts_head = token.kind == TOKEN_IDENTIFIER && token.starts_line &&
                           (token.start == code || token.start[-1] == '\n');
    token = starts_head ? add_head(hashes, token) : token_next(token);
  }
  return hashes;
}

static HeadState state_of(Heads *heads, void *hash) {
  return (HeadState)GPOINTER_TO_UINT(g_hash_table_lookup(heads->states, hash));
}

gboolean heads_expect_collision(Heads *heads, GHashTable *hashes) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, hashes);
  for (void *hash = NULL; g_hash_table_iter_next(&iterator, &hash, NULL);)
    if (state_of(heads, hash) == HEAD_SEEN)
      return TRUE;
  return FALSE;
}

void heads_learn(Heads *heads, GHashTable *hashes, gboolean has_collided) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, hashes);
  for (void *hash = NULL; g_hash_table_iter_next(&iterator, &hash, NULL);) {
    gboolean is_harmless = !has_collided && state_of(heads, hash) != HEAD_UNKNOWN;
    g_hash_table_insert(heads->states, hash,
                        GUINT_TO_POINTER(is_harmless ? HEAD_HARMLESS : HEAD_SEEN));
  }
}
