// What the files of the device program share. Their public functions take the lock; the functions
// declared here expect it to be held.
#pragma once
#include "base/ir/constant.h"
#include "base/util/no_throw.h"
#include "device/codegen/ptx.h"
#include "device/program/link/link.h"
#include "device/program/program.h"

struct DeviceUnit {
  IrUnit *ir;
};

// What the program has put in a context. A __managed__ variable is in the first primary one.
typedef struct Residence {
  struct Residence *next;
  const DeviceContext *context;
  GHashTable *storage;  // IrDefinition → Storage, for the variables that have been asked for.
  GArray *dead_storage; // The CUdeviceptrs that wait for the next sweep.
  // For initial values. No stream of the user's waits for it, nor it for one.
  CUstream upload_stream;
  GHashTable *kernels;     // Name → its latest DeviceKernel.
  GPtrArray *dead_kernels; // The DeviceKernels that wait for a sweep.
} Residence;

struct DeviceProgram {
  GMutex lock;
  Device *device;
  Linker *linker;
  PtxCompiler *ptx;
  int level;
  guint64 epoch;       // Counts the changes to what names mean.
  GHashTable *units;   // Of DeviceUnits.
  GHashTable *managed; // The IrDefinition of a __managed__ variable → its IrPlace.
  GPtrArray *places;   // Owns those, since host code may still have one that was taken back.
  guint moves;         // Counts the times that __managed__ variables have lost their storage.
  Residence *residences;
  GPtrArray *evicted; // The DeviceKernels that were held when they had to be unloaded.
};

#define PROGRAM_EACH_RESIDENCE(residence, program)                                                 \
  for (Residence *residence = (program)->residences; residence; residence = residence->next)

// The context's, which is made if it has none.
Residence *program_residence_in(DeviceProgram *program, const DeviceContext *context);
static inline Residence *program_residence(DeviceProgram *program) {
  return program_residence_in(program, device_ensure_context(program->device));
}

// Frees it without the driver's help, so what is still loaded is left to go with its context.
void program_forget_residence(DeviceProgram *program, Residence *residence);

#define PROGRAM_LOCK(program)                                                                      \
  NO_THROW;                                                                                        \
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(program) -> lock)

// The kernel that the name means now, or an error.
const IrDefinition *program_find_kernel(DeviceProgram *program, const char *name, GError **error);
// The IrDefinitions of the kernels that a name matches, or with NULL of all that host code can
// reach.
GPtrArray *program_find_roots(DeviceProgram *program, const char *kernel, GError **error);
// The plan's module in another context, which takes with it all that optimising leaves behind.
LLVMModuleRef program_link_in(DeviceProgram *program, const LinkPlan *plan, LLVMContextRef context,
                              GError **error);

// The context that __managed__ variables are in.
static inline const DeviceContext *program_home(const DeviceProgram *program) {
  return device_primary(program->device, device_first(program->device));
}
// Notes which of a new unit's variables are __managed__. The set has the module's globals.
GHashTable *program_find_managed(LLVMModuleRef module);
void program_add_managed(DeviceProgram *program, IrUnit *unit, GHashTable *globals);

// The variable's address. It is allocated and initialised if need be.
gboolean program_locate(DeviceProgram *program, const IrDefinition *variable, guint64 *address,
                        GError **error);
// An IrAddressOf, whose data is the program. Goes by the global's name, so any module's will do.
gboolean program_address_of(LLVMValueRef global, guint64 *address, void *data, GError **error);
// Sets the definition's storage aside, if it has any.
void program_retire_storage(Residence *residence, const IrDefinition *definition);
// Sets aside the kernels that were built with code from the unit, or with NULL all of them.
void program_retire_kernels(Residence *residence, IrUnit *unit);
// Lets go of the dead kernels, whose modules have gone with their context.
void program_drop_dead_kernels(DeviceProgram *program, Residence *residence);
// Waits for the current context. Unless forced, a kernel that someone holds is left for later.
void program_unload_dead_kernels(DeviceProgram *program, gboolean force);
// A GDestroyNotify for a DeviceKernel. It leaves the module alone.
void program_free_kernel(void *data);
