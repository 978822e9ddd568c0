// The root of the precompiled header, which is parsed before the first cell.
#pragma once
#define __TANDEM__ 1

#include <tandem_prelude.h>

#include <tandem/display.h>
#include <tandem/show.h>
#include <tandem/signature.h>
#include <tandem/timing.h>

// tandem_lookup compiles a call to __tandem_look_up, which reports the name's address.
extern "C" void __tandem_found(void *address);
template <class T> void __tandem_look_up(T &named) {
  __tandem_found((void *)__builtin_addressof(named));
}
