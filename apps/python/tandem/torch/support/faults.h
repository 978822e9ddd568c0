// Turns a fault in an extension's host code into an exception. The function that faulted has not
// run its destructors, so what PyTorch's and pybind11's guards change for the thread is put back
// here.
#pragma once
#include "session.h"

#include <c10/core/AutogradState.h>

namespace tandem_torch {
class ThreadState {
public:
  void restore() const {
    c10::AutogradState::set_tls_state(autograd);
    c10::impl::_force_tls_local_dispatch_key_set(keys);
    c10::WarningUtils::set_warning_handler(warnings);
    if (had_gil && !PyGILState_Check())
      PyEval_RestoreThread(PyGILState_GetThisThreadState());
    else if (!had_gil && PyGILState_Check())
      PyEval_SaveThread();
  }

private:
  c10::AutogradState autograd = c10::AutogradState::get_tls_state();
  c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  c10::WarningHandler *warnings = c10::WarningUtils::get_warning_handler();
  bool had_gil = PyGILState_Check();
};
} // namespace tandem_torch

extern "C" void tandem_torch_guard(void (*call)(void *), void *data) {
  const tandem_torch::ThreadState state;
  std::unique_ptr<char, void (*)(void *)> fault(
      tandem_module_call(tandem_torch::interpreter, call, data), std::free);
  if (!fault)
    return;
  state.restore();
  tandem_torch::call_session("fail", fault.get());
}
