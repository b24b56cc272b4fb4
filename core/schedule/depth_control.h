// The part of the admission policy that says how many of a video's frames should be in flight.
//
// The depth follows demand: it grows while the receiver waits on a full queue, and shrinks while finished
// frames lie waiting. It stays under a ceiling, which is raised only for as long as the measured rate grows
// with it.
#pragma once

#include <chrono>

#include "kernels/types.h"

namespace jp2cuda {

class DepthControl {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr u32 kMinDepth = 2;  // one being decoded while one is used

  // A frame that has just been received.
  struct Reception {
    enum class Queue {
      starved,  // the receiver had to wait, though the queue had been full: decoding is the bottleneck
      flowing,
      finished,  // every frame in it was ready: the receiver is
    };

    Queue queue;
    u64 samples;
    u32 max_depth;   // for frames like it
    u32 free_depth;  // they are so small that this many need not be shown to gain
    u32 min_depth = kMinDepth;
  };

  u32 depth() const { return depth_; }

  // `now` is called only when a measurement may begin or end.
  void note(const Reception& frame, Clock::time_point (*now)() = Clock::now);

 private:
  void measure(const Reception& frame, Clock::time_point now);
  void judge(double rate, u32 max_depth);
  void set_ceiling(u32 ceiling);

  u32 depth_ = kMinDepth;
  u32 ceiling_ = kMinDepth;

  // The trial of a higher ceiling, if `old_ceiling_` is not 0.
  u32 old_ceiling_ = 0;
  double old_rate_ = 0;
  u32 failures_ = 0;  // of trials, in a row
  u32 pause_ = 0;     // measurements until the next trial

  // The measurement. It begins once `frames_` is not negative, and `start_` is set.
  i64 frames_ = 0;
  u64 samples_ = 0;
  Clock::time_point start_;
};

}  // namespace jp2cuda
