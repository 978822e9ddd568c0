/* Pass plugins: shared libraries that read or change LLVM modules while Tandem compiles them.
 *
 * A plugin includes this header and LLVM 22's C headers, calls LLVM-C as usual, and links
 * libtandem. It must not link LLVM: this header directs each call to the LLVM inside libtandem,
 * which made the module.
 *
 * Passes run one at a time in the whole process, on whichever thread needs the code. */
#ifndef TANDEM_PLUGIN_H
#define TANDEM_PLUGIN_H

#include <llvm-c/Core.h>
#include <stdint.h>
#include <tandem/extension.h>
#include <tandem/llvm_names.h>
#include <tandem/tandem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Ids are never 0 and never reused, so it is safe to pass one that is out of date. */
typedef uint64_t TandemPlugin; /* One load of a library into one interpreter. */
typedef uint64_t TandemExtension;

/* The plugin defines this. It returns NULL, or a message that refuses the load. */
__attribute__((visibility("default"))) const char *tandem_plugin_start(TandemPlugin plugin);
/* The plugin may define this. It is called once for each start that succeeded, after the extensions
 * have been removed and before the library is closed. */
__attribute__((visibility("default"))) void tandem_plugin_stop(TandemPlugin plugin);

/* These two may be called from any thread at any time: in a pass, in a library's destructor, or
 * after the interpreter is gone. Existing code is rebuilt, starting at the interpreter's next call.
 */

/* Passes at one point run in the order in which they were added. Returns 0 if the plugin is not
 * loaded, or an argument is not valid. */
TandemExtension tandem_extension_add(TandemPlugin plugin, TandemSide side, TandemPoint point,
                                     TandemPass pass, void *data);
/* Waits for a pass that another thread is running. Returns false if the id is unknown. */
bool tandem_extension_remove(TandemExtension extension);

/* For an embedding program. They fail with 0 or false, and tandem_result says why. */
TandemPlugin tandem_plugin_load(TandemInterpreter *interpreter, const char *path);
bool tandem_plugin_unload(TandemInterpreter *interpreter, TandemPlugin plugin);

#ifdef __cplusplus
}
#endif

#endif
