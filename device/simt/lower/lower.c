// The pipeline. It optimises no more than later steps need, since a user waits for it: each engine
// does the rest, knowing more.
#include "base/ir/debug.h"
#include "base/ir/lines.h"
#include "base/util/error.h"
#include "device/codegen/undefined.h"
#include "device/cpu/foreign.h"
#include "device/ptx/ptx.h"
#include "device/simt/address.h"
#include "device/simt/lower/pins.h"
#include "device/tools/probe.h"

#include <llvm-c/DebugInfo.h>

// A tool must not see an access that has been moved out of its branch.
static gboolean run_tidying(Lowering *lowering, const char *before, const char *after) {
  g_autofree char *passes = g_strconcat(
      before, lowering->kernel->probed ? "simplifycfg<no-speculate-blocks>" : "simplifycfg", after,
      NULL);
  return ir_run_passes(lowering->emit.module, passes, NULL, lowering->error);
}

// Callees first, so that each is tidied once and not once for each copy. No access to shared or
// global memory is removed or reordered before lower_lockstep has seen it.
static gboolean inline_and_tidy(Lowering *lowering) {
  return lower_calls(lowering) && lower_pin_branches(lowering) &&
         run_tidying(lowering, "cgscc(inline<only-mandatory>,function(sroa,instsimplify,",
                     ")),globaldce");
}

static gboolean remove_redundancy(Lowering *lowering) {
  return run_tidying(lowering, "function(early-cse,", ")");
}

// The checker follows the bytes of an aggregate to report those that are read before they are set.
// Under -g variables stay in memory, where nothing is assumed about their values.
static gboolean zero_variables(Lowering *lowering) {
  if (!debug_is_prepared(lowering->emit.module))
    undefined_zero_variables(lowering->emit.module, !lowering->kernel->probed);
  return TRUE;
}

#define PROBE(name, stage)                                                                         \
  static gboolean name(Lowering *lowering) {                                                       \
    const CpuProbed *probed = lowering->kernel->probed;                                            \
    return !probed || !probed->probe->passes[stage] || probed->probe->passes[stage](lowering);     \
  }
PROBE(probe_as_written, CPU_PROBE_AS_WRITTEN)
PROBE(probe_inlined, CPU_PROBE_INLINED)
PROBE(probe_without_ptx, CPU_PROBE_WITHOUT_PTX)
PROBE(probe_linked, CPU_PROBE_LINKED)

static gboolean lower_inline_ptx(Lowering *lowering) {
  return cpu_lower_inline_ptx(lowering->emit.module, lowering->error);
}

static gboolean find_followed_pointers(Lowering *lowering) {
  lowering->kernel->followed_pointers = cpu_find_followed_pointers(lowering->emit.module);
  return TRUE;
}

static gboolean (*const pipeline[])(Lowering *) = {
    probe_as_written,       lower_cleanups,
    zero_variables,         lower_entry,
    lower_half_math,        lower_prepare_arithmetic,
    inline_and_tidy, // Code that cannot run is gone before anything is refused.
    probe_inlined,          lower_inline_ptx,
    probe_without_ptx,
    lower_arithmetic, // Before the library, whose arithmetic is exactly as it is written.
    lower_basics,           lower_images,
    lower_library,          inline_and_tidy,
    lower_lockstep,         remove_redundancy,
    find_followed_pointers, probe_linked,
    lower_variables,        lower_address_spaces,
    lower_target,
};

gboolean cpu_lower(CpuLowered *kernel, CpuMemory *memory, GError **error) {
  kernel->simt.address_offset = CPU_BACKING_OFFSET;
  kernel->parameters = g_array_new(FALSE, FALSE, sizeof(CpuParameter));
  Lowering lowering = {emitter_new(kernel->simt.module), kernel, memory, error};
  gboolean succeeded = TRUE;
  for (gsize i = 0; succeeded && i < G_N_ELEMENTS(pipeline); i++)
    succeeded = pipeline[i](&lowering);
  emitter_clear(&lowering.emit);
  return succeeded;
}

void cpu_lowered_clear(CpuLowered *kernel, CpuMemory *memory) {
  g_clear_pointer(&kernel->simt.module, LLVMDisposeModule);
  g_clear_pointer(&kernel->parameters, g_array_unref);
  g_clear_pointer(&kernel->followed_pointers, g_array_unref);
  g_clear_pointer(&kernel->name, g_free);
  cpu_memory_release(memory, CPU_MEMORY_INTERNAL, kernel->constants);
}

static char *source_line(const CpuLowered *kernel, LLVMValueRef instruction) {
  LLVMMetadataRef location =
      lines_users_location(&(IrTools){.library_folders = kernel->library_folders},
                           LLVMInstructionGetDebugLoc(instruction));
  if (!location)
    return g_strdup("");
  g_autofree char *file = lines_file(LLVMDILocationGetScope(location));
  return g_strdup_printf("%s:%u: ", file, LLVMDILocationGetLine(location));
}

gboolean lower_refuse(Lowering *lowering, LLVMValueRef instruction, const char *what) {
  g_autofree char *line = source_line(lowering->kernel, instruction);
  return error_set(lowering->error, "%sthe CPU device does not support %s", line, what);
}
