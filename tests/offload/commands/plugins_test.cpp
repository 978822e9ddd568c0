// Plugins' lives against interpreters' lives, in each order. The sanitizer build is the judge of
// whether anything is used after it has gone.
#include "probe.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <string>
#include <thread>
#include <vector>

using testing::ElementsAre;
using testing::HasSubstr;

namespace {
std::vector<std::string> events;

bool note_step(TandemStep step, void *) {
  if (step >= TANDEM_STEP_RELEASE_DEVICE && step <= TANDEM_STEP_DESTROY_DEVICE_INSTANCE)
    events.emplace_back(tandem_step_name(step));
  return true;
}

std::string run(TandemInterpreter *interpreter, const char *code) {
  const TandemResult *result = tandem_evaluate(interpreter, code);
  EXPECT_EQ(result->status, TANDEM_OK) << code << "\n" << result->diagnostics;
  return result->value;
}

TandemInterpreter *create() {
  TandemOptions options = {};
  options.device = "cpu";
  options.on_step = note_step;
  TandemInterpreter *interpreter = tandem_create(&options, nullptr);
  run(interpreter, "__managed__ int cell; __global__ void put() { cell = 1000; }\n"
                   "int on_host() { return 1000; }\n"
                   "int on_device() { put<<<1, 1>>>(); cudaDeviceSynchronize(); return cell; }");
  return interpreter;
}

std::string results(TandemInterpreter *interpreter) {
  std::string host = run(interpreter, "on_host()");
  return host.substr(6, 5) + run(interpreter, "on_device()").substr(6, 4);
}

const char *do_nothing(LLVMModuleRef, void *) { return nullptr; }

class Plugins : public testing::Test {
protected:
  void SetUp() override {
    events.clear();
    interpreter = create();
    library = dlopen(PROBE, RTLD_NOW);
    ASSERT_TRUE(library) << dlerror();
    probe = static_cast<Probe *>(dlsym(library, "probe"));
    probe->note = [](const char *event) { events.emplace_back(event); };
  }
  void TearDown() override {
    destroy();
    close();
  }
  void destroy() { EXPECT_TRUE(tandem_destroy(std::exchange(interpreter, nullptr))); }
  void close() {
    if (library)
      dlclose(std::exchange(library, nullptr));
  }
  TandemPlugin load() { return tandem_plugin_load(interpreter, PROBE); }

  TandemInterpreter *interpreter = nullptr;
  void *library = nullptr;
  Probe *probe = nullptr;
};
} // namespace

TEST_F(Plugins, PluginGoesFirst) {
  EXPECT_EQ(results(interpreter), "1000\n1000");
  TandemPlugin plugin = load();
  EXPECT_EQ(results(interpreter), "3000\n6000");
  run(interpreter, "int counted() { return 7; }");
  auto *counted = reinterpret_cast<int (*)()>(tandem_lookup(interpreter, "counted"));
  EXPECT_EQ(counted() + counted(), 14);
  EXPECT_EQ(probe->calls, 2);

  close();
  EXPECT_TRUE(tandem_plugin_unload(interpreter, plugin));
  EXPECT_THAT(events, ElementsAre("stopped", "closed"));
  EXPECT_EQ(dlopen(PROBE, RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_EQ(counted(), 7); // It called into the library.
  EXPECT_EQ(results(interpreter), "1000\n1000");
  EXPECT_FALSE(tandem_plugin_unload(interpreter, plugin));
  EXPECT_THAT(tandem_result(interpreter)->diagnostics, HasSubstr("no plugin has the id"));
}

TEST_F(Plugins, InterpreterGoesFirst) {
  TandemPlugin plugin = load();
  EXPECT_EQ(results(interpreter), "3000\n6000");
  destroy();
  EXPECT_FALSE(tandem_extension_remove(probe->ids[2]));
  EXPECT_EQ(tandem_extension_add(plugin, TANDEM_SIDE_HOST, TANDEM_POINT_PIPELINE_START, do_nothing,
                                 nullptr),
            0U);
  close();
  EXPECT_THAT(events, ElementsAre("release device", "stopped", "unload plugins",
                                  "destroy device instance", "closed"));
}

TEST_F(Plugins, TeardownClosesTheLibraryAfterCodeThatCallsIt) {
  load();
  run(interpreter, "void counted() {} struct Last { ~Last() { counted(); } } last;");
  close();
  destroy();
  EXPECT_THAT(events, ElementsAre("release device", "stopped", "closed", "unload plugins",
                                  "destroy device instance"));
}

TEST_F(Plugins, AnIdRemovesItsOwnExtensionOnce) {
  TandemPlugin plugin = load();
  EXPECT_EQ(results(interpreter), "3000\n6000");
  EXPECT_TRUE(tandem_extension_remove(probe->ids[1]));
  EXPECT_EQ(results(interpreter), "2000\n6000");
  EXPECT_TRUE(tandem_extension_remove(probe->ids[3]));
  EXPECT_EQ(results(interpreter), "2000\n5000");
  for (TandemExtension unknown : {probe->ids[1], TandemExtension{0}, plugin, ~TandemExtension{0}})
    EXPECT_FALSE(tandem_extension_remove(unknown));
  EXPECT_EQ(
      tandem_extension_add(plugin, TANDEM_SIDE_HOST, TANDEM_POINT_PIPELINE_START, nullptr, nullptr),
      0U);
}

TEST_F(Plugins, APassMayRemoveItself) {
  static struct {
    TandemExtension id;
    int runs;
  } once;
  auto pass = [](LLVMModuleRef, void *) -> const char * {
    once.runs++;
    return tandem_extension_remove(once.id) ? nullptr : "it was unknown";
  };
  once = {
      tandem_extension_add(load(), TANDEM_SIDE_HOST, TANDEM_POINT_PIPELINE_START, pass, nullptr),
      0};
  EXPECT_EQ(results(interpreter), "3000\n6000");
  EXPECT_EQ(once.runs, 1);
}

TEST_F(Plugins, AnotherThreadMayAddAndRemove) {
  TandemPlugin plugin = load();
  std::thread other([plugin] {
    for (int i = 0; i < 20000; i++)
      EXPECT_TRUE(tandem_extension_remove(tandem_extension_add(
          plugin, TandemSide(i % 2), TANDEM_POINT_PIPELINE_START, do_nothing, nullptr)));
  });
  EXPECT_EQ(results(interpreter), "3000\n6000");
  other.join();
}

TEST_F(Plugins, EachInterpreterHasItsOwn) {
  TandemInterpreter *other = create();
  load();
  EXPECT_EQ(results(other), "1000\n1000");
  EXPECT_NE(tandem_plugin_load(other, PROBE), 0U);
  close();
  destroy();
  EXPECT_EQ(results(other), "3000\n6000");
  EXPECT_TRUE(tandem_destroy(other));
}
