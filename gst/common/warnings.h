// Warnings of one kind, which an endless stream may give cause for at every frame.
#pragma once

#include <chrono>
#include <string>

#include "gst/common/handles.h"

namespace jp2cuda::gst {

// The first ten are posted, and from then on one a second, with a count of those left out before it.
// For one thread at a time.
class Warnings {
 public:
  explicit Warnings(GstElement* element, GstStreamError code = GST_STREAM_ERROR_DECODE)
      : element_(element), code_(code) {}

  void post(std::string text);

  // Posts the last one that was left out, if any. For the end of a stream.
  void finish();

 private:
  GstElement* element_;
  GstStreamError code_;
  guint64 posted_ = 0;
  std::chrono::steady_clock::time_point last_time_;
  guint64 unposted_ = 0;
  std::string latest_;
};

}  // namespace jp2cuda::gst
