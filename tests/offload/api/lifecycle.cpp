// Creation and teardown: their order, and that nothing is left however far creation got.
#include "session.h"

#include <fstream>
#include <thread>

using testing::ElementsAreArray;
using testing::HasSubstr;
using Events = std::vector<std::string>;

namespace {
const Events creation = {"open device",          "create host instance", "create device instance",
                         "begin host action",    "begin device action",  "create host parser",
                         "create device parser", "create executor"};
const Events teardown = {"run destructors",         "reset host parser",      "reset device parser",
                         "finalize host action",    "finalize device action", "unregister kernels",
                         "unload modules",          "free executor",          "release device",
                         "destroy device instance", "destroy host instance",  "destroy contexts"};

Events operator+(Events left, const Events &right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Events first(size_t count) {
  return {creation.begin(), creation.begin() + static_cast<long>(count)};
}

const char *const launch = R"(
  __global__ void store(int *out, int value) { *out = value; }
  int through_device(int value) {
    int *cell;
    cudaMalloc(&cell, sizeof value);
    store<<<1, 1>>>(cell, value + 1);
    cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
    return value;
  })";

class Lifecycle : public testing::Test {
  void TearDown() override {
    EXPECT_FALSE(shim_has_children());
    EXPECT_EQ(shim_descriptors(), descriptors);
  }
  int descriptors = shim_descriptors();
};

TEST_F(Lifecycle, StepsComeInOrder) {
  Session session;
  EXPECT_THAT(events_of(session.life), ElementsAreArray(creation));
  session.destroy();
  EXPECT_THAT(events_of(session.life), ElementsAreArray(creation + teardown));
}

TEST_F(Lifecycle, DestructorsRunFirstAndCanUseTheDevice) {
  Session session;
  session.run(launch);
  session.run(R"(
    extern "C" char life;
    extern "C" void note_destructor(char *);
    struct Last { ~Last() { if (through_device(1) == 2) note_destructor(&life); } } last;)");
  session.destroy();
  EXPECT_THAT(events_of(session.life),
              ElementsAreArray(creation + Events{"user's destructor"} + teardown));
}

TEST_F(Lifecycle, DestroysAfterFailedCells) {
  Session session;
  session.run(launch);
  session.fail("namespace open { template <class T> struct Half { int missing = ");
  session.fail("#ifdef __CUDA_ARCH__\n#error device\n#endif");
  session.fail("#pragma clang __debug crash");
  session.fail("int nowhere(); nowhere();");
  session.fail("throw 1;");
  session.destroy();
  EXPECT_THAT(events_of(session.life), ElementsAreArray(creation + teardown));
}

TEST_F(Lifecycle, CreationStoppedAtEachStepUndoesWhatWasDone) {
  const Events ends = {"release device", "destroy device instance", "destroy host instance",
                       "destroy contexts"};
  const Events finalize = {"finalize host action", "finalize device action"};
  const Events reset = {"reset host parser", "reset device parser"};
  // The two compilers take each step together.
  const Events after_instances = first(3) + ends, after_actions = first(5) + finalize + ends,
               after_parsers = first(7) + reset + finalize + ends;
  const Events expected[] = {{"open device", "release device"},
                             after_instances,
                             after_instances,
                             after_actions,
                             after_actions,
                             after_parsers,
                             after_parsers,
                             creation + teardown};
  for (int step = 0; step <= TANDEM_STEP_CREATE_EXECUTOR; step++) {
    Life life = {{}, 0, step};
    char *error = nullptr;
    EXPECT_EQ(shim_create({}, &life, &error), nullptr);
    EXPECT_THAT(error, HasSubstr(creation[step]));
    EXPECT_THAT(events_of(life), ElementsAreArray(expected[step])) << creation[step];
    free(error);
  }
}

TEST_F(Lifecycle, InvalidArchFailsBeforeAnything) {
  TandemOptions options = {};
  options.arch = "sm_banana";
  Session session(options);
  EXPECT_THAT(session.error, HasSubstr("sm_banana"));
  EXPECT_EQ(session.life.count, 0);
}

TEST_F(Lifecycle, MissingToolkitFailsBeforeAnything) {
  TandemOptions options = {};
  options.cuda_path = "/no/such/toolkit";
  Session session(options);
  EXPECT_THAT(session.error, HasSubstr("/no/such/toolkit"));
  EXPECT_EQ(session.life.count, 0);
}

TEST_F(Lifecycle, MissingDriverNeverFallsBack) {
  TandemOptions options = {};
  options.device = "gpu:1000"; // Missing even where there is a driver.
  Session session(options);
  EXPECT_EQ(session.interpreter, nullptr);
  EXPECT_THAT(session.error, testing::ContainsRegex("driver|GPU"));
  EXPECT_EQ(session.life.count, 0);
}

TEST_F(Lifecycle, DeviceInstanceFailsAfterTheHostsSucceeded) {
  const char *arguments[] = {"-Xarch_device", "-std=c++banana", nullptr};
  TandemOptions options = {};
  options.compiler_arguments = arguments;
  Session session(options);
  EXPECT_THAT(session.error, HasSubstr("the device compiler failed"));
  EXPECT_THAT(events_of(session.life),
              ElementsAreArray(first(2) + Events{"release device", "destroy host instance",
                                                 "destroy contexts"}));
}

TEST_F(Lifecycle, DeviceParserFailsAfterTheHostsSucceeded) {
  std::string header =
      testing::TempDir() + "tandem-device-error-" + std::to_string(getpid()) + ".h";
  std::ofstream(header) << "#ifdef __CUDA_ARCH__\n#error only the device\n#endif\n";
  const char *arguments[] = {"-include", header.c_str(), nullptr};
  TandemOptions options = {};
  options.compiler_arguments = arguments;
  Session session(options);
  remove(header.c_str());
  EXPECT_THAT(session.error, HasSubstr("only the device"));
  EXPECT_THAT(events_of(session.life),
              ElementsAreArray(first(6) + Events{"reset host parser", "finalize host action",
                                                 "finalize device action", "release device",
                                                 "destroy device instance", "destroy host instance",
                                                 "destroy contexts"}));
}

TEST_F(Lifecycle, TwoInterpretersGoInEitherOrder) {
  for (int doomed = 0; doomed < 2; doomed++) {
    Session sessions[2];
    for (int i = 0; i < 2; i++)
      sessions[i].run(launch + ("__device__ int mine = " + std::to_string(i) + ";"));
    const char *read =
        "int value; cudaMemcpyFromSymbol(&value, mine, sizeof value); through_device(value)";
    EXPECT_EQ(sessions[doomed].run(read), "(int) " + std::to_string(doomed + 1) + "\n");
    sessions[doomed].destroy();
    EXPECT_EQ(sessions[1 - doomed].run(read), "(int) " + std::to_string(2 - doomed) + "\n");
  }
}

TEST_F(Lifecycle, EachInterpreterAndThreadHasItsOwnContext) {
  Session one, other;
  const std::string start = "#include <cuda.h>\nunsigned flags = 7; CUcontext made;\n";
  const char *ask = "flags = 7; cuCtxGetFlags(&flags); flags";
  other.run(start);
  one.run(start + "cuCtxCreate(&made, nullptr, CU_CTX_SCHED_YIELD, 0);");
  EXPECT_EQ(other.run(ask), "(unsigned int) 0\n");
  EXPECT_EQ(one.run(ask), "(unsigned int) 2\n");
  std::thread([&] { EXPECT_EQ(one.run(ask), "(unsigned int) 0\n"); }).join();
}

TEST_F(Lifecycle, AHundredRoundsLeaveNothing) {
  auto round = [] {
    Session session;
    EXPECT_EQ(session.run(launch + std::string("through_device(4)")), "(int) 5\n");
  };
  // LLVM and GLib set some things up once for the process.
  for (int i = 0; i < 10; i++)
    round();
  long heap = shim_heap_bytes(), mappings = shim_mappings();
  int threads = shim_threads();
  for (int i = 0; i < 100; i++)
    round();
  EXPECT_LT(shim_heap_bytes() - heap, 100 * 1024);
  EXPECT_LT(shim_mappings() - mappings, 50);
  EXPECT_EQ(shim_threads(), threads);
}
} // namespace
