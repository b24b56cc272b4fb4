#include "gst/input/rtp_fields.h"

#include <algorithm>
#include <utility>

namespace jp2cuda::gst {

// jpeg2000parse takes away a time that repeats. Three codestreams at one time come from a sender with no
// clock.
void RtpFields::see(GstClockTime time) {
  last_had_time_ = GST_CLOCK_TIME_IS_VALID(time);
  if (at_this_time_ > 0 && (time == time_ || !last_had_time_)) {
    if (++at_this_time_ > 2) {
      decided_ = true;
      has_fields_ = false;
    }
    return;
  }
  if (at_this_time_ > 0) end_frame();
  time_ = time;
  at_this_time_ = 1;
}

// A jitter buffer may give two frames one time, so a single pair proves fields only at the very start. Fields
// are often lost, so the more pairs there have been, the longer it takes to give them up.
void RtpFields::end_frame() {
  constexpr guint64 kFramesToChange = 3;
  constexpr guint64 kMaxFramesToGiveUp = 50;
  ++frames_;
  pairs_ += is_pair();
  if (!decided_) {
    // A lone first codestream may be a field, if the stream was joined late or its partner was lost.
    has_fields_ = is_pair() && frames_ != 2;
    decided_ = has_fields_ || (frames_ > 1 && !is_pair());
    return;
  }
  contrary_frames_ = is_pair() != has_fields_ ? contrary_frames_ + 1 : 0;
  if (contrary_frames_ >=
      (has_fields_ ? std::min(kFramesToChange * pairs_, kMaxFramesToGiveUp) : kFramesToChange)) {
    has_fields_ = !has_fields_;
    contrary_frames_ = 0;
  }
}

// An untimed stream also starts with one time and then none.
void RtpFields::stop_waiting() {
  if (!std::exchange(decided_, true)) has_fields_ = is_pair() && last_had_time_;
}

}  // namespace jp2cuda::gst
