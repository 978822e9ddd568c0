// The operations that tensor core instructions and asynchronous copies are lowered to, and the
// formats of their arguments. The device library defines them (device/simt/library/warp_calls.c).
// It is compiled without a C library, so this header includes only the compiler's own.
#pragma once
#include <stdint.h>

// Matrix products. Each lane passes its registers of A, B and C in that order, numbered from 0. It
// then multiplies, and fetches its registers of D, also numbered from 0. A name ends with the
// register's width, 32 or 64.
#define PTX_PUT_NAME "ptx.put"           // void (i32 number, iN value)
#define PTX_MULTIPLY_NAME "ptx.multiply" // void (i32 PtxProduct.bits)
#define PTX_GET_NAME "ptx.get"           // iN (i32 number)

// Each row is X(enumerator, name, bits, exponent bits).
#define PTX_ELEMENTS(X)                                                                            \
  X(F64, f64, 64, 11)                                                                              \
  X(F32, f32, 32, 8)                                                                               \
  X(TF32, tf32, 32, 8)                                                                             \
  X(F16, f16, 16, 5)                                                                               \
  X(BF16, bf16, 16, 8)                                                                             \
  X(E4M3, e4m3, 8, 4)                                                                              \
  X(E5M2, e5m2, 8, 5)                                                                              \
  X(S32, s32, 32, 0)                                                                               \
  X(S8, s8, 8, 0)                                                                                  \
  X(U8, u8, 8, 0)                                                                                  \
  X(S4, s4, 4, 0)                                                                                  \
  X(U4, u4, 4, 0)                                                                                  \
  X(B1, b1, 1, 0)

typedef enum {
#define X(enumerator, name, bits, exponent_bits) PTX_ELEMENT_##enumerator,
  PTX_ELEMENTS(X)
#undef X
} PtxElement;

// D = A * B + C, with the fragment layouts that matrix.c describes.
typedef union {
  struct {
    uint32_t down : 3, across : 3;       // The size of D, in blocks of 8 by 8.
    uint32_t depth : 3;                  // The columns of A, in blocks of 4 registers.
    uint32_t a : 4, b : 4, c : 4, d : 4; // PtxElements.
    uint32_t is_wmma : 1, saturates : 1, is_and : 1;
    // A sparse product has `depth` blocks of A and twice as many of B. Its metadata is the register
    // after those of C, in the lanes that the selector names.
    uint32_t is_sparse : 1, selector : 2;
  };
  uint32_t bits;
} PtxProduct;

static inline unsigned ptx_element_bits(PtxElement element) {
#define X(enumerator, name, bits, exponent_bits) bits,
  return (const unsigned char[]){PTX_ELEMENTS(X)}[element];
#undef X
}

static inline unsigned ptx_element_exponent_bits(PtxElement element) {
#define X(enumerator, name, bits, exponent_bits) exponent_bits,
  return (const unsigned char[]){PTX_ELEMENTS(X)}[element];
#undef X
}

// The floating-point operations in each lane's share of a product.
static inline unsigned ptx_product_operations(PtxProduct product) {
  unsigned bits = ptx_element_bits(product.a), k = product.depth * (bits < 32 ? 128 / bits : 4);
  return ptx_element_exponent_bits(product.a) ? 4 * product.down * product.across * k : 0;
}

// A warp's part of a wgmma, which is 16 rows of D. The accumulator's registers are numbered from 0,
// and the result replaces them.
#define PTX_WARPGROUP_NAME "ptx.warpgroup.multiply" // void (i32 PtxWarpgroupProduct.bits)
// void (): waits for the other warps of the warpgroup.
#define PTX_WARPGROUP_SYNC_NAME "ptx.warpgroup.sync"
// void (): a wgmma.fence, which matters only to the checker.
#define PTX_WARPGROUP_FENCE_NAME "ptx.warpgroup.fence"

typedef union {
  struct {
    uint32_t across : 6;          // The columns of D, in blocks of 8.
    uint32_t a : 4, b : 4, d : 4; // PtxElements.
    uint32_t saturates : 1, negates : 1, transposes_a : 1, transposes_b : 1;
    uint32_t has_a_in_registers : 1, is_sparse : 1, selector : 2;
  };
  uint32_t bits;
} PtxWarpgroupProduct;

// The numbers of a wgmma's other 32-bit registers, and of its 64-bit ones.
enum {
  PTX_WARPGROUP_A = 128, // The first of four.
  PTX_WARPGROUP_ADDS = PTX_WARPGROUP_A + 4,
  PTX_WARPGROUP_METADATA,
  PTX_WARPGROUP_BLOCK_THREADS,
};
enum { PTX_WARPGROUP_A_DESCRIPTOR, PTX_WARPGROUP_B_DESCRIPTOR };

// The floating-point operations in each lane's share of a wgmma.
static inline unsigned ptx_warpgroup_operations(PtxWarpgroupProduct product) {
  PtxProduct block = {.down = 2, .across = 1, .depth = 2, .a = product.a};
  return ptx_product_operations(block) * product.across;
}

// Asynchronous copies

