// Takes a frame whose decoding has ended through the base class, which times it, clips it and pushes it.
#pragma once

#include <utility>

#include "gst/negotiation/negotiator.h"

namespace jp2cuda::gst {

// A frame that is mapped for writing, or none. The buffer must outlive it.
class MappedFrame {
 public:
  MappedFrame() = default;
  MappedFrame(MappedFrame&& other) noexcept
      : frame_(other.frame_), mapped_(std::exchange(other.mapped_, false)) {}
  MappedFrame& operator=(MappedFrame&&) = delete;
  ~MappedFrame() { unmap(); }

  bool map(const GstVideoInfo& info, GstBuffer* buffer, int flags) {
    flags |= GST_MAP_WRITE | int(GST_VIDEO_FRAME_MAP_FLAG_NO_REF);
    return mapped_ = gst_video_frame_map(&frame_, &info, buffer, GstMapFlags(flags));
  }

  void unmap() {
    if (std::exchange(mapped_, false)) gst_video_frame_unmap(&frame_);
  }

  const GstVideoFrame& frame() const { return frame_; }

 private:
  GstVideoFrame frame_{};
  bool mapped_ = false;
};

// A frame that is late or cannot be decoded waits its turn like the others, with nothing submitted.
struct PendingFrame {
  guint64 number = 0;
  Owned<GstBuffer> stamp;
  std::size_t input_bytes = 0;
  std::shared_ptr<Output> output;
  Owned<GstBuffer> buffer;
  MappedFrame mapped;
  std::size_t requests = 0;  // whose outcomes the decoder has yet to give
  Status status;
  std::string damage;
  bool late = false;
};

class Finisher {
 public:
  Finisher(GstVideoDecoder* element, BaseAdapter& base, Negotiator& negotiator)
      : element_(element),
        base_(base),
        negotiator_(negotiator),
        damage_warnings_(GST_ELEMENT(element)),
        drop_warnings_(GST_ELEMENT(element)) {}

  GstFlowReturn finish(PendingFrame& pending);

  // The base class calls this from within finish().
  GstFlowReturn handle_frame(GstVideoCodecFrame* frame);

  void finish_warnings();

 private:
  GstFlowReturn drop(const PendingFrame& pending);

  GstVideoDecoder* element_;
  BaseAdapter& base_;
  Negotiator& negotiator_;
  PendingFrame* current_ = nullptr;
  Warnings damage_warnings_;
  Warnings drop_warnings_;
};

}  // namespace jp2cuda::gst
