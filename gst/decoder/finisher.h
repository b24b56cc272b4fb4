// Takes a frame whose decoding has ended through the base class, which times it, clips it and pushes it.
#pragma once

#include "gst/negotiation/negotiator.h"

namespace jp2cuda::gst {

// A frame that is late or cannot be decoded waits its turn like the others, with nothing submitted.
struct PendingFrame {
  guint64 number = 0;
  Owned<GstBuffer> stamp;
  std::size_t input_bytes = 0;
  std::shared_ptr<Output> output;
  Owned<GstBuffer> buffer;
  std::size_t requests = 0;  // whose outcomes the decoder has yet to give
  Status status;
  std::string damage;
  bool has_flagged_input = false;
  bool late = false;

  // Lets go of all that others may be waiting for. A plain stamp stays, for the thread that made it to free.
  void release() {
    buffer.reset();
    output.reset();
    if (gpointer state = nullptr; gst_buffer_iterate_meta(stamp.get(), &state)) stamp.reset();
  }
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
