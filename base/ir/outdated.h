// A function that an edit has removed, and that no new definition replaces, is given a body that
// calls this prefix followed by its name. Nothing defines that, so both linkers can report the use.
#pragma once

#define IR_OUTDATED_PREFIX "an outdated definition of "
