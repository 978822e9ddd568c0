// The syntax tree of the PTX in an asm statement: instructions, register declarations, labels and
// braces. The parser knows no opcodes. The lowering decides what modifiers and operands mean.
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
  // The PtxOperands of a vector, pair or address, which has at least one. NULL for the other kinds.
  GPtrArray *parts;
} PtxOperand;

typedef enum { PTX_INSTRUCTION, PTX_DECLARATION, PTX_LABEL, PTX_OPEN, PTX_CLOSE } PtxStatementKind;

typedef struct PtxStatement PtxStatement;
struct PtxStatement {
  PtxStatementKind kind;
  const char *name;          // The opcode or the label.
  GPtrArray *modifiers;      // Strings without their dots. For a declaration, the type.
  GPtrArray *operands;       // PtxOperands. For a declaration, the declared names.
  const PtxOperand *guard;   // @p, or NULL.
  const PtxStatement *scope; // The opening brace of the enclosing scope, or NULL.
};

// The syntax owns all of its statements, operands and names.
typedef struct {
  GPtrArray *statements;
  GPtrArray *operands;
  GStringChunk *names;
} PtxSyntax;

// Braces need not match, since one asm statement may open a scope that another closes.
PtxSyntax *ptx_parse(const char *text, GError **error);
void ptx_syntax_free(PtxSyntax *syntax);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PtxSyntax, ptx_syntax_free)
