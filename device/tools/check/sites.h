// What the checker's passes record about each call that they insert. Every call is a gang call
// (device/simt/gang_call.h), and its site says what it is for.
#pragma once
#include "device/tools/instrumentation.h"

// The values of ToolSite.operation, with the operands of each.
typedef enum {
  CHECK_BLOCK,  // The block's x, y and z, at the start of the kernel.
  CHECK_ACCESS, // The address, the pointer that it is indexed from, and the value that is stored.
  CHECK_RANGE,  // The address, that pointer, and a size that is not a constant.
  CHECK_ASYNCHRONOUS_COPY, // As CHECK_RANGE, for the target of a copy that lands later.
  CHECK_ACQUIRE,           // After an atomic read: the address, and a CheckLocking.
  CHECK_FENCE,
  CHECK_BARRIER,
  CHECK_COLLECTIVE, // The mask, and the lane that a shuffle reads.
  CHECK_RETURN,
  CHECK_LOCAL_VARIABLE, // The address and size of a local variable whose address escapes.
  CHECK_DECLARATION,    // Its address, where it is declared.
  CHECK_BAD_LOCAL,      // The offset of a bad access to a local variable that does not escape.
  CHECK_UNSET_SCALAR,
  CHECK_SIDE_EFFECT, // Before a call such as printf.
  CHECK_MALLOC,      // The result.
  CHECK_FREE,        // The argument.
  // Before a bulk copy or a wgmma. A site follows for each CheckIssueSite, and has no call.
  CHECK_ISSUE,
  CHECK_ACCUMULATOR,      // A use of a wgmma's accumulator before its wait.
  CHECK_UNFENCED_PRODUCT, // A wgmma that lacks a wgmma.fence.
} CheckOperation;

// How far after a CHECK_ISSUE is the site for each kind of access that native code reports.
typedef enum { CHECK_ISSUE_READS = 1, CHECK_ISSUE_WRITES, CHECK_ISSUE_REDUCES } CheckIssueSite;

static inline gboolean check_is_access(const ToolSite *site) {
  return site->operation >= CHECK_ACCESS && site->operation <= CHECK_ASYNCHRONOUS_COPY;
}

// The values of ToolSite.kind for an access. A volatile access in the user's code is a plain one,
// unless it is a read whose value is tested, as a flag's is. A narrow atomic has block scope.
typedef enum {
  CHECK_WRITE,
  CHECK_READ,
  CHECK_ATOMIC_WRITE,
  CHECK_ATOMIC_READ,
  CHECK_NARROW_WRITE,
  CHECK_NARROW_READ,
  CHECK_ACCESS_KINDS
} CheckAccess;

static inline gboolean check_writes(CheckAccess kind) { return kind % 2 == 0; }

// The kinds of access, as bits, with which an access of this kind can race.
static inline guint check_conflicts(CheckAccess kind) {
  enum { PLAIN = 0x03, WRITES = 0x15, NARROW = 0x30, ALL = 0x3f };
  return (check_writes(kind) ? ALL : WRITES) &
         (kind == CHECK_ATOMIC_WRITE || kind == CHECK_ATOMIC_READ ? PLAIN | NARROW : ALL);
}

// What a relaxed exchange or compare-and-swap has done. One whose result is tested, and that tries
// to change a word from 0 to another value, is taken to be an attempt at a lock.
typedef enum { CHECK_IS_NO_LOCK, CHECK_LOCK_IS_BUSY, CHECK_LOCK_IS_TAKEN } CheckLocking;

