// The device code of all cells. The program keeps each cell's IR, and builds a kernel when it is
// first needed, from the newest definitions of everything that the kernel reaches. The program, and
// not a module of the driver, owns the storage of device variables, so that a variable outlives the
// kernels that use it.
//
// Each CUDA context has its own kernels and variables, and these functions act on the current
// context. They are thread-safe, because the user's threads launch kernels while the interpreter
// adds cells.
#pragma once
#include "base/ir/indirect.h"
#include "device/driver/context.h"

typedef struct DeviceProgram DeviceProgram;
// The definitions that one cell added. The program owns the unit.
typedef struct DeviceUnit DeviceUnit;
typedef enum { DEVICE_FORMAT_PTX, DEVICE_FORMAT_FATBIN, DEVICE_FORMAT_IR } DeviceFormat;

// toolkit is the CUDA toolkit's folder, for libdevice, or NULL. level is 0 to 3.
DeviceProgram *device_program_new(Device *device, const char *toolkit, int level);
// Unloads every module and frees the variables. Only device_program_free may follow.
void device_program_unload(DeviceProgram *program);
// Frees the IR and its context. The device may be closed by now.
void device_program_free(DeviceProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceProgram, device_program_free)

// Adds the device compiler's unoptimised bitcode for a cell. This is cheap, because nothing is
// built or allocated. A kernel that reaches a function defined here is rebuilt for its next launch.
// It fails if the __constant__ variables would no longer fit in the constant bank.
DeviceUnit *device_program_add(DeviceProgram *program, GBytes *bitcode, GError **error);

// How to add the code of a whole file. It keeps its own definition of a name that the program has
// already, and a name that it only declares means the first definition.
typedef struct {
  gboolean is_relocatable; // Inline functions and template instances are shared all the same.
  // If not 0, the names other than kernels' are shared only among the files with this number.
  guint scope;
  GHashTable *renamed; // It gets copies of each name that is changed, and of the new name.
} DeviceFile;

// As device_program_add, but the limit on constant memory applies to the file alone.
DeviceUnit *device_program_add_file(DeviceProgram *program, GBytes *bitcode, const DeviceFile *file,
                                    GError **error);
// Removes a unit, with its variables and the kernels built from it. Units can be removed in any
// order.
void device_program_remove(DeviceProgram *program, DeviceUnit *unit);
// Declares that the unit will never be removed, so that the definitions it replaced can be freed.
// Units must be made permanent oldest first. The DeviceUnit is freed.
void device_program_make_permanent(DeviceProgram *program, DeviceUnit *unit);

gboolean device_program_defines(DeviceProgram *program, const char *name);
// Checks, without building the kernel, that everything it reaches is defined. The error gives the
// demangled name of what is missing. Here and below, kernels and variables are identified by their
// linker names on the device.
gboolean device_program_check(DeviceProgram *program, const char *kernel, GError **error);

// A reference-counted kernel that is loaded on the device. It stays loaded while it is referenced,
// unless its context ends.
typedef struct DeviceKernel DeviceKernel;

// Returns a new reference to the kernel. The kernel is built and loaded unless it has been already
// and nothing that it reaches has changed since. The error's code is a CUresult if the device
// refused the kernel, and otherwise 0.
DeviceKernel *device_program_kernel(DeviceProgram *program, const char *kernel, GError **error);
// The same, but it returns NULL where the kernel would have to be built. It does not call the
// driver.
DeviceKernel *device_program_built_kernel(DeviceProgram *program, const DeviceContext *context,
                                          const char *kernel);
DeviceKernel *device_kernel_retain(DeviceKernel *kernel);
void device_kernel_release(DeviceKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceKernel, device_kernel_release)
CUfunction device_kernel_function(const DeviceKernel *kernel);
const char *device_kernel_name(const DeviceKernel *kernel);
// FALSE once the kernel's context has been reset or destroyed.
gboolean device_kernel_is_loaded(DeviceKernel *kernel);
// Whether the kernel is loaded, and was built from what are still the newest definitions.
gboolean device_kernel_is_current(DeviceKernel *kernel);
// As cuFuncSetAttribute, and the value carries over to later builds of the kernel.
CUresult device_kernel_set_attribute(DeviceKernel *kernel, CUfunction_attribute attribute,
                                     int value);

