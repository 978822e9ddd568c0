// An interpreter for the length of a test.
#pragma once
#include "shim.h"

#include <gmock/gmock.h>
#include <string>
#include <vector>

class Session {
public:
  explicit Session(TandemOptions options = {}) {
    char *message = nullptr;
    interpreter = shim_create(options, &life, &message);
    error = message ? message : "";
    free(message);
  }
  Session(const Session &) = delete;
  ~Session() { destroy(); }

  void destroy() { EXPECT_TRUE(tandem_destroy(std::exchange(interpreter, nullptr))); }

  // The value that a cell prints. The cell must succeed.
  std::string run(const std::string &code) const {
    const TandemResult *result = tandem_evaluate(interpreter, code.c_str());
    EXPECT_EQ(result->status, TANDEM_OK) << code << "\n" << result->diagnostics;
    return result->value;
  }

  // The diagnostics of a cell that must fail.
  std::string fail(const std::string &code) const {
    const TandemResult *result = tandem_evaluate(interpreter, code.c_str());
    EXPECT_EQ(result->status, TANDEM_FAILED) << code;
    return result->diagnostics;
  }

  Life life = {{}, 0, -1};
  TandemInterpreter *interpreter;
  std::string error;
};

inline std::vector<std::string> events_of(const Life &life) {
  return {life.events, life.events + life.count};
}
