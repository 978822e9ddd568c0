// PyTorch's allocator for the CPU, once an extension uses the CPU device. Each tensor gets whole
// pages, at an address that can be lent, so a loan moves all of it and copies nothing. An overrun
// then reaches no other object.
#pragma once
#include <c10/core/CPUAllocator.h>
#include <torch/extension.h>

#include <map>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>
#include <unordered_map>

namespace tandem_torch {
class PageAllocator final : public c10::Allocator {
public:
  // It is never destroyed, since tensors are freed until the process ends.
  static PageAllocator &get() {
    static PageAllocator &only = *new PageAllocator;
    return only;
  }

  // An allocator that the program has chosen stays.
  void install() {
    if (c10::GetCPUAllocator() != fallback)
      return;
    pthread_atfork([] { get().lock.lock(); }, [] { get().lock.unlock(); },
                   [] { get().lock.unlock(); });
    c10::SetCPUAllocator(this, 0);
  }

  bool owns(const void *data) {
    std::lock_guard guard(lock);
    return sizes.count(data);
  }

  c10::DataPtr allocate(size_t bytes) override {
    void *data = bytes && bytes < SIZE_MAX / 2 ? take(round_up(bytes + 2 * MARGIN)) : nullptr;
    if (!data)
      return fallback->allocate(bytes);
    c10::profiledCPUMemoryReporter().New(data, bytes);
    return {data, data, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void *to, const void *from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

private:
  static constexpr size_t PAGE = 4096;
  // A GPU's tensors have this alignment. With so much on each side, a slight overrun is the
  // checker's to report, and seldom a fault.
  static constexpr size_t MARGIN = 512;
  // This bounds the memory that tiny tensors waste, and the mappings, of which Linux allows 65,530.
  static constexpr size_t MOST_BLOCKS = 8192;
  // Freed blocks are kept, as malloc keeps them, since each new page costs a fault.
  static constexpr size_t MOST_SPARE_BLOCKS = 1024, MOST_SPARE_BYTES = 256 << 20;
  static constexpr size_t LARGEST_SPARE = 32 << 20;

  // There are four sizes for each power of two, so that a spare block often fits.
  static size_t round_up(size_t bytes) {
    size_t step = PAGE;
    while (8 * step < std::min(bytes, LARGEST_SPARE))
      step *= 2;
    return (bytes + step - 1) / step * step;
  }

  void *take(size_t size) {
    std::lock_guard guard(lock);
    if (sizes.size() >= MOST_BLOCKS)
      return nullptr;
    void *start = nullptr;
    // The block that was freed last is the likeliest to be in the processor's cache.
    if (auto after = spare.upper_bound(size);
        after != spare.begin() && std::prev(after)->first == size) {
      start = spare.extract(std::prev(after)).mapped();
      spare_bytes -= size;
    } else {
      start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (start == MAP_FAILED)
      return nullptr;
    void *data = static_cast<char *>(start) + MARGIN;
    sizes.emplace(data, size);
    return data;
  }

  void give_back(void *data) {
    std::lock_guard guard(lock);
    void *start = static_cast<char *>(data) - MARGIN;
    size_t size = sizes.extract(data).mapped();
    if (size > LARGEST_SPARE) {
      munmap(start, size);
      return;
    }
    if (spare.size() == MOST_SPARE_BLOCKS || spare_bytes + size > MOST_SPARE_BYTES) {
      for (const auto &[length, block] : std::exchange(spare, {}))
        munmap(block, length);
      spare_bytes = 0;
    }
    spare.emplace(size, start);
    spare_bytes += size;
  }

  // raw_deallocate also brings the fallback's blocks here.
  static void release(void *data) {
    if (!get().owns(data))
      return get().fallback->raw_deallocate(data);
    c10::profiledCPUMemoryReporter().Delete(data);
    get().give_back(data);
  }

  c10::Allocator *fallback = c10::GetDefaultCPUAllocator();
  std::mutex lock;
  std::unordered_map<const void *, size_t> sizes; // Of the blocks in use, by their data.
  std::multimap<size_t, void *> spare;            // By size, and then oldest first.
  size_t spare_bytes = 0;
};
} // namespace tandem_torch

extern "C" void tandem_torch_use_pages() { tandem_torch::PageAllocator::get().install(); }
