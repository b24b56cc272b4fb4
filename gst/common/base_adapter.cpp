#include "gst/common/base_adapter.h"

#include <utility>

namespace jp2cuda::gst {
namespace {

constexpr GstBufferFlags kFiller = GST_BUFFER_FLAG_GAP;

GstPadProbeReturn replace_caps(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer caps) {
  if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_CAPS) {
    gst_event_unref(GST_PAD_PROBE_INFO_EVENT(info));
    GST_PAD_PROBE_INFO_DATA(info) = gst_event_new_caps(static_cast<GstCaps*>(caps));
  }
  return GST_PAD_PROBE_OK;
}

}  // namespace

GstPadChainFunction BaseAdapter::replace_chain(GstVideoDecoder* element, GstPadChainFunction own) {
  GstPad* sink = GST_VIDEO_DECODER_SINK_PAD(element);
  const GstPadChainFunction base_chain = GST_PAD_CHAINFUNC(sink);
  gst_pad_set_chain_function_full(sink, own, nullptr, nullptr);
  return base_chain;
}

BaseAdapter::BaseAdapter(GstVideoDecoder* element, GstPadChainFunction base_chain)
    : element_(element),
      base_chain_(base_chain),
      stand_in_pool_(gst_buffer_pool_new()),
      query_probe_(
          gst_pad_add_probe(GST_VIDEO_DECODER_SRC_PAD(element),
                            GstPadProbeType(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH),
                            filter_query, this, nullptr)) {
  gst_buffer_pool_set_config(stand_in_pool_.get(), gst_buffer_pool_get_config(stand_in_pool_.get()));
}

BaseAdapter::~BaseAdapter() { gst_pad_remove_probe(GST_VIDEO_DECODER_SRC_PAD(element_), query_probe_); }

bool BaseAdapter::is_late(GstClockTime pts) const {
  if (element_->input_segment.format != GST_FORMAT_TIME) return false;
  GstVideoCodecFrame frame{};
  frame.deadline = gst_segment_to_running_time(&element_->input_segment, GST_FORMAT_TIME, pts);
  return gst_video_decoder_get_max_decode_time(element_, &frame) < 0;
}

GstFlowReturn BaseAdapter::chain(Owned<GstBuffer> stamp) {
  const bool reversed = element_->input_segment.rate < 0;
  const auto send = [&](GstBuffer* buffer) {
    if (reversed) GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    return base_chain_(GST_VIDEO_DECODER_SINK_PAD(element_), GST_OBJECT(element_), buffer);
  };
  GST_BUFFER_FLAG_UNSET(stamp.get(), kFiller);
  const GstFlowReturn flow = send(stamp.release());
  if (!reversed || !is_flowing(flow)) return flow;
  GstBuffer* filler = gst_buffer_new();
  GST_BUFFER_FLAG_SET(filler, kFiller);
  return send(filler);
}

bool BaseAdapter::is_filler(const GstVideoCodecFrame* frame) {
  return GST_BUFFER_FLAG_IS_SET(frame->input_buffer, kFiller);
}

GstFlowReturn BaseAdapter::finish_frame(GstVideoCodecFrame* frame) {
  has_pushed_ = true;
  if (const GstSegment& segment = element_->output_segment; segment.format == GST_FORMAT_TIME) {
    position_ = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, frame->pts);
  }
  return gst_video_decoder_finish_frame(element_, frame);
}

bool BaseAdapter::negotiate(GstCaps* caps) {
  GstPad* pad = GST_VIDEO_DECODER_SRC_PAD(element_);
  const gulong probe = gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, replace_caps,
                                         gst_caps_ref(caps), GDestroyNotify(gst_mini_object_unref));
  const bool agreed = gst_video_decoder_negotiate(element_);
  gst_pad_remove_probe(pad, probe);
  const Owned<GstCaps> kept(gst_pad_get_current_caps(pad));
  return agreed && (!kept || gst_caps_is_equal(kept.get(), caps) || gst_pad_set_caps(pad, caps));
}

PoolOffer BaseAdapter::take_offer(GstQuery* allocation) const {
  PoolOffer offer;
  if (gst_query_get_n_allocation_pools(allocation) == 0) {
    gst_query_add_allocation_pool(allocation, stand_in_pool_.get(), 0, 0, 0);
    return offer;
  }
  GstBufferPool* offered = nullptr;
  gst_query_parse_nth_allocation_pool(allocation, 0, &offered, nullptr, &offer.min, &offer.max);
  offer.pool.reset(offered);
  gst_query_set_nth_allocation_pool(allocation, 0, stand_in_pool_.get(), 0, 0, 0);
  return offer;
}

// Other queries may come from any thread, even as the adapter is being destroyed.
GstPadProbeReturn BaseAdapter::filter_query(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
  GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
  return GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION || static_cast<BaseAdapter*>(self)->lets_pass(query)
             ? GST_PAD_PROBE_OK
             : GST_PAD_PROBE_HANDLED;
}

bool BaseAdapter::lets_pass(GstQuery* allocation) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  if (!caps) return true;
  const Owned<GstCaps> last = std::exchange(last_queried_, Owned<GstCaps>(gst_caps_ref(caps)));
  if (!last || !has_pushed_) return true;
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory") &&
         !gst_caps_is_equal(caps, last.get());
}

}  // namespace jp2cuda::gst
