// Compares occupancy with figures from NVIDIA's documents and with the toolkit's own calculator.
#include <glib.h>
extern "C" {
#include "device/target/occupancy.h"
}
#include <gtest/gtest.h>

// The best practices guide works these out for 37 registers on sm_70.
TEST(Occupancy, FollowsTheGuide) {
  EXPECT_EQ(arch_occupancy(70, 128, 37, 0).blocks, 12U);
  EXPECT_EQ(arch_occupancy(70, 320, 37, 0).blocks, 4U);
  EXPECT_STREQ(arch_occupancy(70, 320, 37, 0).limit, "registers");
}

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#include <random>

TEST(Occupancy, EqualsTheCalculator) {
  const struct {
    int capability, threads;
    size_t shared_kib;
  } devices[] = {{60, 2048, 64},   {61, 2048, 96},   {70, 2048, 96},   {75, 1024, 64},
                 {80, 2048, 164},  {86, 1536, 100},  {87, 1536, 164},  {89, 1536, 100},
                 {90, 2048, 228},  {100, 2048, 228}, {101, 1536, 228}, {103, 2048, 228},
                 {110, 1536, 228}, {120, 1536, 100}, {121, 1536, 100}};
  std::mt19937 random(1); // NOLINT: the same cases in every run.
  for (const auto &[capability, most_threads, shared_kib] : devices) {
    cudaOccDeviceProp device;
    device.computeMajor = capability / 10;
    device.computeMinor = capability % 10;
    device.maxThreadsPerBlock = 1024;
    device.maxThreadsPerMultiprocessor = most_threads;
    device.regsPerBlock = device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.numSms = 1;
    device.sharedMemPerBlock = size_t{48} * 1024;
    device.sharedMemPerMultiprocessor = shared_kib * 1024;
    device.reservedSharedMemPerBlock = capability >= 80 ? 1024 : 0;
    device.sharedMemPerBlockOptin = shared_kib * 1024 - device.reservedSharedMemPerBlock;
    for (int i = 0; i < 5000; i++) {
      cudaOccFuncAttributes kernel;
      kernel.maxThreadsPerBlock = 1024;
      kernel.numRegs = 1 + int(random() % (i % 2 ? 255 : 48));
      kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      size_t shared = kernel.maxDynamicSharedSizeBytes = random() % (size_t{2} << random() % 18);
      int threads = 1 + int(random() % (i % 3 ? 1024 : 128));
      cudaOccDeviceState state;
      cudaOccResult result;
      if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                  shared) != CUDA_OCC_SUCCESS)
        result.activeBlocksPerMultiprocessor = 0;
      ASSERT_EQ(int(arch_occupancy(capability, threads, kernel.numRegs, shared).blocks),
                result.activeBlocksPerMultiprocessor)
          << "sm_" << capability << ", " << threads << " threads, " << kernel.numRegs
          << " registers, " << shared << " bytes";
    }
  }
}
#else
TEST(Occupancy, EqualsTheCalculator) { GTEST_SKIP() << "there is no cuda_occupancy.h"; }
#endif
