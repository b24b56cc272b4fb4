#include "core/memory/buffer_pool.h"

#include <gtest/gtest.h>

namespace jp2cuda {
namespace {

constexpr u64 kKilo = 1024;

class BufferPools : public ::testing::Test {
 protected:
  // Uses new buffers of these sizes in kilobytes, and gives them back in order. Returns the sizes not kept.
  std::vector<u64> cycle(BufferPool& pool, const std::vector<u64>& sizes) {
    std::vector<u64> dropped;
    for (const u64 size : sizes) {
      Buffer buffer(device_, MemoryKind::device, size * kKilo);
      pool.adopt(buffer);
      for (const Buffer& gone : pool.give_back(std::move(buffer))) dropped.push_back(gone.size() / kKilo);
    }
    return dropped;
  }

 private:
  std::shared_ptr<Device> device_ = open_emulated_device();
};

TEST_F(BufferPools, SizesAreRoundedUpByAnEighthAtMostOrToHugePages) {
  EXPECT_EQ(BufferPool::size_class(1), 4 * kKilo);
  EXPECT_EQ(BufferPool::size_class(64 * kKilo), 64 * kKilo);
  EXPECT_EQ(BufferPool::size_class(64 * kKilo + 1), 72 * kKilo);
  EXPECT_EQ(BufferPool::size_class(3 << 20), 4U << 20);
  EXPECT_EQ(BufferPool::size_class(65 << 20), 72U << 20);
}

TEST_F(BufferPools, BestFitTakesTheSmallestAndFirstFitTheLatest) {
  BufferPool best(BufferPool::Fit::best, {1 << 20});
  BufferPool first(BufferPool::Fit::first, {1 << 20});
  for (BufferPool* pool : {&best, &first}) cycle(*pool, {64, 32, 48, 16});
  EXPECT_EQ(best.reuse(20 * kKilo, 64 * kKilo).size(), 32 * kKilo);
  EXPECT_EQ(first.reuse(20 * kKilo, 64 * kKilo).size(), 48 * kKilo);
  EXPECT_FALSE(best.reuse(20 * kKilo, 40 * kKilo));
  EXPECT_EQ(best.stats().reused, 1U);
  EXPECT_EQ(best.stats().cached_bytes, 128 * kKilo);
}

TEST_F(BufferPools, TheOldestGoFirstToStayUnderEachCap) {
  BufferPool by_bytes(BufferPool::Fit::best, {100 * kKilo});
  EXPECT_EQ(cycle(by_bytes, {16, 32, 48, 40}), (std::vector<u64>{16, 32}));
  EXPECT_EQ(by_bytes.stats().evicted, 2U);
  EXPECT_EQ(by_bytes.stats().peak_bytes, 136 * kKilo);
  BufferPool by_count(BufferPool::Fit::best, {1 << 20, 2});
  EXPECT_EQ(cycle(by_count, {8, 16, 16}), std::vector<u64>{8});
}

TEST_F(BufferPools, ABufferLargerThanTheCapIsRejectedAndEvictsNothing) {
  BufferPool pool(BufferPool::Fit::best, {100 * kKilo});
  EXPECT_EQ(cycle(pool, {16, 104}), std::vector<u64>{104});
  EXPECT_EQ(pool.stats().rejected, 1U);
  EXPECT_EQ(pool.stats().cached_bytes, 16 * kKilo);
}

}  // namespace
}  // namespace jp2cuda
