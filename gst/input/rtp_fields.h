// Tells whether RTP carries fields. The depayloader's caps do not say, but the two fields of a frame share a
// timestamp (RFC 5371).
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

class RtpFields {
 public:
  // Takes each codestream's timestamp in turn.
  void see(GstClockTime time);

  // What the first codestreams are is known only after up to three frames, or when the wait has ended.
  bool is_decided() const { return decided_; }
  void stop_waiting();

  bool has_fields() const { return has_fields_; }

 private:
  void end_frame();
  bool is_pair() const { return at_this_time_ == 2 && GST_CLOCK_TIME_IS_VALID(time_); }

  GstClockTime time_ = GST_CLOCK_TIME_NONE;
  guint64 at_this_time_ = 0;
  guint64 frames_ = 0;
  guint64 pairs_ = 0;
  guint64 contrary_frames_ = 0;  // in a row
  bool last_had_time_ = false;
  bool decided_ = false;
  bool has_fields_ = false;
};

}  // namespace jp2cuda::gst
