// DepthControl against a model of a decoder, on a clock of the test's own.
#include "core/schedule/depth_control.h"

#include <gtest/gtest.h>

#include <algorithm>

#include <map>

namespace jp2cuda {
namespace {

class Depths : public ::testing::Test {
 protected:
  using Queue = DepthControl::Reception::Queue;

  // The rate grows with the depth up to `knee`. Returns the depth that most frames had.
  u32 run(u32 knee, Queue queue = Queue::starved) {
    std::map<u32, u32> frames_at;
    for (int frame = 0; frame < 20000; ++frame) {
      ++frames_at[control_.depth()];
      now += std::chrono::microseconds(10000) / std::min(control_.depth(), knee);
      control_.note({queue, 1000, kMaxDepth, 4}, [] { return now; });
    }
    return std::ranges::max_element(frames_at, {}, &std::pair<const u32, u32>::second)->first;
  }

  static constexpr u32 kMaxDepth = 90;

 private:
  static inline DepthControl::Clock::time_point now{std::chrono::seconds(1)};
  DepthControl control_;
};

TEST_F(Depths, GrowOnlyAsFarAsTheRateDoes) {
  const u32 depth = run(12);
  EXPECT_GE(depth, 12U);
  EXPECT_LT(depth, 24U);
}

TEST_F(Depths, StopAtTheLimit) { EXPECT_EQ(run(1000), kMaxDepth); }

TEST_F(Depths, GrowAgainWhenTheStreamCanUseMore) {
  run(4);
  EXPECT_GE(run(40), 40U);
}

TEST_F(Depths, FallToTwoBehindASlowReceiverAndRecover) {
  run(20);
  EXPECT_EQ(run(20, Queue::finished), 2U);
  EXPECT_GE(run(20), 20U);
}

TEST_F(Depths, DoNotGrowWhileTheSourceIsTheBottleneck) { EXPECT_EQ(run(20, Queue::flowing), 2U); }

}  // namespace
}  // namespace jp2cuda
