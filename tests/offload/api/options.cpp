// TandemOptions can grow: the library reads as much of the struct as its caller has.
#include "session.h"

#include <sys/mman.h>
#include <unistd.h>

using testing::HasSubstr;

namespace {
// These must never change, since compiled programs depend on them.
static_assert(offsetof(TandemOptions, cpu_devices) == 64);
static_assert(offsetof(TandemOptions, on_message) == 72);
static_assert(offsetof(TandemOptions, data) == 112);
constexpr size_t size_up_to_data = 120;

// Holds the first bytes of some options just before an unreadable page, so reading more faults.
class Truncated {
public:
  Truncated(const TandemOptions &whole, size_t size) {
    mprotect(pages + page, page, PROT_NONE);
    options = static_cast<TandemOptions *>(memcpy(pages + page - size, &whole, size));
  }
  Truncated(const Truncated &) = delete;
  ~Truncated() { munmap(pages, 2 * page); }

  const TandemOptions *options;

private:
  size_t page = getpagesize();
  char *pages = static_cast<char *>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

bool count_step(TandemStep, void *count) {
  ++*static_cast<int *>(count);
  return true;
}

TandemOptions counting(int *steps) {
  TandemOptions options = {};
  options.device = "cpu";
  options.on_step = count_step;
  options.data = steps;
  return options;
}

TEST(Options, TheExportedFunctionReadsUpToDataAndNoFurther) {
  int steps = 0;
  Truncated given(counting(&steps), size_up_to_data);
  TandemInterpreter *(*create)(const TandemOptions *, char **) = tandem_create;
  TandemInterpreter *interpreter = create(given.options, nullptr);
  ASSERT_NE(interpreter, nullptr);
  EXPECT_EQ(steps, TANDEM_STEP_CREATE_EXECUTOR + 1);
  EXPECT_TRUE(tandem_destroy(interpreter));
}

TEST(Options, FieldsThatTheCallerLacksGetTheirDefaults) {
  int steps = 0;
  const size_t size = offsetof(TandemOptions, on_step);
  Truncated given(counting(&steps), size);
  TandemInterpreter *interpreter = tandem_create_sized(size, given.options, nullptr);
  ASSERT_NE(interpreter, nullptr);
  EXPECT_THAT(tandem_device_name(interpreter), HasSubstr("CPU"));
  EXPECT_EQ(steps, 0);
  EXPECT_TRUE(tandem_destroy(interpreter));
}

TEST(Options, AFieldThatTheLibraryLacksMustBeZero) {
  int steps = 0;
  struct {
    TandemOptions known;
    const char *newer;
  } options = {.known = counting(&steps), .newer = "set"};
  char *error = nullptr;
  EXPECT_EQ(tandem_create_sized(sizeof options, &options.known, &error), nullptr);
  EXPECT_THAT(error, HasSubstr("an option is set that Tandem"));
  free(error);

  options.newer = nullptr;
  TandemInterpreter *interpreter = tandem_create_sized(sizeof options, &options.known, nullptr);
  ASSERT_NE(interpreter, nullptr);
  EXPECT_GT(steps, 0);
  EXPECT_TRUE(tandem_destroy(interpreter));
}

TEST(Options, ASizeThatSplitsAFieldIsRefused) {
  TandemOptions options = {};
  char *error = nullptr;
  EXPECT_EQ(tandem_create_sized(4, &options, &error), nullptr);
  EXPECT_THAT(error, HasSubstr("4 is not the size of a TandemOptions"));
  free(error);
}
} // namespace