// Changes the address of one of the program's variables to that of a copy. It must not call the
// functions of this header.
typedef gboolean (*DeviceRelocation)(guint64 *address, void *data, GError **error);
// Builds a kernel for a CPU device other than the program's own device, and loads it there until
// that is closed.
gboolean device_program_load_on(DeviceProgram *program, const char *kernel, Device *cpu,
                                DeviceRelocation relocate, void *data, CUfunction *function,
                                GError **error);

// A GPU's driver knows how many registers a kernel needs. The CPU device does not, so there the
// program asks ptxas, if that is installed and the kernel could need too many.
//
// Whether device_kernel_registers can answer for this block size without compiling anything.
gboolean device_kernel_knows_registers(const DeviceKernel *kernel, guint64 threads);
// The registers of each thread, or 0 if they are not known. They are counted if they might not be
// enough for a block of this size.
guint device_kernel_registers(DeviceKernel *kernel, guint64 threads);

// A kernel on a GPU reads a __constant__ variable from a copy in its own module's constant bank.
// Every other access, such as the host's, goes to the variable's storage.
typedef struct {
  guint64 variable, copy;
  gsize size;
  // The storage can be written without device_program_spread_write, so the copy has to be made
  // again before each launch.
  _Atomic gboolean is_exposed;
} DeviceConstant;

const DeviceConstant *device_kernel_constants(const DeviceKernel *kernel, guint *count);
// Both of these take the address of any variable, and do nothing unless kernels have copies of it
// or may get them. The first follows a write that has been queued in a stream that is not being
// captured, and queues the same write to each copy.
void device_program_spread_write(DeviceProgram *program, guint64 variable, gsize offset, gsize size,
                                 CUstream stream);
void device_program_expose(DeviceProgram *program, guint64 variable);
// Gives all the copies in the current context their variables' values again.
gboolean device_program_refill_constants(DeviceProgram *program, GError **error);

// Unloads the kernels and frees the variables that have been removed or replaced. That is deferred
// until this call, because it has to wait for the device.
void device_program_collect(DeviceProgram *program);

// Unloads the kernels of the current context, even those that are referenced, and frees its
// variables. Call this before the context is destroyed.
void device_program_evict(DeviceProgram *program);
// Drops the kernels and variables of a primary context that has been reset, without calling the
// driver.
void device_program_forget(DeviceProgram *program, const DeviceContext *context);

// Whether any cell has defined a __managed__ variable.
gboolean device_program_has_managed(const DeviceProgram *program);
// Whether the variable is __managed__, and so has one address for the host and the device.
gboolean device_program_is_managed(DeviceProgram *program, const char *variable);
// The IrPlace through which host code finds a __managed__ variable. It lasts as long as the
// program. For any other variable, returns NULL without an error.
IrPlace *device_program_place(DeviceProgram *program, const char *variable, GError **error);
// The linker name of the __managed__ variable at this address, or NULL. The caller frees it.
char *device_program_managed_at(DeviceProgram *program, const void *address);

typedef enum { MANAGED_NONE, MANAGED_MOVABLE, MANAGED_PINNED } ManagedUse;
// Whether the context holds any __managed__ variables. MANAGED_PINNED means that the address of one
// has been stored where it cannot be updated, so the variables must not move.
ManagedUse device_program_managed_in(DeviceProgram *program, const DeviceContext *context);
// Gives new storage and initial values to the __managed__ variables whose context has been reset.
gboolean device_program_restore_managed(DeviceProgram *program, GError **error);

// Gives a variable's storage, which is allocated and initialised on first use. size may be NULL.
gboolean device_program_variable(DeviceProgram *program, const char *variable, guint64 *address,
                                 gsize *size, GError **error);
// Whether this is the address of a variable, which user code must not free.
gboolean device_program_owns(DeviceProgram *program, guint64 address);
// The source name of the variable whose allocation starts here, or NULL. The caller frees it.
char *device_program_variable_at(DeviceProgram *program, guint64 allocation);
// Appends the address, as a guint64, of each variable that has storage in any context.
void device_program_list_variables(DeviceProgram *program, GArray *addresses);
// Gives every variable its initial value again.
gboolean device_program_reset(DeviceProgram *program, GError **error);

// Self-contained GPU code, with its variables defined in it, for the kernels that a source name
// ("scale", "ns::scale<int>") or linker name matches. With NULL, for all kernels.
GBytes *device_program_emit(DeviceProgram *program, const char *kernel, DeviceFormat format,
                            GError **error);
// For each kernel that a name matches, a line that says which device or engine runs it. The caller
// frees the text.
char *device_program_describe(DeviceProgram *program, const char *kernel, GError **error);
