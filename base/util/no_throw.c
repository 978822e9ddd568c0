#include "base/util/no_throw.h"

#include <glib.h>
#include <unwind.h>

// This personality routine makes the unwinder's search for a handler fail. The forced unwinding of
// pthread_exit has no search phase, so it still passes through.
__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code
no_throw_personality(G_GNUC_UNUSED int version, _Unwind_Action actions,
                     G_GNUC_UNUSED _Unwind_Exception_Class language,
                     G_GNUC_UNUSED struct _Unwind_Exception *exception,
                     G_GNUC_UNUSED struct _Unwind_Context *context) {
  return actions & _UA_SEARCH_PHASE ? _URC_FATAL_PHASE1_ERROR : _URC_CONTINUE_UNWIND;
}
