// The syntax of the PTX that an asm statement may hold: instructions, register declarations,
// labels and braces. The parser knows no instruction; what modifiers and operands mean is for the
// lowering to say.
#pragma once
#include <glib.h>

typedef enum {
  PTX_NAME,    // A register, special register or label, with any suffix: "%tid.x".
  PTX_INTEGER, // A constant expression's value.
  PTX_SINGLE,  // 0f3F800000: a float's bits.
  PTX_DOUBLE,  // 0d3FF0000000000000 or 1.0: a double's bits.
  PTX_VECTOR,  // {a, b}
  PTX_PAIR,    // a|b
  PTX_ADDRESS, // [base + offset], or with more parts [texture, {x, y}].
} PtxOperandKind;

typedef struct {
  PtxOperandKind kind;
  const char *name;
  gboolean is_negated; // !p
  guint64 value;       // A number's bits, or an address's offset.
  GPtrArray *parts;    // Of PtxOperand. Never empty in the kinds that have parts, else NULL.
} PtxOperand;

typedef enum { PTX_INSTRUCTION, PTX_DECLARATION, PTX_LABEL, PTX_OPEN, PTX_CLOSE } PtxStatementKind;

typedef struct PtxStatement PtxStatement;
struct PtxStatement {
  PtxStatementKind kind;
  const char *name;          // The opcode or the label.
  GPtrArray *modifiers;      // Strings, without their dots. A declaration's is its type.
  GPtrArray *operands;       // Of PtxOperand. A declaration's are the names that it declares.
  const PtxOperand *guard;   // @p, or NULL.
  const PtxStatement *scope; // The brace that it is inside, or NULL.
};

// Owns all that it points to.
typedef struct {
  GPtrArray *statements;
  GPtrArray *operands;
  GStringChunk *names;
} PtxSyntax;

// Braces need not match, since one asm statement may open a scope that another closes.
PtxSyntax *ptx_parse(const char *text, GError **error);
void ptx_syntax_free(PtxSyntax *syntax);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PtxSyntax, ptx_syntax_free)
