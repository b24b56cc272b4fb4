// Which classic code-blocks share a warp.
#include "core/jobs/warp_packer.h"

#include <gtest/gtest.h>

#include "core/base/tuning.h"

namespace jp2cuda::testing {
namespace {

// One thread's lightest blocks are followed by the next one's heaviest. A warp with both would be the
// slowest.
TEST(WarpPacking, BlocksThatDifferentThreadsSortedShareNoWarp) {
  constexpr u32 kOfThread = tuning::kBlocksPerSortThread + 5;
  BlockLists jobs;
  for (u32 i = 0; i < 3 * kOfThread; ++i) {
    jobs.classic.push_back(
        {.area = {0, 64, 64, 64}, .segment = {0, 100 + i % 2000}, .passes = u8(10 + i % 9)});
  }
  WorkerPool workers(3);
  WarpPacker packer(std::pmr::get_default_resource());
  packer.add(jobs);
  packer.pack(500, Team(workers, 3));
  std::vector<u32> order(jobs.classic.size());
  packer.write_order(order.data());
  for (const kernels::ClassicWarp& warp : packer.warps()) {
    EXPECT_EQ(order[warp.first] / kOfThread, order[warp.first + warp.lanes - 1] / kOfThread);
  }
}

// Thin warps of short blocks would only take issue slots from the long ones.
TEST(WarpPacking, ShortBlocksFillWarpsWhileLongOnesAreSpreadThinly) {
  constexpr u32 kLong = 200;
  BlockLists jobs;
  for (u32 i = 0; i < kLong + 64 * tuning::kWarp; ++i) {
    jobs.classic.push_back({.area = {0, 16, 16, 16}, .segment = {0, i < kLong ? 600U : 100U}, .passes = 4});
  }
  WarpPacker packer(std::pmr::get_default_resource());
  packer.add(jobs);
  packer.pack(kLong);
  for (const kernels::ClassicWarp& warp : packer.warps().first(packer.warps().size() - 1)) {
    if (warp.first == kLong - 1) continue;  // it has some of each
    EXPECT_EQ(warp.lanes, warp.first < kLong ? 1 : tuning::kWarp) << warp.first;
  }
}

}  // namespace
}  // namespace jp2cuda::testing
