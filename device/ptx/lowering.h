// What the files that lower instructions share: the state for one function, access to the current
// instruction's modifiers and operands, and short forms for building IR.
//
// Registers hold integers, whatever their declared type, and live in allocas. An instruction takes
// the modifiers and operands that it understands, and any that it leaves is an error: nothing is
// ignored by accident. A failure is recorded and the helper returns a stand-in of the right type,
// so instructions read as straight-line code and the IR stays valid.
#pragma once
#include "base/ir/address_space.h"
#include "base/ir/emit.h"
#include "device/ptx/syntax.h"

typedef struct {
  Emitter *ir;
  GPtrArray *scopes;  // Tables from a register's name to its alloca, the innermost last.
  LLVMValueRef carry; // The alloca of the flag that add.cc sets, once used.
  GError *error;      // The first failure.

  // The asm statement.
  LLVMValueRef call;
  GHashTable *arguments; // From "$0" to its alloca.
  const PtxSyntax *syntax;
  GHashTable *labels;     // From a label's statement to its block.
  LLVMBasicBlockRef rest; // The call and what follows it, once the statement needs blocks.

  // The instruction.
  const PtxStatement *statement;
  guint64 taken_modifiers; // A bit for each.
  guint taken_operands;
} Ptx;

// Types

typedef enum {
  PTX_NO_KINDS = 0,
  PTX_BITS = 1 << 0,
  PTX_UNSIGNED = 1 << 1,
  PTX_SIGNED = 1 << 2,
  PTX_FLOAT = 1 << 3, // f32 and f64.
  PTX_HALF = 1 << 4,  // f16 and bf16.
  PTX_SHORT = 1 << 5, // tf32 and the 8-bit formats, which only cvt and matrices have.
  PTX_PREDICATE = 1 << 6,
  PTX_NIBBLE = 1 << 7, // s4, u4 and b1, which only matrices have.
  PTX_INTEGERS = PTX_BITS | PTX_UNSIGNED | PTX_SIGNED,
  PTX_REALS = PTX_FLOAT | PTX_HALF,
} PtxKinds;

typedef struct {
  const char *name;
  PtxKinds kind;
  unsigned bits; // Of one lane.
  unsigned lanes;
  unsigned exponent_bits, fraction_bits;
} PtxType;

const PtxType *ptx_type_named(const char *name);
static inline unsigned ptx_size(const PtxType *type) { return type->bits * type->lanes; }
static inline gboolean ptx_is_signed(const PtxType *type) { return type->name[0] == 's'; }

// Modifiers (modifiers.c). Taking one twice gives the same answer.

