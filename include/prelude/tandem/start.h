// What is precompiled and comes before the first cell.
#pragma once
#define __TANDEM__ 1

#include <tandem_prelude.h>

#include <tandem/display.h>
#include <tandem/show.h>
#include <tandem/signature.h>
#include <tandem/timing.h>

// How a name that the embedding program looks up comes back as an address.
extern "C" void __tandem_found(void *address);
template <class T> void __tandem_look_up(T &named) {
  __tandem_found((void *)__builtin_addressof(named));
}
