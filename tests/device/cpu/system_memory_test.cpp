// Measures the memory of simulated systems, each a folder with its own proc and sys.
#include <glib.h>
extern "C" {
#include "device/cpu/system_memory.h"
}

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>

namespace {

constexpr guint64 GIB = 1 << 30;

class SystemMemory : public testing::Test {
protected:
  SystemMemory() {
    write("proc/meminfo", "MemTotal:   67108864 kB\nMemAvailable:   41943040 kB\n");
  }
  ~SystemMemory() override {
    std::filesystem::remove_all(root);
    g_free(root);
  }

  void write(const std::string &name, const std::string &text) const {
    const std::filesystem::path path = std::filesystem::path(root) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  void expect_gib(guint64 total, guint64 available) const {
    const CpuSystemMemory system_memory = cpu_system_memory_measure(root);
    EXPECT_EQ(system_memory.total, total * GIB);
    EXPECT_EQ(system_memory.available, available * GIB);
  }

  static std::string gib(guint64 count) { return std::to_string(count * GIB) + "\n"; }

private:
  char *root = g_dir_make_tmp(nullptr, nullptr);
};

TEST_F(SystemMemory, WithoutALimitTheMachinesMemoryCounts) {
  write("proc/self/cgroup", "0::/user\n");
  write("sys/fs/cgroup/user/memory.max", "max\n");
  expect_gib(64, 40);
}

TEST_F(SystemMemory, TheTightestAncestorGroupCountsAndItsFileCacheIsAvailable) {
  write("proc/self/cgroup", "0::/slurm/job:7/step/task\n");
  write("sys/fs/cgroup/slurm/job:7/step/memory.max", gib(16));
  write("sys/fs/cgroup/slurm/job:7/memory.max", gib(8));
  write("sys/fs/cgroup/slurm/job:7/memory.current", gib(7));
  write("sys/fs/cgroup/slurm/job:7/memory.stat",
        "anon " + gib(4) + "inactive_file " + gib(2) + "active_file " + gib(1));
  expect_gib(8, 4);
}

TEST_F(SystemMemory, AVersion1ContainerShowsItsGroupAsTheRoot) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", gib(6));
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", gib(3));
  write("sys/fs/cgroup/memory/memory.stat", "cache " + gib(1) + "total_inactive_file " + gib(1));
  expect_gib(6, 4);
}

} // namespace
