// When an edit removes a function and no new definition replaces it, the function gets a body that
// calls a symbol made of this prefix and its name. That symbol is never defined, so the host and
// device linkers can both report any remaining use of the function.
#pragma once

#define IR_OUTDATED_PREFIX "an outdated definition of "
