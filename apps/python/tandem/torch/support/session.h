// The interpreter, and the Python object that owns it.
#pragma once
#include <tandem/module.h>
#include <torch/extension.h>

namespace tandem_torch {
inline TandemInterpreter *interpreter;
inline PyObject *session; // The ExtensionSession.

// Throws what the method raises. It gets the text as bytes, if there is one.
inline void call_session(const char *method, const char *text = nullptr) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *result = PyObject_CallMethod(session, method, text ? "y" : nullptr, text);
  std::exception_ptr failure =
      result ? nullptr : std::make_exception_ptr(pybind11::error_already_set());
  Py_XDECREF(result);
  PyGILState_Release(state);
  if (failure)
    std::rethrow_exception(failure);
}
} // namespace tandem_torch

extern "C" {
void tandem_torch_start(TandemInterpreter *interpreter, PyObject *session) {
  tandem_torch::interpreter = interpreter;
  tandem_torch::session = session;
}

void tandem_torch_finish() { tandem_torch::call_session("finish"); }
}
