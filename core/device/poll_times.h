// When a stream is asked whether it is idle.
#pragma once

#include <algorithm>
#include <chrono>

#include "core/base/tuning.h"

namespace jp2cuda {

// All times count from the start of the wait.
struct PollTimes {
  using Duration = std::chrono::steady_clock::duration;

  Duration expected;
  bool alone;  // the only batch in flight

  Duration first() const { return hastened({}, expected / 2); }

  Duration after(Duration waited, u64 other_waits) const {
    const u32 polls =
        other_waits < tuning::kCrowdOfBatches ? tuning::kPollsPerWait : tuning::kPollsPerCrowdedWait;
    const Duration pause =
        std::max<Duration>(waited / polls, std::chrono::microseconds(tuning::kMinPollMicroseconds));
    return other_waits > 0 ? waited + pause : hastened(waited, waited + pause);
  }

 private:
  // A sleep overshoots, and that adds to a lone frame's latency. So there is none around its expected end.
  Duration hastened(Duration waited, Duration due) const {
    const std::chrono::microseconds margin(tuning::kSpinMicroseconds);
    return alone && waited < expected + margin ? std::min(due, std::max(waited, expected - margin)) : due;
  }
};

}  // namespace jp2cuda
