/* The type of a pass, and the points at which one can be added. Plugins include tandem/plugin.h. */
#ifndef TANDEM_EXTENSION_H
#define TANDEM_EXTENSION_H

#include <llvm-c/Types.h>

typedef enum { TANDEM_SIDE_HOST, TANDEM_SIDE_DEVICE } TandemSide;
typedef enum { TANDEM_POINT_PIPELINE_START, TANDEM_POINT_AFTER_OPTIMIZATION } TandemPoint;

/* Returns NULL, or a message that refuses the module. A pass must keep no pointer into the module,
 * must leave the module valid, and must not remove or rename a definition that has external
 * linkage. */
typedef const char *(*TandemPass)(LLVMModuleRef module, void *data);

#endif
