#include "gst/input/rtp_fields.h"

#include <utility>

namespace jp2cuda::gst {

// A field may be lost, and a jitter buffer may give two frames one time, so no single frame changes the
// answer. jpeg2000parse takes away a time that repeats. Three codestreams at one time come from a sender with
// no clock.
void RtpFields::see(GstClockTime time) {
  constexpr int kFramesToChange = 3;
  last_had_time_ = GST_CLOCK_TIME_IS_VALID(time);
  if (at_this_time_ > 0 && (time == time_ || !last_had_time_)) {
    if (++at_this_time_ > 2) {
      decided_ = true;
      has_fields_ = false;
    }
    return;
  }
  if (at_this_time_ > 0 && !std::exchange(decided_, true)) has_fields_ = is_pair();
  contrary_frames_ = is_pair() != has_fields_ ? contrary_frames_ + 1 : 0;
  if (contrary_frames_ == kFramesToChange) {
    has_fields_ = !has_fields_;
    contrary_frames_ = 0;
  }
  time_ = time;
  at_this_time_ = 1;
}

// An untimed stream also starts with one time and then none.
void RtpFields::stop_waiting() {
  if (!std::exchange(decided_, true)) has_fields_ = is_pair() && last_had_time_;
}

}  // namespace jp2cuda::gst
