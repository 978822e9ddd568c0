// What an editor asks of an interpreter. A '^' in a cell marks the cursor.
#include "session.h"

#include <filesystem>
#include <fstream>
#include <random>

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

namespace {
const char *const definitions = R"(#include <vector>
/// A place.
struct Point { float x, y; float length() const; private: int secret; };
Point origin;
std::vector<int> numbers;
// Multiplies in place.
__global__ void zscale(Point *points, int count) {}
namespace geometry { enum class Turn { left, right }; template <class T> __global__ void fill(T) {} }
#define ZBLOCK 16 // Threads a side.
#define CHECK(call) puts(#call), call
)";

class Editing : public testing::Test {
protected:
  void SetUp() override { session.run(definitions); }

  const TandemCompletion &completion(std::string code) const {
    size_t cursor = code.find('^');
    return *tandem_complete(session.interpreter, code.erase(cursor, 1).c_str(), cursor);
  }

  std::vector<std::string> complete(const std::string &code) const {
    const TandemCompletion &found = completion(code);
    std::vector<std::string> texts(found.count);
    for (size_t i = 0; i < found.count; i++)
      texts[i] = found.candidates[i].text;
    return texts;
  }

  std::string inspect(std::string code) const {
    size_t cursor = code.find('^');
    const char *text = tandem_inspect(session.interpreter, code.erase(cursor, 1).c_str(), cursor);
    return text ? text : "";
  }

  Session session;
};

TEST_F(Editing, CompletesNames) {
  const TandemCompletion &kernel = completion("int n; zsc^ + 1");
  ASSERT_EQ(kernel.count, 1U);
  EXPECT_EQ(kernel.start, 7U);
  EXPECT_EQ(kernel.end, 10U);
  EXPECT_STREQ(kernel.candidates->kind, "kernel");
  EXPECT_STREQ(kernel.candidates->detail, "__global__ void zscale(Point *points, int count)");

  const char *const cases[][2] = {
      {"origin.le^", "length"},
      {"(&origin)->le^", "length"},
      {"numbers.push^", "push_back"},
      {"geometry::Turn::r^", "right"},
      {"using namespace geom^", "geometry"},
      {"using namespace std; vecto^", "vector"},
      {"std::vector<Poi^", "Point"},
      {"cudaMallocMan^", "cudaMallocManaged"},
      {"zscale<<<1, ZB^", "ZBLOCK"},
      {"#ifdef ZB^", "ZBLOCK"},
      {"__globa^", "__global__"},
      {"CHECK(origin.le^", "length"},
      {"for (int zindex = 0;;) zi^", "zindex"},
      {"__global__ void k(float *zinput) {\r\n\tif (true) {\r\n\t\tzi^", "zinput"},
      {"struct A { int f() { return zl^ } int zlater; };", "zlater"},
      {"auto f = [] __device__(Point p) { return p.le^", "length"},
      {"#include <missing.h>\nnot valid code;\n%who\norigin.le^", "length"},
      {"__device__ void f() {\n#ifdef __CUDA_ARCH__\nint zonly; zo^\n#endif\n}", "zonly"},
      {"#define TWICE(a) \\\n  a * ZB^", "ZBLOCK"},
      {"::zsc^", "zscale"},
      {"namespace outer { using namespace geometry; } outer::Tu^", "Turn"},
      {"namespace geometry { Tu^", "Turn"},
      {"/* Don't\n don't */ origin.le^", "length"},
      {"int n = 1'000; ZB^", "ZBLOCK"},
      {"%:define HALF(a) a / ZB^", "ZBLOCK"},
      {"# /* which */ include <unordered_m^", "unordered_map>"},
      {"int größe; grö^", "größe"},
      {"#include <unordered_m^", "unordered_map>"},
      {"#include <unordered_m^>", "unordered_map"},
  };
  for (auto [code, only] : cases)
    EXPECT_THAT(complete(code), ElementsAre(only)) << code;
  EXPECT_THAT(complete("origin.^"), ElementsAre("length", "x", "y"));
  EXPECT_THAT(complete("__global__ void k() { threadIdx.^"), ElementsAre("x", "y", "z"));
  EXPECT_THAT(complete("__global__ void k() { __sync^"), Contains("__syncthreads"));
  EXPECT_THAT(complete("std::^"), AllOf(Contains("vector"), Not(Contains("origin"))));
  EXPECT_EQ(complete("void f(int cut) { cu^").front(), "cut");
  for (const char *code : {"// zsc^", "puts(\"zsc^", "1.^", "__tandem^"})
    EXPECT_THAT(complete(code), IsEmpty()) << code;
}

