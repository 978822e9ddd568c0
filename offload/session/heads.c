#include "offload/session/heads.h"

#include "offload/cells/tokens.h"

typedef struct {
  guint hash;
  char *id, *position; // Those that the compilers give to a declaration that starts with it.
  gboolean can_repeat; // Clang may accept it twice, so it need not collide again.
} Head;

// What happened the last time that a cell had a known head.
typedef enum { HEAD_UNCERTAIN, HEAD_HARMLESS, HEAD_REPLACES } HeadState;

typedef struct {
  HeadState state;
  char id[]; // Of its newest declaration.
} KnownHead;

struct Heads {
  GHashTable *known; // A hash → KnownHead.
};

Heads *heads_new(void) {
  Heads *heads = g_new(Heads, 1);
  heads->known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  return heads;
}

void heads_free(Heads *heads) {
  g_hash_table_unref(heads->known);
  g_free(heads);
}

static void head_clear(Head *head) {
  g_free(head->id);
  g_free(head->position);
}

// Reads the head that starts at this token, and returns the token after it. A head is what comes
// before the first bracket, value or semicolon, if that is more than one word: "__global__ void
// scale", "struct Point". A statement with "<<" is a launch or prints. Where there is no head, the
// hash stays 0.
static Token read_head(Head *head, Token token) {
  guint hash = 0;
  gboolean has_space = FALSE;
  do {
    if (token_is(token, "<< <<<"))
      return token;
    has_space |= hash && token.follows_space;
    head->can_repeat |= token_is(token, "using typedef namespace");
    for (const char *at = token.start; at < token.end; at++)
      hash = hash * 33 + (guchar)*at;
    hash = hash * 33 + ' ';
    token = token_next(token);
  } while (token.kind != TOKEN_END && token_bracket_change(token) == 0 && !token_is(token, ";") &&
           !token_ends_with_equals(token));
  head->hash = has_space ? hash : 0;
  return token;
}

// Only a line that is not indented has a head.
CellHeads *heads_of(const char *code, const char *name, guint line, guint number) {
  CellHeads *cell = g_array_new(FALSE, FALSE, sizeof(Head));
  g_array_set_clear_func(cell, (GDestroyNotify)head_clear);
  const char *counted = code;
  for (Token token = token_first(code); token.kind != TOKEN_END;) {
    if (token.kind != TOKEN_IDENTIFIER || !token.starts_line ||
        (token.start != code && token.start[-1] != '\n')) {
      token = token_next(token);
      continue;
    }
    for (; counted < token.start; counted++)
      line += *counted == '\n';
    Head head = {0};
    token = read_head(&head, token);
    if (!head.hash)
      continue;
    head.id = g_strdup_printf("%u:%s:%u:0", number, name, line);
    head.position = g_strdup_printf("%s:%u:1", name, line);
    g_array_append_val(cell, head);
  }
  return cell;
}

#define EACH_HEAD(head, cell)                                                                      \
  for (const Head *head = (Head *)(cell)->data; head && head < (Head *)(cell)->data + (cell)->len; \
       head++)

static const KnownHead *find(Heads *heads, const Head *head) {
  return g_hash_table_lookup(heads->known, GUINT_TO_POINTER(head->hash));
}

static PlanEntry replacement(const KnownHead *known, const Head *head) {
  return (PlanEntry){.action = PLAN_REPLACE, .id = known->id, .position = head->position};
}

gboolean heads_guess(Heads *heads, const CellHeads *cell, Plan *plan) {
  EACH_HEAD (head, cell) {
    const KnownHead *known = find(heads, head);
    if (known && known->state == HEAD_UNCERTAIN) {
      g_array_set_size(plan, 0);
      return FALSE;
    }
    if (known && known->state == HEAD_REPLACES && plan_add(plan, replacement(known, head)))
      plan_add(plan, (PlanEntry){.action = PLAN_GUESS, .id = known->id});
  }
  return TRUE;
}

static gboolean has_replaced(const KnownHead *known, const Head *head, const Plan *plan) {
  return known && !head->can_repeat && plan_has(plan, replacement(known, head));
}

void heads_learn(Heads *heads, const CellHeads *cell, const Plan *plan, gboolean was_guess_wrong) {
  guint unexplained = 0;
  for (guint i = 0; i < plan->len; i++)
    unexplained += plan_at(plan, i)->action != PLAN_GUESS;
  EACH_HEAD (head, cell)
    unexplained -= has_replaced(find(heads, head), head, plan);
  EACH_HEAD (head, cell) {
    const KnownHead *known = find(heads, head);
    KnownHead *learnt = g_malloc(sizeof *learnt + strlen(head->id) + 1);
    learnt->state = !known || unexplained || was_guess_wrong ? HEAD_UNCERTAIN
                    : has_replaced(known, head, plan)        ? HEAD_REPLACES
                                                             : HEAD_HARMLESS;
    g_stpcpy(learnt->id, head->id);
    g_hash_table_insert(heads->known, GUINT_TO_POINTER(head->hash), learnt);
  }
}
