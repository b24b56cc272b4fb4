#include "gst/decoder/finisher.h"

namespace jp2cuda::gst {
namespace {

// Marks an empty buffer that stands for no frame.
constexpr GstBufferFlags kFiller = GST_BUFFER_FLAG_GAP;

constexpr guint kViewFlags = GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW | GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE;

}  // namespace

GstFlowReturn Finisher::finish(PendingFrame& pending) {
  if (pending.output && !negotiator_.announce_in_turn(pending.output)) {
    return GST_PAD_IS_FLUSHING(GST_VIDEO_DECODER_SRC_PAD(element_)) ? GST_FLOW_FLUSHING
                                                                    : GST_FLOW_NOT_NEGOTIATED;
  }
  current_ = &pending;
  GST_BUFFER_FLAG_UNSET(pending.stamp.get(), kFiller);
  GstFlowReturn flow = chain(std::move(pending.stamp));
  if (element_->input_segment.rate < 0 && goes_on(flow)) {
    Owned<GstBuffer> filler(gst_buffer_new());
    GST_BUFFER_FLAG_SET(filler.get(), kFiller);
    flow = chain(std::move(filler));
  }
  current_ = nullptr;
  return flow;
}

// In reverse play the base class holds its input until the next discontinuity. The frames are in their final
// order already, so each is a run of its own, which a filler ends.
GstFlowReturn Finisher::chain(Owned<GstBuffer> stamp) {
  if (element_->input_segment.rate < 0) GST_BUFFER_FLAG_SET(stamp.get(), GST_BUFFER_FLAG_DISCONT);
  return base_chain_(GST_VIDEO_DECODER_SINK_PAD(element_), GST_OBJECT(element_), stamp.release());
}

GstFlowReturn Finisher::handle_frame(GstVideoCodecFrame* frame) {
  if (!current_ || GST_BUFFER_FLAG_IS_SET(frame->input_buffer, kFiller)) {
    gst_video_decoder_release_frame(element_, frame);
    return GST_FLOW_OK;
  }
  PendingFrame& pending = *current_;
  if (pending.late) return gst_video_decoder_drop_frame(element_, frame);
  if (!pending.status.ok()) {
    gst_video_decoder_release_frame(element_, frame);
    return drop(pending);
  }
  if (!pending.damage.empty()) {
    damages_.post("Frame " + std::to_string(pending.number) + " is damaged: " + pending.damage);
    GST_BUFFER_FLAG_SET(pending.buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
  }
  GST_BUFFER_FLAG_SET(pending.buffer.get(), GST_BUFFER_FLAGS(frame->input_buffer) & kViewFlags);
  frame->output_buffer = pending.buffer.release();
  return gst_video_decoder_finish_frame(element_, frame);
}

// A bad frame costs only itself, unless max-errors says otherwise. A failing GPU ends the stream.
GstFlowReturn Finisher::drop(const PendingFrame& pending) {
  const std::string name = "Frame " + std::to_string(pending.number);
  const std::string& why = pending.status.message;
  if (pending.status.code == Code::device) {
    GST_ELEMENT_ERROR(element_, RESOURCE, FAILED, ("%s", why.c_str()), (nullptr));
    return GST_FLOW_ERROR;
  }
  GstFlowReturn flow = GST_FLOW_OK;
  GST_VIDEO_DECODER_ERROR(element_, 1, STREAM, DECODE,
                          ("%s cannot be decoded: %s", name.c_str(), why.c_str()), (nullptr), flow);
  if (flow == GST_FLOW_OK) drops_.post(name + " is dropped: " + why);
  return flow;
}

void Finisher::finish_warnings() {
  damages_.finish();
  drops_.finish();
}

}  // namespace jp2cuda::gst
