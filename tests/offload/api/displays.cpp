// What an embedding program is handed for each kind of display.
#include "session.h"

using testing::ElementsAre;
using testing::HasSubstr;

namespace {
struct Seen {
  std::string forms, id;
};
std::vector<Seen> seen;

void on_display(const TandemDisplay *display, void *) {
  std::string forms = std::string(display->is_update ? "update " : "") +
                      (display->is_interim ? "interim " : "") + (*display->text ? "text" : "") +
                      (display->html ? " html" : "") + (display->svg ? " svg" : "") +
                      (display->png_size ? " png" : "");
  seen.push_back({forms, display->id ? display->id : ""});
}

TandemOptions watching() {
  seen.clear();
  TandemOptions options = {};
  options.on_display = on_display;
  return options;
}
} // namespace

TEST(Displays, EachHasItsFormsAndText) {
  Session session(watching());
  session.run("float a[] = {1, 2};\n%show a\n%image a 2 1\n%plot a\n%compare a a");
  std::vector<std::string> forms;
  forms.reserve(seen.size());
  for (const Seen &each : seen)
    forms.push_back(each.forms);
  EXPECT_THAT(forms, ElementsAre("text html", "text html png", "text svg", "text"));
}

TEST(Displays, ASweepReplacesItsProgressWithItsTable) {
  Session session(watching());
  session.run("int n;\n%sweep -n 1 -r 1 N=1,2 n += N");
  ASSERT_GE(seen.size(), 4U);
  EXPECT_EQ(seen.front().forms, "interim text html");
  EXPECT_EQ(seen[seen.size() - 2].forms, "update text html");
  EXPECT_EQ(seen.back().forms, "text svg");
  for (size_t i = 0; i < seen.size(); i++)
    EXPECT_EQ(seen[i].id == seen[0].id, i + 1 < seen.size());
}

TEST(Displays, WithNoHandlerTheTextIsOutputAndUndoSkipsIt) {
  Session session;
  session.run("%reset\nint a[] = {7};");
  session.run("%show a");
  EXPECT_THAT(tandem_result(session.interpreter)->output, HasSubstr("a: 1 int in host memory"));
  session.run("%undo");
  EXPECT_THAT(session.fail("a"), HasSubstr("undeclared"));
}
