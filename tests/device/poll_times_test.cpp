#include "core/device/poll_times.h"

#include <gtest/gtest.h>

namespace jp2cuda {
namespace {

using namespace std::chrono_literals;

// A wait on a host where a poll takes a microsecond, and each sleep ends 50 late.
struct SimulatedWait {
  SimulatedWait(PollTimes times, PollTimes::Duration length) {
    PollTimes::Duration now{};
    for (auto due = times.first();; due = times.after(now, 0)) {
      now = (due > now ? due + 50us : now) + 1us;
      ++polls;
      if (now >= length) break;
    }
    lateness = now - length;
  }

  u32 polls = 0;
  PollTimes::Duration lateness;
};

TEST(Polling, ALoneBatchThatEndsAboutWhenExpectedIsSeenAtOnce) {
  for (const auto expected : {200us, 1300us, 10000us}) {
    for (const auto error : {-40us, 0us, 40us}) {
      EXPECT_LE(SimulatedWait({expected, true}, expected + error).lateness, 1us);
    }
  }
}

TEST(Polling, ALoneBatchThatIsLateSpinsOnlyBriefly) { EXPECT_LT(SimulatedWait({1ms, true}, 1s).polls, 600U); }

TEST(Polling, ABatchInCompanyNeverSpins) { EXPECT_LT(SimulatedWait({1ms, false}, 1ms).polls, 10U); }

}  // namespace
}  // namespace jp2cuda
