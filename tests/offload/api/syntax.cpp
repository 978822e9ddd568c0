// The functions that read a cell without an interpreter: tandem_input_* and tandem_highlight.
#include <tandem/tandem.h>

#include <chrono>
#include <gmock/gmock.h>
#include <memory>
#include <sstream>

namespace {
using Input = std::unique_ptr<TandemInput, decltype(&tandem_input_free)>;

Input new_input() { return {tandem_input_new(), tandem_input_free}; }

// Adds each line, and returns a letter for the state after each, in the order of TandemInputState.
std::string add_lines(const Input &input, const std::string &text) {
  std::string states;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);)
    states += "eouapc"[tandem_input_add(input.get(), line.data(), line.size())];
  return states;
}

// Returns the text with each span written as KIND[TEXT].
std::string highlight(const std::string &text) {
  size_t count = 0, end = 0;
  TandemSpan *spans = tandem_highlight(text.c_str(), &count);
  std::string marked;
  for (size_t i = 0; i < count; end = spans[i++].end)
    marked += text.substr(end, spans[i].start - end) + "KNSCDM"[spans[i].kind] + "[" +
              text.substr(spans[i].start, spans[i].end - spans[i].start) + "]";
  free(spans);
  return marked + text.substr(end);
}

TEST(Input, FollowsTheTokensOfTheCompiler) {
  const char *const cases[][2] = {
      {"int n = 1'000, m = f(\n1);", "oc"},
      {"double d = .5'0 + f(\n1e+1'0);", "oc"},
      {"#if 0\n1'{'\n#endif", "oop"}, // No digit follows the quote, so it starts a character.
      {"void f() <%\nint a<:1:>;\n%>", "oop"},
      {"%:if 1\nint a;\n%:endif", "ooc"},
      {"std::vector<::size_t> sizes;", "c"},
      {"/* first */ #if 1\n#endif", "oc"},
      {"# /* a\nb */ if 1\n#endif", "ooc"},
      {"int a; /* a\n*/ # if", "ou"},
      {"/\\\n* {\n*\\\n/ int a;", "oooc"},
      {"/*\n/ {\n*/", "ooe"},
      {"// a \\ \n{\nint a;", "oec"},
      {"i\\\nf (a)\nf();", "oua"},
      {"f(); \\\ng();", "oc"},
      {"puts(\"a\\\n{\");", "oc"},
      {"#define TEXT R\"(\n{\n)\"\nint a;", "oocc"},
      {"puts(u8R\"x(\n)\" )x\\\n\"\n)x\");", "oooc"},
      {"#include /* which */ <a/*b.h>", "c"},
      {"#include\n<a/*b.h>", "co"},
      {"#error don't {\nint a;", "cc"},
      {"int a =(3)", "p"},
      {"a + +", "u"},
      {"template <int N = 1 << 2> struct A {}\n;", "uc"},
      {"\u00a0if (a)\n\u00a0f();\u00a0", "ua"},
      {"\u201ctext\u201d", "p"},
  };
  for (auto [text, states] : cases)
    EXPECT_EQ(add_lines(new_input(), text), states) << text;
}

TEST(Input, KnowsWhichLinesContinueAnExpression) {
  Input input = new_input();
  add_lines(input, "total");
  for (std::string line : {"+= 2;", "+ 2", "<< 1", ".size()", "->next", "/* why */", "%who;"})
    EXPECT_TRUE(tandem_input_continues(input.get(), line.data(), line.size())) << line;
  for (std::string line :
       {"++count;", "*p = 1;", ".5", "::f();", "<% f(); %>", "%:if 1", "/* why */ f();", "%who"})
    EXPECT_FALSE(tandem_input_continues(input.get(), line.data(), line.size())) << line;
}

// Lexing all the earlier lines again for each line would take many minutes.
TEST(Input, TakesLinearTime) {
  const char *const cases[][3] = {{"int a; /*", "text { that goes on", "*/"},
                                  {"puts(R\"x(", "text { that goes on", ")x\");"},
                                  {"puts(\"\\", "text { that goes on\\", "\");"},
                                  {"#define LONG \\", "a + b + c + \\", "d"},
                                  {"void f() {", "a[i] = b[i] + 1;", "};"}};
  auto start = std::chrono::steady_clock::now();
  for (auto [first, middle, last] : cases) {
    std::string text = std::string(first) + "\n";
    for (int i = 0; i < 200'000; i++)
      text.append(middle).append("\n");
    EXPECT_EQ(add_lines(new_input(), text + last), std::string(200'001, 'o') + "c") << first;
    EXPECT_NE(highlight(text + last), text + last);
  }
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::minutes(1));
}

TEST(Highlight, FindsEachKindOfSpan) {
  const char *const cases[][2] = {
      {"", ""},
      {"__global__ void integer(float *__restrict__ p)",
       "K[__global__] K[void] integer(K[float] *K[__restrict__] p)"},
      {"a and true ? 1'000.5e+3f : L'\\''", "a K[and] K[true] ? N[1'000.5e+3f] : S[L'\\'']"},
      {"\"// é\" R\"x(\n%who\n)x\"_s // \"", "S[\"// é\"] S[R\"x(\n%who\n)x\"_s] C[// \"]"},
      {"#include <a//b>\n # if N < 2 // >",
       "D[#]D[include] S[<a//b>]\n D[#] D[if] N < N[2] C[// >]"},
      {"#define S(x) #x \\\n  int", "D[#]D[define] S(x) #x \\\n  K[int]"},
      {"in\\\nt a;", "K[in\\\nt] a;"},
      {"\xef\xbb\xbf#pragma once", "\xef\xbb\xbf"
                                   "D[#]D[pragma] once"},
  };
  for (auto [text, marked] : cases)
    EXPECT_EQ(highlight(text), marked);
}

TEST(Highlight, TakesUnfinishedText) {
  EXPECT_EQ(highlight("f(\"open\nint"), "f(S[\"open]\nK[int]");
  EXPECT_EQ(highlight("1 /* open\nint"), "N[1] C[/* open\nint]");
  EXPECT_EQ(highlight("R\"(open\nint"), "S[R\"(open\nint]");
  EXPECT_EQ(highlight("\xff 1 \\"), "\xff N[1] \\");
}

TEST(Highlight, TellsCommandsFromCode) {
  const char *const cases[][2] = {
      {"int a;\r\n  %timeit f(1) // c\r\nint b;",
       "K[int] a;\r\n  M[%timeit] f(N[1]) C[// c]\r\nK[int] b;"},
      {"%run it's/*.cu\nint a;", "M[%run] it's/*.cu\nK[int] a;"},
      {"f(7\n%who);", "f(N[7]\n%who);"},
      {"%%cuda -t\nint a;", "M[%%cuda] -t\nK[int] a;"},
      {"?name", "M[?]name"},
      {"name?", "nameM[?]"},
      {"quit", "M[quit]"},
  };
  for (auto [text, marked] : cases)
    EXPECT_EQ(highlight(text), marked);
}
} // namespace