TEST_F(Editing, FollowsDefinitionsThatChange) {
  EXPECT_THAT(complete("struct Point { int fresh; }; Point p; p.^"), ElementsAre("fresh"));
  EXPECT_THAT(complete("int2 origin; origin.^"), ElementsAre("x", "y"));
  EXPECT_THAT(complete("__global__ void zscale(Point *points, int zn) { zn^"), ElementsAre("zn"));
  session.run("struct Point { int other; };\n#undef ZBLOCK\n#undef CLOCKS_PER_SEC");
  EXPECT_THAT(complete("origin.^"), ElementsAre("other"));
  EXPECT_THAT(complete("ZB^"), IsEmpty());
  EXPECT_THAT(complete("CLOCKS_PER^"), IsEmpty());
  EXPECT_THAT(inspect("zscale^"), HasSubstr("Multiplies in place."));
  session.run("%undo");
  EXPECT_THAT(complete("origin.^"), Contains("length"));
  session.run("%reset");
  EXPECT_THAT(complete("zsc^"), IsEmpty());
}

TEST_F(Editing, CompletesCommandsAndTheirArguments) {
  EXPECT_THAT(complete("int a;\n  %und^"), ElementsAre("%undo"));
  EXPECT_THAT(complete("%^"), Contains("%quit"));
  EXPECT_THAT(complete("%help rese^"), ElementsAre("reset"));
  EXPECT_THAT(complete("%ptx ^"), ElementsAre("geometry", "zscale"));
  EXPECT_THAT(complete("%ptx geometry::^"), ElementsAre("fill"));
  EXPECT_THAT(complete("?origin.le^"), ElementsAre("length"));
  EXPECT_THAT(complete("int a = (7\n  %ZB^"), ElementsAre("ZBLOCK"));

  std::string folder = testing::TempDir() + "editing é XXXXXX";
  ASSERT_TRUE(mkdtemp(folder.data()));
  std::filesystem::create_directory(folder + "/kernels");
  std::ofstream(folder + "/kernel one.cuh") << "int zincluded;";
  EXPECT_THAT(complete("%run " + folder + "/k^"), ElementsAre("kernel one.cuh", "kernels/"));
  EXPECT_THAT(complete("#include \"" + folder + "/kernel o^"), ElementsAre("kernel one.cuh\""));
  EXPECT_THAT(complete("#include \"" + folder + "/kernel one.cuh\"\nzi^"),
              ElementsAre("zincluded"));
  std::filesystem::remove_all(folder);
}

TEST_F(Editing, Inspects) {
  std::string kernel = "__global__ void zscale(Point *points, int count)  // <cell 1>:7\n"
                       "  Multiplies in place.\n";
  for (const char *code :
       {"zsc^ale", "zscale<<<1, ^", "zscale<<<1, 1>>>(nullptr, (1), ^",
        "zscale<<<1 << 2, 64 >> 1>>>(^", "zscale<<<1, 1>>>(f(\");\"), /* ( */ ^"})
    EXPECT_EQ(inspect(code), kernel) << code;
  EXPECT_STREQ(tandem_evaluate(session.interpreter, "?zscale")->output, kernel.c_str());
  EXPECT_STREQ(tandem_evaluate(session.interpreter, "zscale?")->output, kernel.c_str());
  EXPECT_THAT(inspect("Point^"),
              AllOf(HasSubstr("float x;"), HasSubstr("A place."), Not(HasSubstr("secret"))));
  EXPECT_THAT(inspect("ZBLOCK^"),
              AllOf(HasSubstr("#define ZBLOCK 16"), HasSubstr("Threads a side")));
  EXPECT_THAT(inspect("numbers.push_back(^"), HasSubstr("  Add data to the end of the vector."));
  EXPECT_THAT(inspect("/** @brief New.\n * @param a any */\nint fre^sh(int a);"),
              HasSubstr("  New.\n  a: any\n"));
  EXPECT_THAT(inspect("%un^do 2"), HasSubstr("%undo [N]"));
  EXPECT_EQ(inspect("missing^"), "");
  EXPECT_THAT(session.fail("?missing"), HasSubstr("nothing called 'missing'"));
  EXPECT_EQ(session.run("ZBLOCK > 1\n  ? 2\n  : 3"), "(int) 2\n");
}

