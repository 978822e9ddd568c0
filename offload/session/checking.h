// The checker as the user meets it: turning it on and off, and its reports as diagnostics.
#pragma once
#include "offload/session/interpreter.h"

// Changes the choice to the CPU device, and says so if it would have been a GPU.
void checking_choose_cpu(TandemInterpreter *self, DeviceOptions *wanted);
// The device must be the CPU device, and idle. Each does nothing if it has been done already.
void checking_start(TandemInterpreter *self);
void checking_stop(TandemInterpreter *self);
// These two do nothing unless it is on. What has been found since the last call fails the cell.
void checking_report(TandemInterpreter *self);
void checking_list_leaks(TandemInterpreter *self);