// void (ptr to, ptr from, i32 bytes to read, i32 PtxCopy.bits): issues a cp.async.
#define PTX_COPY_NAME "ptx.copy"
#define PTX_COMMIT_NAME "ptx.copy.commit" // void (i32 PtxCompletion)
// void (i32 PtxCompletion, i32 count): completes the thread's groups, except for the last few.
#define PTX_WAIT_NAME "ptx.copy.wait"
// void (ptr mbarrier): has the barrier track all of the thread's earlier cp.async copies.
#define PTX_TRACK_NAME "ptx.copy.track"
#define PTX_FORGET_NAME "ptx.copy.forget" // void (ptr mbarrier): it tracks no more copies.
// i64 (ptr mbarrier, i32 parity, i32 PtxWait.bits): completes tracked copies if that would end the
// phase with this parity. Returns what the caller must then add to the barrier's word, or 0.
#define PTX_SETTLE_NAME "ptx.copy.settle"
// void (): follows each completion. Under a tool, the copies' loads and stores are made here.
#define PTX_LAND_NAME "ptx.copy.land"

// The kinds of group that a thread commits and waits for: of cp.async, of bulk copies and of wgmma.
typedef enum { PTX_GROUP, PTX_BULK_GROUP, PTX_PRODUCT_GROUP, PTX_COMPLETIONS } PtxCompletion;

typedef union {
  struct {
    uint32_t size : 5;  // The bytes that the copy writes.
    uint32_t site : 27; // Identifies the source line for a tool. It is not 0.
  };
  uint32_t bits;
} PtxCopy;

// Bulk copies, which include tensor copies, st.async and red.async

// void (i32 PtxBulk.bits): issues a copy whose operands have been put in registers.
#define PTX_BULK_NAME "ptx.bulk"

// The 64-bit registers, which hold generic addresses. For a tensor copy, the address in global
// memory is that of the tensor map.
enum { PTX_BULK_TO, PTX_BULK_FROM, PTX_BULK_BARRIER };
// The 32-bit registers. The words are the value that is stored, or a tensor's coordinates and then
// the offsets of an im2col load.
enum { PTX_BULK_BYTES, PTX_BULK_TARGETS, PTX_BULK_WORDS };

// A store belongs to a group. The others go to shared memory, and an mbarrier tracks them.
typedef enum { PTX_BULK_LOAD, PTX_BULK_STORE, PTX_BULK_FROM_SHARED, PTX_BULK_VALUE } PtxBulkKind;

#define PTX_REDUCTIONS "add min max inc dec and or xor"
typedef enum {
  PTX_REDUCE_NONE,
  PTX_REDUCE_ADD,
  PTX_REDUCE_MIN,
  PTX_REDUCE_MAX,
  PTX_REDUCE_INC,
  PTX_REDUCE_DEC,
  PTX_REDUCE_AND,
  PTX_REDUCE_OR,
  PTX_REDUCE_XOR,
} PtxReduction;

typedef union {
  struct {
    uint32_t kind : 2;
    uint32_t axes : 3; // 0 unless it is a tensor copy.
    uint32_t is_multicast : 1, is_im2col : 1;
    uint32_t reduction : 4;
    uint32_t type : 4; // The PtxTensorType of a reduction that has no tensor map.
  };
  uint32_t bits;
} PtxBulk;

// Clusters. An address in .shared::cluster is the signed distance from the start of the block's own
// shared memory, so an address in .shared::cta is one too.
#define PTX_CLUSTER_POINTER_NAME "ptx.cluster.pointer" // ptr (i32 address)
#define PTX_CLUSTER_ADDRESS_NAME "ptx.cluster.address" // i32 (ptr)

// Where a thread waits, for the explanation of a hang. device/simt/lower/waits.c fills these in.
typedef enum {
  PTX_WAIT_MBARRIER,
  PTX_WAIT_BLOCK,
  PTX_WAIT_WARPGROUP,
  PTX_WAIT_CLUSTER,
  PTX_WAIT_EXIT,
} PtxWaitKind;

typedef union {
  struct {
    uint32_t kind : 3;
    uint32_t location : 29; // An index in the kernel's list.
  };
  uint32_t bits;
} PtxWait;

// A fence.proxy.async has this metadata.
#define PTX_PROXY_FLAG "tandem.proxy.async"
// An update of an mbarrier that no thread can be waiting for has this metadata. It either adds
// nothing, or completes copies, which any thread that waits would do by itself.
#define PTX_UNAWAITED_FLAG "tandem.unawaited"
// Each access to an mbarrier's word has this metadata.
#define PTX_BARRIER_FLAG "tandem.mbarrier"

// An mbarrier is one 64-bit word that is changed only by atomic additions. From the lowest bits up
// it holds the pending arrival count, the expected arrival count of each phase, the number of bytes
// in flight, and the phase's parity. The byte count has a bias, so that it can be negative.
enum { PTX_COUNT_BITS = 20, PTX_BYTES_SHIFT = 2 * PTX_COUNT_BITS, PTX_PHASE_SHIFT = 63 };
#define PTX_COUNT_MASK (((int64_t)1 << PTX_COUNT_BITS) - 1)
#define PTX_NO_BYTES ((int64_t)1 << (PTX_PHASE_SHIFT - 1))
// A phase ends when these bits equal PTX_NO_BYTES.
#define PTX_OUTSTANDING_MASK (INT64_MAX & ~(PTX_COUNT_MASK << PTX_COUNT_BITS))
