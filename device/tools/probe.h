// What the checker and the profiler share. Each is a *tool*: while one is in use, a kernel is
// lowered a second time with the tool's passes, which put calls to the tool in it, and runs on the
// exact engine. Each call names its *site*, an entry in a table that says where in the source it
// is.
#pragma once
#include "device/simt/exact/exact.h"
#include "device/simt/lower/passes.h"
#include "device/simt/place.h"

typedef struct {
  CpuPlace place;      // The innermost line of the user's own, or else the library's.
  gboolean is_users;   // It has such a line,
  gboolean is_direct;  // with nothing but intrinsics and the standard library between that and it.
  gboolean is_written; // It is on that very line, and in no library.
  guint kind;          // The rest is the tool's to fill in.
  guint32 size, alignment, flags;
} CpuSite;

typedef enum {
  CPU_PROBE_AS_WRITTEN,  // As Clang wrote it.
  CPU_PROBE_INLINED,     // Inlined, with NVPTX's intrinsics and inline PTX.
  CPU_PROBE_WITHOUT_PTX, // The PTX has become IR.
  CPU_PROBE_LINKED,      // The device library is in. Variables and address spaces remain.
  CPU_PROBE_STAGES
} CpuProbeStage;

typedef struct {
  guint32 grid_size[3], block_size[3], dynamic_shared_bytes;
} CpuShape;

// Device memory that a tool has for itself, after the block's shared memory.
enum { CPU_PROBE_SPARE_BYTES = 4096 };

typedef struct CpuTool CpuTool;

typedef struct {
  gboolean (*passes[CPU_PROBE_STAGES])(Lowering *lowering);
  guint shared_gap;       // Unused bytes to put after each __shared__ variable.
  NativeResolver resolve; // Of the calls that the passes have put in.
  // Called on the launching thread. The other two get its result.
  void *(*begin_launch)(CpuTool *tool, const CpuProbed *kernel, const CpuShape *shape);
  // Before each run of blocks. Its result is the worker's `probe` during the run.
  ExactWatcher *(*begin_run)(void *launch, CpuWorker *worker, const SimtBlocks *blocks);
  void (*end_launch)(void *launch);
} CpuProbe;

// The start of a checker or a profiler.
struct CpuTool {
  const CpuProbe *probe;
  GStrv library_folders; // Files under these are not the user's. Each ends with a slash.
};

typedef struct {
  char *name;
  CpuPlace first_use;
  guint offset, size; // The dynamic part has no size here.
} CpuSharedVariable;

// A kernel as it is built for a kind of tool.
struct CpuProbed {
  const CpuProbe *probe;
  const CpuTool *builder; // Only while it is being built.
  GHashTable *files;      // Likewise: a file's metadata → what is known of it.
  CpuLowered lowered;
  ExactCode *code;
  GArray *sites; // The first is a placeholder, so that 0 means none.
  GArray *shared_variables;
  CpuProbed *next;
};

// Takes the module.
CpuProbed *cpu_probed_new(const CpuTool *tool, CpuDevice *device, LLVMModuleRef module, int level,
                          GError **error);
void cpu_probed_free(CpuProbed *kernel, CpuDevice *device);

static inline const CpuSite *cpu_probed_site(const CpuProbed *kernel, guint32 site) {
  return &g_array_index(kernel->sites, CpuSite, site);
}

// The rest is for passes.

// Where an instruction is, with nothing else filled in.
CpuSite cpu_probe_locate(Lowering *lowering, LLVMValueRef instruction);
gboolean cpu_probe_is_users(Lowering *lowering, LLVMValueRef function);
// Enters the site in the table, and gives its number as an i32.
LLVMValueRef cpu_probe_add_site(Lowering *lowering, CpuSite site);
void cpu_probe_add_shared(Lowering *lowering, LLVMValueRef variable, guint offset);

// Calls a function of the tool. Its first argument is the worker, and the rest follow.
#define CPU_PROBE_CALL(emit, name, result, ...)                                                    \
  EMIT_CALL(emit, name, result, emit_call(emit, simt_declare((emit)->module, SIMT_CONTEXT), NULL), \
            __VA_ARGS__)
// What the names of such functions start with, so that the lowering leaves them alone.
#define CPU_PROBE_PREFIX "probe_"
// Lanes come together before a call whose name starts so, and make it one after another.
#define CPU_PROBE_WARP_PREFIX "probe_warp_"

// The pointer from which this one is derived by indexing.
LLVMValueRef cpu_probe_base(LLVMValueRef pointer);
// The alignment that a memory intrinsic promises for one of its pointers.
guint32 cpu_probe_argument_alignment(LLVMValueRef call, unsigned index);
LLVMValueRef cpu_probe_generic(Emitter *emit, LLVMValueRef pointer);
