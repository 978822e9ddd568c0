// The device code of all cells. It keeps each cell's IR, owns every device variable's storage, and
// builds a kernel when it is first needed, from the newest definitions of what it reaches.
// Each context has its own kernels and variables, and a function here means the current one's.
// Thread-safe: users' threads launch kernels while the interpreter adds cells.
#pragma once
#include "base/ir/indirect.h"
#include "device/driver/context.h"

typedef struct DeviceProgram DeviceProgram;
// What one cell added. It belongs to the program.
typedef struct DeviceUnit DeviceUnit;
typedef enum { DEVICE_FORMAT_PTX, DEVICE_FORMAT_FATBIN, DEVICE_FORMAT_IR } DeviceFormat;

// toolkit is the CUDA toolkit's folder, for libdevice, or NULL. level is 0 to 3.
DeviceProgram *device_program_new(Device *device, const char *toolkit, int level);
// Unloads every module and frees the variables. Only device_program_free may follow.
void device_program_unload(DeviceProgram *program);
// Frees the IR and its context. The device may be closed by now.
void device_program_free(DeviceProgram *program);

// Adds the device compiler's unoptimised bitcode for a cell. Cheap: nothing is built or allocated.
// A kernel that reaches a function defined here is rebuilt for its next launch.
DeviceUnit *device_program_add(DeviceProgram *program, GBytes *bitcode, GError **error);
// Takes a unit back, with its variables and the modules built from it, in any order.
void device_program_remove(DeviceProgram *program, DeviceUnit *unit);
// Says that the unit will never be taken back, so that what it replaced can be freed. Units are
// sealed oldest first, and the handle ends here.
void device_program_make_permanent(DeviceProgram *program, DeviceUnit *unit);

// Checks, without building, that the kernel and all it reaches are defined. The error names what
// is missing, demangled. Kernels and variables go by their linker names on the device.
gboolean device_program_check(DeviceProgram *program, const char *kernel, GError **error);

// A kernel that is loaded on the device. It stays loaded until every holder has released it.
typedef struct DeviceKernel DeviceKernel;

// Builds and loads the kernel, unless that was done and nothing that it reaches has changed since.
// The error's code is the CUresult where the device refused it, and otherwise 0.
DeviceKernel *device_program_kernel(DeviceProgram *program, const char *kernel, GError **error);
DeviceKernel *device_kernel_retain(DeviceKernel *kernel);
void device_kernel_release(DeviceKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceKernel, device_kernel_release)
CUfunction device_kernel_function(const DeviceKernel *kernel);
const char *device_kernel_name(const DeviceKernel *kernel);
// Whether its context is still there.
gboolean device_kernel_is_loaded(DeviceKernel *kernel);
// Whether it is loaded, and was built from what are still the newest definitions.
gboolean device_kernel_is_current(DeviceKernel *kernel);
// As cuFuncSetAttribute, and the value carries over to later builds of the kernel.
CUresult device_kernel_set_attribute(DeviceKernel *kernel, CUfunction_attribute attribute,
                                     int value);

// Unloads the modules and frees the variables that are no longer in use. Removing or replacing
// them only sets them aside, since this has to wait for the device.
void device_program_sweep(DeviceProgram *program);

// Unloads the context's kernels and frees its variables, before it is destroyed. A kernel that
// someone holds is unloaded too.
void device_program_evict(DeviceProgram *program);
// The same without the driver's help, for a primary context that has been reset.
void device_program_forget(DeviceProgram *program, const DeviceContext *context);

// Whether the variable is __managed__, and so at one address for both sides.
gboolean device_program_is_managed(DeviceProgram *program, const char *variable);
// Where such a variable is, for as long as the program lasts. NULL with no error for any other.
IrPlace *device_program_place(DeviceProgram *program, const char *variable, GError **error);
// The linker name of the one that is at this address, or NULL. The caller frees it.
char *device_program_managed_at(DeviceProgram *program, const void *address);

typedef enum { MANAGED_NONE, MANAGED_MOVABLE, MANAGED_PINNED } ManagedUse;
// Whether the context holds any, and if so whether one of them is pinned.
ManagedUse device_program_managed_in(DeviceProgram *program, const DeviceContext *context);
// Gives new storage, and their initial values, to those that went with a context.
gboolean device_program_restore_managed(DeviceProgram *program, GError **error);

// The variable's storage, allocated and initialised when first asked for. size may be NULL.
gboolean device_program_variable(DeviceProgram *program, const char *variable, guint64 *address,
                                 gsize *size, GError **error);
// Whether this is the address of a variable, and so not for user code to free.
gboolean device_program_owns(DeviceProgram *program, guint64 address);
// The source name of the variable whose allocation starts here, or NULL. The caller frees it.
char *device_program_variable_at(DeviceProgram *program, guint64 allocation);
// Gives every variable its initial value again.
gboolean device_program_reset(DeviceProgram *program, GError **error);

// Self-contained GPU code, with its variables defined in it, for the kernels that a source name
// ("scale", "ns::scale<int>") or linker name matches. With NULL, for all kernels.
GBytes *device_program_emit(DeviceProgram *program, const char *kernel, DeviceFormat format,
                            GError **error);
// A line for each kernel that a name matches, saying what runs it. The caller frees it.
char *device_program_describe(DeviceProgram *program, const char *kernel, GError **error);
