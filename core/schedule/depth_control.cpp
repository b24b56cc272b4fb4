#include "core/schedule/depth_control.h"

#include <algorithm>
#include <utility>

namespace jp2cuda {
namespace {

constexpr u32 kFreeGrowth = 8;
constexpr double kWorthwhileGain = 1.02;
constexpr double kGreatGain = 1.3;  // after which the ceiling is doubled, not raised by half
constexpr u32 kMaxFailuresCounted = 8;
constexpr auto kMinMeasurement = std::chrono::milliseconds(8);

}  // namespace

void DepthControl::note(const Reception& frame, Clock::time_point (*now)()) {
  ++frames_;
  samples_ += frame.samples;
  if (depth_ < frame.min_depth) {
    depth_ = frame.min_depth;
    set_ceiling(std::max(ceiling_, depth_));
  }
  if (frame.queue == Reception::Queue::finished && depth_ > frame.min_depth) {
    --depth_;
    set_ceiling(ceiling_);  // the receiver's rate says nothing about the decoder's
  }
  if (frame.queue != Reception::Queue::starved) return;

  const u32 max_depth = std::max(frame.max_depth, kMinDepth);
  const auto allowed = [&] { return std::min(std::max(ceiling_, frame.free_depth), max_depth); };
  if (depth_ >= allowed() && (allowed() < max_depth || old_ceiling_ != 0)) measure(frame, now());
  if (depth_ < allowed()) {
    depth_ = std::min(depth_ * (depth_ < frame.free_depth ? kFreeGrowth : 2), allowed());
    set_ceiling(std::max(ceiling_, allowed()));
  }
}

// A measurement runs from one wait of the receiver to another, so that it counts whole batches.
void DepthControl::measure(const Reception& frame, Clock::time_point now) {
  if (frames_ < 0) return;
  const bool running = start_ != Clock::time_point();
  if (running && (frames_ < 2 * i64(depth_) || now - start_ < kMinMeasurement)) return;
  const double rate = double(samples_) / std::chrono::duration<double>(now - start_).count();
  frames_ = 0;
  samples_ = 0;
  start_ = now;
  if (running) judge(rate, frame.max_depth);
}

// A trial that fails is made again, ever more seldom: the measurement may have been disturbed, or the stream
// changed.
void DepthControl::judge(double rate, u32 max_depth) {
  const double gain = old_ceiling_ == 0 ? 0 : rate / old_rate_;
  if (old_ceiling_ != 0 && gain < kWorthwhileGain) {
    set_ceiling(std::exchange(old_ceiling_, 0));
    pause_ = (1U << failures_) - 1;
    failures_ = std::min(failures_ + 1, kMaxFailuresCounted);
    return;
  }
  if (std::exchange(old_ceiling_, 0) != 0) failures_ = 0;
  if (pause_ > 0) {
    --pause_;
  } else if (depth_ < max_depth) {
    old_ceiling_ = depth_;
    old_rate_ = rate;
    set_ceiling(std::min(gain > kGreatGain ? 2 * depth_ : depth_ + ceil_div(depth_, 2), max_depth));
  }
}

// The frames that are in flight, and the first of the new depth, which may have had to allocate, are not
// measured.
void DepthControl::set_ceiling(u32 ceiling) {
  ceiling_ = ceiling;
  frames_ = -i64(depth_ + ceiling_ / 2);
  depth_ = std::min(depth_, ceiling_);
  start_ = {};
}

}  // namespace jp2cuda