// Records that the current instruction cannot be lowered, and why.
void ptx_fail(Ptx *ptx, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Takes the modifier, if it is there.
gboolean ptx_take(Ptx *ptx, const char *modifier);
// Takes the first that is there of a list such as "lo hi wide". Gives its place in the list, or -1.
int ptx_take_one(Ptx *ptx, const char *choices);
// The same, but one must be there.
int ptx_require(Ptx *ptx, const char *choices);
// The same for an instruction's second use of a list, as in mma.row.col.
int ptx_require_another(Ptx *ptx, const char *choices);
// Takes all that are there of a list of modifiers that make no difference on this device.
void ptx_ignore(Ptx *ptx, const char *hints);
guint ptx_type_count(Ptx *ptx);
// Takes the instruction's first, second or later type, which must be of one of these kinds.
const PtxType *ptx_take_type(Ptx *ptx, guint place, PtxKinds kinds);
// Takes v2, v4 or v8, and gives 1 where there is none.
guint ptx_take_vector(Ptx *ptx);

// Operands (operands.c)

// A new alloca for a register of this many bits.
LLVMValueRef ptx_register_new(Ptx *ptx, unsigned bits);
// The alloca that the operand names, or NULL.
LLVMValueRef ptx_register_find(Ptx *ptx, const PtxOperand *operand);
guint ptx_operand_count(Ptx *ptx);
const PtxOperand *ptx_operand(Ptx *ptx, guint place);
// An element of a vector of this length. A scalar is a vector of one.
const PtxOperand *ptx_element(Ptx *ptx, const PtxOperand *vector, guint index, guint length);
// The operand as an integer of the type's size. A register of another size is cut or extended.
LLVMValueRef ptx_value(Ptx *ptx, const PtxOperand *operand, const PtxType *type);
void ptx_assign(Ptx *ptx, const PtxOperand *operand, LLVMValueRef value, gboolean is_signed);
// Short forms for operands by place. The result is operand 0, or its first half where it is a pair.
LLVMValueRef ptx_read(Ptx *ptx, guint place, const PtxType *type);
LLVMValueRef ptx_read_word(Ptx *ptx, guint place);
LLVMValueRef ptx_read_predicate(Ptx *ptx, guint place);
guint64 ptx_read_constant(Ptx *ptx, guint place);
void ptx_write(Ptx *ptx, LLVMValueRef value);
void ptx_write_pair(Ptx *ptx, LLVMValueRef first, LLVMValueRef second);

// Special registers (special.c): the value of one such as "%laneid", or NULL if there is none.
LLVMValueRef ptx_special_register(Ptx *ptx, const char *name);

// Memory (memory.c)

// Takes the state space. Global memory is generic, since its addresses are the same.
IrAddressSpace ptx_take_space(Ptx *ptx);
// Takes the scope and the ordering, and gives the second, or otherwise where there is none.
LLVMAtomicOrdering ptx_take_ordering(Ptx *ptx, LLVMAtomicOrdering otherwise);
// The generic pointer for an address in a space, and for an address operand.
LLVMValueRef ptx_pointer(Ptx *ptx, LLVMValueRef address, IrAddressSpace space);
LLVMValueRef ptx_address(Ptx *ptx, const PtxOperand *operand, IrAddressSpace space);
// A generic pointer's address in a space.
LLVMValueRef ptx_address_in(Ptx *ptx, LLVMValueRef pointer, IrAddressSpace space);
LLVMValueRef ptx_load(Ptx *ptx, LLVMValueRef pointer, unsigned bits);
LLVMValueRef ptx_store(Ptx *ptx, LLVMValueRef pointer, LLVMValueRef value);

// Floating point (rounding.c). A number in a format below f32 is worked on as a float.

typedef enum { PTX_NEAREST, PTX_TO_ZERO, PTX_DOWN, PTX_UP } PtxRounding;
#define PTX_ROUNDINGS "rn rz rm rp"
// From one lane's bits to a float or double, and back from either.
LLVMValueRef ptx_decode(Ptx *ptx, LLVMValueRef bits, const PtxType *type);
LLVMValueRef ptx_encode(Ptx *ptx, LLVMValueRef real, const PtxType *type, PtxRounding rounding);
// Given a rounded result and the sign of what rounding lost, the neighbour whose last bit is set.
// It rounds to a shorter format just as the exact result would.
LLVMValueRef ptx_round_to_odd(Ptx *ptx, LLVMValueRef rounded, LLVMValueRef lost);
// One lane of an operand as a number, with the instruction's .ftz applied.
LLVMValueRef ptx_real(Ptx *ptx, LLVMValueRef bits, const PtxType *type);
// The bits of a result, with the instruction's .sat, .relu and .ftz applied.
LLVMValueRef ptx_real_result(Ptx *ptx, LLVMValueRef real, const PtxType *type,
                             PtxRounding rounding);
// Calls a __nv_ function with a rounding suffix, such as __nv_fadd_rz.
LLVMValueRef ptx_call_rounded(Ptx *ptx, const char *name, PtxRounding rounding, LLVMTypeRef result,
                              LLVMValueRef *arguments, unsigned count);

// Control flow (statement.c)

// Lowers ptx->syntax before ptx->call.
void ptx_lower_statements(Ptx *ptx);
// Must be called before an instruction emits any control flow. The first call for an asm statement
// splits its basic block, so a statement without branches costs no split.
void ptx_allow_branches(Ptx *ptx);

// Intrinsics (intrinsics.c)

// Calls llvm.NAME. An overloaded intrinsic is declared for its first argument's type. Arguments are
// reinterpreted as the parameters' types. Fails and returns NULL if LLVM has no such intrinsic.
LLVMValueRef ptx_intrinsic(Ptx *ptx, const char *name, LLVMValueRef *arguments, unsigned count);

// Instructions. Each file has a table of the opcodes that it lowers, ended by a null name.

// Computes one lane of a result from that lane of the sources.
typedef LLVMValueRef (*PtxLane)(Ptx *ptx, const PtxType *type, LLVMValueRef *sources, int variant);
#define PTX_LANE(name)                                                                             \
  static LLVMValueRef name(Ptx *ptx, const PtxType *type G_GNUC_UNUSED,                            \
                           LLVMValueRef *sources G_GNUC_UNUSED, int variant G_GNUC_UNUSED)

typedef struct {
  const char *name;
  // Either this lowers the instruction...
  void (*lower)(Ptx *ptx, int variant);
  int variant; // Tells apart the opcodes that share a function.
  // ...or it has the form "name.type d, a, b, c" for these types, and is lowered lane by lane.
  PtxLane lane;
  PtxKinds kinds;
  unsigned source_count;
} PtxOpcode;

#define PTX_LANEWISE(name, kinds, source_count, lane, variant)                                     \
  {name, NULL, variant, lane, kinds, source_count}

#define PTX_OPCODE_TABLES(X)                                                                       \
  X(integer)                                                                                       \
  X(bits)                                                                                          \
  X(floating)                                                                                      \
  X(compare) X(convert) X(memory) X(async) X(collective) X(matrix) X(texture) X(video) X(control)
#define PTX_DECLARE_TABLE(name) extern const PtxOpcode ptx_##name##_opcodes[];
PTX_OPCODE_TABLES(PTX_DECLARE_TABLE)

// The PTX that an intrinsic stands for, or NULL where it is not one that is lowered here. Operands
// are numbered as in an asm statement: results, then arguments. The caller frees it.
char *ptx_text_of_call(LLVMValueRef call, guint result_count);
// The same for two families of intrinsics. `name` is what follows "llvm.nvvm.".
char *ptx_async_intrinsic_text(const char *name);
char *ptx_matrix_intrinsic_text(LLVMValueRef call, const char *name, guint result_count);
