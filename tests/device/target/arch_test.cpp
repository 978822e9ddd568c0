// Checks the lookups in the table of architectures, and the table against the CPU device's bounds.
#include <glib.h>
extern "C" {
#include "device/target/arch.h"
#include "device/target/capacity.h"
}
#include <algorithm>
#include <gtest/gtest.h>

TEST(Arch, OnlyVariantsThatExistAreFound) {
  for (const char *name : {"sm_50", "sm_90a", "sm_100f", "sm_121a"})
    EXPECT_STREQ(arch_find(name, nullptr)->name, name);
  for (const char *name : {"sm_80a", "sm_90f", "sm_71", "sm_", ""})
    EXPECT_EQ(arch_find(name, nullptr), nullptr) << name;
}

TEST(Arch, AnUnknownGpuGetsTheNearestEarlierArchitecture) {
  EXPECT_STREQ(arch_for_gpu(90)->name, "sm_90");
  EXPECT_STREQ(arch_for_gpu(99)->name, "sm_90");
  EXPECT_EQ(arch_limits(99), arch_limits(90));
  EXPECT_EQ(arch_for_gpu(37), nullptr);
  EXPECT_EQ(arch_limits(37), arch_limits(50));
}

TEST(Arch, ABlockCanOptInToAsMuchSharedMemoryAsNvidiaDocuments) {
  const struct {
    int capability, kib;
  } rows[] = {{52, 48}, {61, 48},  {70, 96}, {72, 96},  {75, 64},   {80, 163},
              {86, 99}, {87, 163}, {89, 99}, {90, 227}, {100, 227}, {120, 99}};
  for (const auto &[capability, kib] : rows)
    EXPECT_EQ(arch_limits(capability)->block_shared_bytes, kib * 1024) << "sm_" << capability;
}

TEST(Arch, TheCpuDevicesBoundsAreTheLargestInTheTable) {
  int threads = 0, blocks = 0, shared_bytes = 0;
  for (int capability = 0; capability < 1000; capability++) {
    const ArchLimits *limits = arch_limits(capability);
    threads = std::max(threads, limits->resident_threads);
    blocks = std::max(blocks, limits->resident_blocks);
    shared_bytes = std::max(shared_bytes, limits->shared_bytes);
  }
  EXPECT_EQ(threads, CPU_MAX_RESIDENT_THREADS);
  EXPECT_EQ(blocks, CPU_MAX_RESIDENT_BLOCKS);
  EXPECT_EQ(shared_bytes, CPU_SHARED_SPAN);
}
