// Agrees with downstream on caps, and learns what pool it offers.
#pragma once

#include <atomic>

#include "gst/common/base_adapter.h"
#include "gst/common/warnings.h"
#include "gst/negotiation/output_caps.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda::gst {

// What a run of frames with the same content goes out as.
struct Output {
  Content content;
  OutputCaps format;
  std::uint32_t depth_limit = 1;
  std::atomic<bool> announced = false;
  PoolOffer offer;  // may be read once it is announced
};

// The streaming thread chooses an output before it submits a frame. Downstream hears of it only when the
// frames before that one have gone, so pictures of different sizes can be in flight together.
class Negotiator {
 public:
  Negotiator(GstVideoDecoder* element, BaseAdapter& base, Decoder& decoder, const ColorManager& colors);

  // For the streaming thread. True once after downstream has asked for a new choice.
  bool needs_renegotiation();
  Result<std::shared_ptr<Output>> choose(const Content& content, const Image& image);
  GstCaps* downstream_caps() const { return downstream_.get(); }

  // Sends the caps of an output that has just been chosen. For the streaming thread, with nothing in flight.
  bool announce(const std::shared_ptr<Output>& output);

  // Sends the caps if they are new. For the thread whose turn it is to push.
  bool announce_if_new(const std::shared_ptr<Output>& output);

  void finish_warnings() { warnings_.finish(); }

  // The base class's. It also wants to negotiate in the middle of pushing: true if that must wait for the
  // next frame to be submitted.
  bool postpone();
  bool decide_allocation(GstQuery* query);

 private:
  void report_latency(const InputHints& hints);

  GstVideoDecoder* element_;
  BaseAdapter& base_;
  Decoder& decoder_;
  const ColorManager& colors_;
  Owned<GstCaps> downstream_;
  std::atomic<bool> renegotiate_ = false;

  std::shared_ptr<Output> announced_;
  bool announcing_ = false;
  GstClockTime latency_ = GST_CLOCK_TIME_NONE;
  std::vector<std::string> last_warnings_;
  Warnings warnings_;
};

}  // namespace jp2cuda::gst