// The bits of ToolSite.flags.
enum {
  CHECK_READS = 1 << 0,      // The access uses the bytes that it reads.
  CHECK_MAY_PAD = 1 << 1,    // Some of those bytes may be padding.
  CHECK_IS_PIECE = 1 << 2,   // All of them may be, since this is one piece of a struct's copy.
  CHECK_HAS_VALUE = 1 << 3,  // The third operand is the value that is stored, up to 8 bytes of it.
  CHECK_HAS_SOURCE = 1 << 4, // The third operand is the address of that value.
  CHECK_STORES_CONSTANT = 1 << 5, // The value is ToolSite.constant.
  CHECK_RELEASES = 1 << 6,        // The access itself has release ordering.
  CHECK_IS_ARRAY = 1 << 7,        // The site declares a local array, which starts uninitialised.
  CHECK_IS_NARROW = 1 << 8,       // The fence or atomic read has block scope.
  CHECK_IS_OPERATION = 1 << 9,    // The access is an atomic read-modify-write.
  CHECK_IS_VOLATILE = 1 << 10,
  CHECK_IS_TESTED = 1 << 11, // The value that an atomic or volatile access reads is compared.
  CHECK_IS_GUARD = 1 << 12,  // A plain read only decides whether to make an atomic operation.
  // All threads must be at this same barrier, or the lane that this shuffle reads must take part.
  CHECK_IS_STRICT = 1 << 13,
  CHECK_ORDERS = 1 << 14, // The collective is __syncwarp.
  // No access that could race with this one in shared memory lies between the same barriers.
  CHECK_IS_ALONE = 1 << 15,
  // Where the access points, if it may point to global memory. With CHECK_FROM_PARAMETER,
  // ToolSite.origin is the offset of a pointer among the parameters, and with CHECK_FROM_VARIABLE
  // it is an address. With CHECK_MAY_BE_GLOBAL alone, the access may point anywhere.
  CHECK_MAY_BE_GLOBAL = 1 << 16,
  CHECK_FROM_PARAMETER = 1 << 17,
  CHECK_FROM_VARIABLE = 1 << 18,
  CHECK_IS_UPDATE = 1 << 19,    // The read of `*p += 1` through a volatile pointer.
  CHECK_AWAITS_VALUE = 1 << 20, // The test of CHECK_IS_TESTED is for equality.
  CHECK_FEEDS_SCAN = 1 << 21,   // The value that is read is shuffled up.
  CHECK_IS_PROXY = 1 << 22,     // The fence is a fence.proxy.async.
};

// marks.c
gboolean check_mark_source(Lowering *lowering);
gboolean check_mark_strict(Lowering *lowering);
// The functions that those two passes call. check_instrument replaces the calls.
#define CHECK_MARK_RETURN LOWER_TOOL_PREFIX "return"
#define CHECK_MARK_STRICT LOWER_TOOL_PREFIX "strict"
#define CHECK_MARK_ARRAY LOWER_TOOL_PREFIX "array"
#define CHECK_MARK_SCALAR LOWER_TOOL_PREFIX "scalar"
// lower/copies.c calls this one for each asynchronous copy, if it is declared.
#define CHECK_MARK_IN_FLIGHT LOWER_TOOL_PREFIX "in_flight"
// The same for each bulk copy and wgmma.
#define CHECK_MARK_ISSUE LOWER_TOOL_PREFIX "issue"
// accumulators.c: adds a call of this, with whether it is too early, at each use of an accumulator.
gboolean check_mark_accumulators(Lowering *lowering);
#define CHECK_MARK_ACCUMULATOR LOWER_TOOL_PREFIX "accumulator"
// It also adds a call of this, with whether a wgmma.fence is missing, at each wgmma.
#define CHECK_MARK_PRODUCT LOWER_TOOL_PREFIX "product"
// check_mark_strict gives a load this flag for CHECK_FEEDS_SCAN.
#define CHECK_SCAN_FLAG "tandem.feeds.scan"
// A struct's copy gets this column in its debug location. The loads and stores that the optimiser
// splits the copy into inherit the column, and so can be recognised.
enum { CHECK_COPY_COLUMN = 0xffff };

// An instruction to instrument, and its site. A copy has one for its read and then one for its
// write.
typedef struct {
  LLVMValueRef instruction;
  int operand; // The index of the pointer among its operands, or -1 if it accesses no memory.
  ToolSite site;
} CheckPoint;

static inline LLVMValueRef check_pointer(const CheckPoint *point) {
  return point->operand < 0 ? NULL : LLVMGetOperand(point->instruction, point->operand);
}

// classify.c: appends the CheckPoints of an instruction that accesses memory.
void check_classify(Lowering *lowering, LLVMValueRef instruction, GArray *points);
LLVMAtomicOrdering check_ordering_of(LLVMValueRef access);
gboolean check_has_block_scope(Emitter *emit, LLVMValueRef instruction);
// intervals.c: sets CHECK_IS_ALONE. The points are in program order.
void check_find_lone_accesses(LLVMModuleRef module, GArray *points);

// instrument.c
gboolean check_instrument(Lowering *lowering);
// Emits a gang call, and returns whether the thread should go ahead. Unused operands are NULL.
LLVMValueRef check_emit_call(Lowering *lowering, ToolSite site, LLVMValueRef first,
                             LLVMValueRef second, LLVMValueRef third);
// Makes the instructions from `first` to `last` run only if the condition holds. Otherwise the
// value of `last` is 0.
void check_emit_guard(Emitter *emit, LLVMValueRef condition, LLVMValueRef first, LLVMValueRef last);

// instrument_locals.c: checks the accesses to local variables whose addresses do not escape, and
// sets the `instruction` of their points to NULL. Registers the other local variables at run time.
void check_instrument_locals(Lowering *lowering, GArray *points);
