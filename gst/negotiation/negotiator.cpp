#include "gst/negotiation/negotiator.h"

#include <algorithm>
#include <utility>

namespace jp2cuda::gst {
namespace {

GstPadProbeReturn replace_caps(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer caps) {
  if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_CAPS) {
    gst_event_unref(GST_PAD_PROBE_INFO_EVENT(info));
    GST_PAD_PROBE_INFO_DATA(info) = gst_event_new_caps(static_cast<GstCaps*>(caps));
  }
  return GST_PAD_PROBE_OK;
}

// The base class adds upstream's HDR metadata to any caps, though a conversion may have made it false. So
// downstream is sent `caps` in place of those, and the pad is then set right too.
bool negotiate_exactly(GstVideoDecoder* element, GstCaps* caps) {
  GstPad* pad = GST_VIDEO_DECODER_SRC_PAD(element);
  const gulong probe = gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, replace_caps,
                                         gst_caps_ref(caps), GDestroyNotify(gst_mini_object_unref));
  const bool agreed = gst_video_decoder_negotiate(element);
  gst_pad_remove_probe(pad, probe);
  const Owned<GstCaps> kept(gst_pad_get_current_caps(pad));
  return agreed && (!kept || gst_caps_is_equal(kept.get(), caps) || gst_pad_set_caps(pad, caps));
}

}  // namespace

Negotiator::Negotiator(GstVideoDecoder* element, Decoder& decoder, const ColorManager& colors)
    : element_(element),
      decoder_(decoder),
      colors_(colors),
      unused_pool_(gst_buffer_pool_new()),
      losses_(GST_ELEMENT(element), GST_STREAM_ERROR_FORMAT) {
  gst_buffer_pool_set_config(unused_pool_.get(), gst_buffer_pool_get_config(unused_pool_.get()));
}

bool Negotiator::is_asked() {
  const bool asked = asked_.exchange(false) || gst_pad_needs_reconfigure(GST_VIDEO_DECODER_SRC_PAD(element_));
  if (asked) downstream_.reset();
  return asked;
}

Result<std::shared_ptr<Output>> Negotiator::choose(const Content& content, const Image& image) {
  if (!downstream_) downstream_.reset(gst_pad_peer_query_caps(GST_VIDEO_DECODER_SRC_PAD(element_), nullptr));
  const auto check = [&](const ColorRequest& request) {
    return colors_.transform(image, content.color.appearance, request).status();
  };
  Result<OutputFormat> format =
      choose_output(content, downstream_.get(), decoder_.backend() == Backend::cuda, check);
  if (!format.ok()) return format.status();
  const std::uint32_t depth_limit = decoder_.depth_limit({image, {}, {format->color.layout}});
  return std::shared_ptr<Output>(new Output{content, std::move(*format), depth_limit});
}

// Negotiating clears a request from downstream, which an output that was chosen earlier has not answered.
bool Negotiator::announce_in_turn(const std::shared_ptr<Output>& output) {
  if (output == announced_) return true;
  if (gst_pad_needs_reconfigure(GST_VIDEO_DECODER_SRC_PAD(element_))) asked_ = true;
  return announce(output);
}

bool Negotiator::announce(const std::shared_ptr<Output>& output) {
  const OutputFormat& format = output->format;
  GST_INFO_OBJECT(element_, "output is %" GST_PTR_FORMAT, format.caps.get());
  const Owned<GstVideoCodecState> state(gst_video_decoder_set_output_state(
      element_, GST_VIDEO_INFO_FORMAT(&format.info), format.info.width, format.info.height, nullptr));
  state->info = format.info;
  state->caps = gst_caps_ref(format.caps.get());
  state->allocation_caps = gst_caps_ref(format.caps.get());

  announced_ = output;
  announcing_ = true;
  const bool agreed = negotiate_exactly(element_, format.caps.get());
  announcing_ = false;
  if (!agreed) {
    announced_.reset();
    return false;
  }
  output->announced = true;
  for (const std::string& warning : format.warnings) {
    if (std::ranges::count(last_warnings_, warning) == 0) losses_.post(warning);
  }
  last_warnings_ = format.warnings;
  report_latency(*output->content.hints);
  return true;
}

// A frame is pushed as soon as it is decoded. Two frames' time allows for one that takes longer than most.
void Negotiator::report_latency(const InputHints& hints) {
  const GstClockTime latency = hints.rate_n > 0 ? 2 * hints.frame_time(1) : 40 * GST_MSECOND;
  if (latency != std::exchange(latency_, latency)) gst_video_decoder_set_latency(element_, latency, latency);
}

bool Negotiator::postpone() {
  if (announcing_ || !announced_) return false;
  asked_ = true;
  return true;
}

// The base class insists on a pool, though it is never asked for a buffer. OutputBuffers has the real one.
bool Negotiator::decide_allocation(GstQuery* query) {
  if (!announced_) return false;
  if (gst_query_get_n_allocation_pools(query) == 0) {
    gst_query_add_allocation_pool(query, unused_pool_.get(), 0, 0, 0);
    return true;
  }
  PoolOffer& offer = announced_->offer;
  GstBufferPool* offered = nullptr;
  gst_query_parse_nth_allocation_pool(query, 0, &offered, nullptr, &offer.min, &offer.max);
  offer.pool.reset(offered);
  gst_query_set_nth_allocation_pool(query, 0, unused_pool_.get(), 0, 0, 0);
  return true;
}

}  // namespace jp2cuda::gst
