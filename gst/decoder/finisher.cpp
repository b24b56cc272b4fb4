#include "gst/decoder/finisher.h"

namespace jp2cuda::gst {
namespace {

constexpr guint kViewFlags = GST_VIDEO_BUFFER_FLAG_MULTIPLE_VIEW | GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE;

}  // namespace

GstFlowReturn Finisher::finish(PendingFrame& pending) {
  if (pending.output && !negotiator_.announce_if_new(pending.output)) {
    return GST_PAD_IS_FLUSHING(GST_VIDEO_DECODER_SRC_PAD(element_)) ? GST_FLOW_FLUSHING
                                                                    : GST_FLOW_NOT_NEGOTIATED;
  }
  current_ = &pending;
  const GstFlowReturn flow = base_.chain(Owned<GstBuffer>(gst_buffer_ref(pending.stamp.get())));
  current_ = nullptr;
  return flow;
}

GstFlowReturn Finisher::handle_frame(GstVideoCodecFrame* frame) {
  if (!current_ || BaseAdapter::is_filler(frame)) {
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
    damage_warnings_.post("Frame " + std::to_string(pending.number) + " is damaged: " + pending.damage);
    GST_BUFFER_FLAG_SET(pending.buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
  }
  GST_BUFFER_FLAG_SET(pending.buffer.get(), GST_BUFFER_FLAGS(frame->input_buffer) & kViewFlags);
  frame->output_buffer = pending.buffer.release();
  return base_.finish_frame(frame);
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
  if (flow == GST_FLOW_OK) drop_warnings_.post(name + " is dropped: " + why);
  return flow;
}

void Finisher::finish_warnings() {
  damage_warnings_.finish();
  drop_warnings_.finish();
}

}  // namespace jp2cuda::gst