TEST_F(Editing, LeavesNoTrace) {
  session.run("int runs = 0;");
  session.run("runs + 1");
  const std::string cell = "#define ZNEW\nint znew = ++runs;\n%reset\nint origin; runs++; zne^";
  EXPECT_THAT(complete(cell), ElementsAre("znew"));
  EXPECT_THAT(inspect("#define ZNEW\nint znew = ++runs; znew^"), HasSubstr("int znew"));
  EXPECT_THAT(complete("#pragma clang __debug crash\nzsc^"), IsEmpty());
  EXPECT_STREQ(tandem_result(session.interpreter)->value, "(int) 1\n");
  EXPECT_EQ(session.run("#ifndef ZNEW\nruns + origin.x\n#endif"), "(float) 0.0\n");
  EXPECT_THAT(session.fail("znew"), HasSubstr("undeclared"));
  session.run("%undo 3");
  EXPECT_THAT(complete("runs^"), IsEmpty());
}

TEST_F(Editing, AnswersAnywhereInAnyText) {
  for (unsigned round = 0; round < 30; round++) {
    std::mt19937 random(round);
    std::string code = std::string(definitions) + "%ptx zscale\n?origin\n%run \xff\n%\n";
    code.erase(random() % code.size(), random() % 20);
    code.resize(code.size() - random() % 40);
    size_t cursor = round % 2 ? random() % code.size() : code.size() + 2 - random() % 12;
    const TandemCompletion *found = tandem_complete(session.interpreter, code.c_str(), cursor);
    ASSERT_LE(found->start, found->end);
    ASSERT_EQ(found->end, std::min(cursor, code.size()));
    for (size_t i = 0; i < found->count; i++)
      ASSERT_THAT(found->candidates[i].text,
                  testing::StartsWith(code.substr(found->start, found->end - found->start)));
    tandem_inspect(session.interpreter, code.c_str(), cursor);
  }
  EXPECT_EQ(session.run("ZBLOCK"), "(int) 16\n");
}

TEST_F(Editing, ExplainsEveryCommand) {
  std::string list = tandem_evaluate(session.interpreter, "%help")->output;
  for (const std::string &command : complete("%^")) {
    EXPECT_THAT(list, HasSubstr(command + " "));
    std::string help = tandem_evaluate(session.interpreter, ("%help " + command).c_str())->output;
    EXPECT_THAT(help, testing::StartsWith(command));
    EXPECT_GE(std::count(help.begin(), help.end(), '\n'), 2) << help;
  }
  EXPECT_THAT(session.fail("%udno"), HasSubstr("did you mean '%undo'?"));
  EXPECT_THAT(session.fail("%help load"), HasSubstr("did you mean '%run'?"));
  EXPECT_THAT(session.fail("%xyzzy"), HasSubstr("%help lists them"));
}

TEST(Diagnostics, AreSaidOnceAndColouredOnRequest) {
  Session plain;
  for (const char *code : {"unknown::vector<int> v(3);", "unknown::sort(1);", "unknown::x",
                           "__global__ void k() { unknown::f(); }"}) {
    std::string text = plain.fail(code);
    ASSERT_THAT(text, HasSubstr("identifier 'unknown'"));
    EXPECT_EQ(text.find("identifier 'unknown'"), text.rfind("identifier 'unknown'")) << text;
    EXPECT_THAT(text, Not(HasSubstr("\033")));
  }
  TandemOptions options = {};
  options.color = true;
  Session colored(options);
  EXPECT_THAT(colored.fail("missing /* : note: */"),
              AllOf(HasSubstr("\033[1;31merror: "), HasSubstr("| missing /* : note: */\n")));
  EXPECT_THAT(colored.fail("%undo 9"), HasSubstr("\033[1;31merror: "));
}
} // namespace
