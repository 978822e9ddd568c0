// What an embedding program does with a living interpreter.
#include "session.h"

#include <csignal>

using testing::HasSubstr;

namespace {
template <class Type> Type *lookup(const Session &session, const char *name) {
  void *address = tandem_lookup(session.interpreter, name);
  EXPECT_NE(address, nullptr) << tandem_result(session.interpreter)->diagnostics;
  return reinterpret_cast<Type *>(address);
}

TEST(Api, KeepsValuesOutputAndDiagnosticsApart) {
  Session session;
  const TandemResult *result =
      tandem_evaluate(session.interpreter, "#warning careful\nint x = 2;\n%help\nx");
  EXPECT_EQ(result->status, TANDEM_OK);
  EXPECT_STREQ(result->value, "(int) 2\n");
  EXPECT_THAT(result->output, HasSubstr("%undo"));
  EXPECT_THAT(result->diagnostics, HasSubstr("<cell 1>:1:2: warning: careful"));
  EXPECT_EQ(session.run("// Not a cell."), "");
  EXPECT_FALSE(tandem_result(session.interpreter)->changed_definitions);
}

TEST(Api, LooksUpBySourceAndLinkerName) {
  Session session;
  session.run(
      "namespace ns { template <class T> T twice(T v) { return 2 * v; } static int count = 3; }"
      "int plain(int v) { return v + ns::count; }");
  EXPECT_EQ(lookup<int(int)>(session, "ns::twice<int>")(4), 8);
  *lookup<int>(session, "ns::count") = 10;
  auto *plain = lookup<int(int)>(session, "_Z5plaini");
  EXPECT_EQ(plain, lookup<int(int)>(session, "plain"));
  EXPECT_EQ(plain(1), 11);
  session.run("int plain(int v) { return -v; }");
  EXPECT_EQ(plain(1), -1);
  lookup<int(int)>(session, "plain");
  session.run("%undo");
  EXPECT_EQ(plain(1), 11);
}

TEST(Api, LookupSaysWhatIsWrong) {
  Session session;
  EXPECT_EQ(tandem_lookup(session.interpreter, "absent"), nullptr);
  EXPECT_THAT(tandem_result(session.interpreter)->diagnostics, HasSubstr("absent"));
  EXPECT_EQ(tandem_lookup(session.interpreter, "puts)); exit((3"), nullptr);
  EXPECT_THAT(tandem_result(session.interpreter)->diagnostics, HasSubstr("is not a name"));
}

TEST(Api, MappingsComeBeforeCellsAndCellsBeforeTheProcess) {
  Session session;
  session.run("int ask() { return rand(); } extern int shared;");
  session.run("ask();");
  session.run("extern \"C\" int rand() noexcept { return -1; }");
  EXPECT_EQ(session.run("ask()"), "(int) -1\n");
  tandem_map(session.interpreter, "rand", reinterpret_cast<void *>(+[] { return -2; }));
  EXPECT_EQ(session.run("ask()"), "(int) -2\n");
  int shared = 5;
  EXPECT_THAT(session.fail("shared++;"), HasSubstr("undefined reference to 'shared'"));
  tandem_map(session.interpreter, "shared", &shared);
  session.run("shared++;");
  EXPECT_EQ(shared, 6);
}

TEST(Api, ExitAndMainGiveTheirStatus) {
  Session session;
  const TandemResult *result = tandem_evaluate(session.interpreter, "exit(4);");
  EXPECT_EQ(result->status, TANDEM_EXITED);
  EXPECT_EQ(result->exit_status, 4);
  result = tandem_evaluate_at(session.interpreter, "int main() { return 6; }", "program", 1,
                              TANDEM_DEFER_MAIN);
  EXPECT_FALSE(result->has_exit_status);
  EXPECT_EQ(tandem_run_main(session.interpreter)->exit_status, 6);
}

TEST(Api, SignalHandlersAreThereOnlyWhenAskedAndWhileEvaluating) {
  auto handler = [] {
    struct sigaction action;
    sigaction(SIGSEGV, nullptr, &action);
    return reinterpret_cast<long>(action.sa_handler);
  };
  long before = handler();
  for (bool catches : {false, true}) {
    TandemOptions options = {};
    options.catch_signals = catches;
    Session session(options);
    tandem_map(session.interpreter, "handler", reinterpret_cast<void *>(+handler));
    EXPECT_EQ(session.run("extern \"C\" long handler(); handler() != " + std::to_string(before)),
              catches ? "(bool) true\n" : "(bool) false\n");
    EXPECT_EQ(handler(), before);
  }
}

TEST(Api, RefusesAFormatThatThereIsNot) {
  Session session;
  size_t size = 0;
  EXPECT_EQ(shim_emit(session.interpreter, 3, &size), nullptr);
  EXPECT_THAT(tandem_result(session.interpreter)->diagnostics, HasSubstr("not a TandemFormat"));
}

TEST(Api, RefusesCellsPastTheLimits) {
  Session session;
  EXPECT_THAT(session.fail(std::string(TANDEM_MAX_CELL_BYTES + 1, ' ')), HasSubstr("64 MiB"));
  EXPECT_THAT(session.fail(std::string(TANDEM_MAX_NESTING + 1, '(')), HasSubstr("nested"));
  EXPECT_EQ(session.run(std::string(TANDEM_MAX_NESTING, '(') + "1" +
                        std::string(TANDEM_MAX_NESTING, ')')),
            "(int) 1\n");
}

TEST(Api, UndoGoesToItsStatedDepth) {
  Session session;
  for (int i = 0; i <= TANDEM_UNDO_DEPTH + 5; i++)
    session.run("int version() { return " + std::to_string(i) + "; }");
  EXPECT_THAT(session.fail("%undo " + std::to_string(TANDEM_UNDO_DEPTH + 1)),
              HasSubstr("can be undone"));
  session.run("%undo " + std::to_string(TANDEM_UNDO_DEPTH));
  EXPECT_EQ(session.run("version()"), "(int) 5\n");
}

TEST(Api, AStoredLambdaOutlivesTheUndoHistory) {
  Session session;
  session.run("int base() { return 1; } int (*stored)();");
  session.run("stored = [] { return base() * 10; };");
  for (int i = 0; i < 2 * TANDEM_UNDO_DEPTH; i++)
    session.run("int base() { return " + std::to_string(i) + "; }");
  EXPECT_EQ(session.run("stored()"),
            "(int) " + std::to_string((2 * TANDEM_UNDO_DEPTH - 1) * 10) + "\n");
}
} // namespace
