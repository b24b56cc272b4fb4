#include "gst/session.h"

#include <utility>

#include "gst/host_pool.h"

namespace jp2cuda::gst {

Session::Session(GstVideoDecoder* element, Decoder decoder, const CudaMemory& cuda)
    : element_(element), decoder_(std::move(decoder)), cuda_(cuda), queue_(element, decoder_) {}

GstFlowReturn Session::handle_frame(Owned<GstVideoCodecFrame> frame, const Settings& settings) {
  const std::shared_ptr<const Picture> picture = picture_on(frame->input_buffer);
  const Result<FrameLayout> layout = FrameLayout::of(*picture, settings);
  PendingFrame pending{std::move(frame), nullptr, 0, layout.status()};

  GstFlowReturn flow = layout.ok() ? ensure_output(*layout, *picture, pending.status) : GST_FLOW_OK;
  if (goes_on(flow)) {
    const StreamUnlock unlock(element_);
    flow = queue_.wait_for_room();
  }
  pending.late =
      pending.status.ok() && gst_video_decoder_get_max_decode_time(element_, pending.frame.get()) < 0;
  if (goes_on(flow) && pending.status.ok() && !pending.late) {
    flow = acquire_buffer(&pending.frame->output_buffer);
    if (flow == GST_FLOW_OK) submit(*layout, pending);
  }
  if (!goes_on(flow)) {
    gst_video_decoder_release_frame(element_, pending.frame.release());
    return flow;
  }
  queue_.push(std::move(pending));
  return queue_.flow();
}

// A frame too large for video is a `refusal`, and costs only that frame.
GstFlowReturn Session::ensure_output(const FrameLayout& layout, const Picture& picture, Status& refusal) {
  if (layout.reduce_clamped() && !std::exchange(warned_of_reduce_, true)) {
    GST_ELEMENT_WARNING(
        element_, STREAM, DECODE,
        ("The picture has fewer resolution levels than reduce would drop; its smallest is shown"), (nullptr));
  }
  GstPad* pad = GST_VIDEO_DECODER_SRC_PAD(element_);
  const bool asked = renegotiate_.exchange(false) || gst_pad_needs_reconfigure(pad);
  if (!asked && content_ == layout.content()) return GST_FLOW_OK;

  content_.reset();
  if (const GstFlowReturn flow = drain(); !goes_on(flow)) return flow;
  const Owned<GstCaps> downstream(gst_pad_peer_query_caps(pad, nullptr));
  Result<OutputFormat> output =
      choose_output(layout.content(), downstream.get(), decoder_.backend() == Backend::cuda);
  if (output.status().code == Code::limit) {
    refusal = output.status();
    return GST_FLOW_OK;
  }
  if (output.ok()) depth_limit_ = decoder_.depth_limit({picture.images[0], {}, {output->layout}});
  if (output.ok() && negotiate(std::move(*output), layout.content())) return GST_FLOW_OK;
  if (GST_PAD_IS_FLUSHING(pad) || queue_.flow() == GST_FLOW_FLUSHING) return GST_FLOW_FLUSHING;
  if (!output.ok()) {
    GST_ELEMENT_ERROR(element_, CORE, NEGOTIATION, ("%s", output.status().message.c_str()),
                      ("downstream takes %" GST_PTR_FORMAT, downstream.get()));
  }
  return GST_FLOW_NOT_NEGOTIATED;
}

bool Session::negotiate(OutputFormat output, const Content& content) {
  GST_INFO_OBJECT(element_, "output is %" GST_PTR_FORMAT, output.caps.get());
  const GstVideoInfo& info = output.info;
  const Owned<GstVideoCodecState> state(gst_video_decoder_set_output_state(
      element_, GST_VIDEO_INFO_FORMAT(&info), info.width, info.height, nullptr));
  state->info = info;
  state->caps = gst_caps_ref(output.caps.get());
  const std::string loss = describe_loss(content, output);
  output_ = std::move(output);
  if (!gst_video_decoder_negotiate(element_)) return false;

  content_ = content;
  if (loss != std::exchange(last_loss_, loss) && !loss.empty()) {
    GST_ELEMENT_WARNING(element_, STREAM, FORMAT, ("Not all of the picture is output: %s", loss.c_str()),
                        (nullptr));
  }
  report_latency(*content.hints);
  const std::lock_guard lock(pool_mutex_);
  pool_.reset(gst_video_decoder_get_buffer_pool(element_));
  return true;
}

// A frame is pushed as soon as it is decoded. Two frames' time allows for one that takes longer than most.
void Session::report_latency(const InputHints& hints) {
  const GstClockTime latency = hints.rate_n > 0 ? 2 * hints.frame_time(1) : 40 * GST_MSECOND;
  if (latency != std::exchange(latency_, latency)) gst_video_decoder_set_latency(element_, latency, latency);
}

bool Session::postpone_negotiation() {
  if (!queue_.is_own_thread()) return false;
  renegotiate_ = true;
  return true;
}

// System memory always comes from this element's pool, since only that is pinned. A CUDA pool is downstream's
// if it can be, with room added for the frames in flight.
bool Session::decide_allocation(GstQuery* query) {
  if (!output_) return false;
  GstBufferPool* offered = nullptr;
  guint size = 0;
  guint min = 0;
  guint max = 0;
  const bool has_offer = gst_query_get_n_allocation_pools(query) > 0;
  if (has_offer) gst_query_parse_nth_allocation_pool(query, 0, &offered, &size, &min, &max);
  Owned<GstBufferPool> pool(offered);
  if (max > 0) max += depth_limit_ + 1;
  if (!(output_->cuda && pool && cuda_.can_use(offered) && configure(offered, size, min, max))) {
    pool = output_->cuda ? cuda_.new_pool() : new_host_pool(decoder_, output_->info);
    min = max = 0;
    if (!configure(pool.get(), size, min, max)) return false;
  }
  if (has_offer) {
    gst_query_set_nth_allocation_pool(query, 0, pool.get(), size, min, max);
  } else {
    gst_query_add_allocation_pool(query, pool.get(), size, min, max);
  }
  return true;
}

// A CUDA pool pads its rows, so the size is read back.
bool Session::configure(GstBufferPool* pool, guint& size, guint min, guint max) const {
  if (gst_buffer_pool_is_active(pool)) return false;
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, output_->caps.get(), guint(output_->info.size), min, max);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config)) return false;
  config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_get_params(config, nullptr, &size, nullptr, nullptr);
  gst_structure_free(config);
  return true;
}

// If memory is short, the frames in flight hold some that will come back.
GstFlowReturn Session::acquire_buffer(GstBuffer** buffer) {
  const StreamUnlock unlock(element_);
  GstFlowReturn flow = gst_buffer_pool_acquire_buffer(pool_.get(), buffer, nullptr);
  if (flow == GST_FLOW_ERROR && goes_on(queue_.drain())) {
    flow = gst_buffer_pool_acquire_buffer(pool_.get(), buffer, nullptr);
  }
  if (flow == GST_FLOW_ERROR) {
    GST_ELEMENT_ERROR(
        element_, RESOURCE, NO_SPACE_LEFT,
        ("There is no memory for an output frame of %" G_GSIZE_FORMAT " bytes", output_->info.size),
        (nullptr));
  }
  return flow;
}

void Session::submit(const FrameLayout& layout, PendingFrame& pending) {
  GstBuffer* buffer = pending.frame->output_buffer;
  if (layout.content().interlaced) {
    GST_BUFFER_FLAG_SET(buffer,
                        GST_VIDEO_BUFFER_FLAG_INTERLACED |
                            (layout.content().hints->bottom_field_first ? 0 : GST_VIDEO_BUFFER_FLAG_TFF));
  }
  if (output_->cuda) CudaMemory::mend_layout(buffer);
  GstVideoFrame mapped;
  const int flags =
      GST_MAP_WRITE | int(GST_VIDEO_FRAME_MAP_FLAG_NO_REF) | (output_->cuda ? CudaMemory::kMapFlag : 0);
  if (!gst_video_frame_map(&mapped, &output_->info, buffer, GstMapFlags(flags))) {
    pending.status = {Code::device, "the output buffer cannot be mapped"};
    return;
  }
  pending.mapped.reset(new GstVideoFrame(mapped));

  Destination destination{output_->layout,
                          output_->cuda ? Memory::device : Memory::pinned,
                          {},
                          output_->cuda ? CudaMemory::stream_of(buffer) : nullptr};
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(&mapped); ++i) {
    destination.planes.push_back(
        {GST_VIDEO_FRAME_PLANE_DATA(&mapped, i), std::size_t(GST_VIDEO_FRAME_PLANE_STRIDE(&mapped, i))});
  }
  for (Request& request : layout.requests(destination)) {
    request.tag = pending.frame->system_frame_number;
    pending.status = decoder_.submit(std::move(request));
    if (!pending.status.ok()) return;
    ++pending.requests;
  }
}

GstFlowReturn Session::drain() {
  const StreamUnlock unlock(element_);
  return queue_.drain();
}

// Upstream has stopped listening to flows, so what went wrong must be posted from here.
GstFlowReturn Session::finish() {
  const GstFlowReturn flow = drain();
  if (const Status failure = queue_.failure_of_all(); !failure.ok() && goes_on(flow)) {
    GST_ELEMENT_ERROR(element_, STREAM, DECODE, ("Nothing could be decoded: %s", failure.message.c_str()),
                      (nullptr));
    return GST_FLOW_ERROR;
  }
  if (flow == GST_FLOW_NOT_NEGOTIATED) GST_ELEMENT_FLOW_ERROR(element_, flow);
  return flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
}

void Session::begin_flush() {
  queue_.begin_flush();
  set_pool_flushing(true);
}

void Session::end_flush() {
  queue_.end_flush();
  set_pool_flushing(false);
}

void Session::set_pool_flushing(bool flushing) {
  const std::lock_guard lock(pool_mutex_);
  if (pool_ && gst_buffer_pool_is_active(pool_.get())) gst_buffer_pool_set_flushing(pool_.get(), flushing);
}

// The library counts requests, of which a frame may take several.
GstStructure* Session::stats() const {
  const FrameCounts counts = queue_.counts();
  Stats values = decoder_.stats();
  values.frames_decoded = counts.decoded;
  values.frames_damaged = counts.damaged;
  values.frames_dropped = counts.dropped;
  GstStructure* stats = gst_structure_new(
      "jp2cudadec-stats", "backend", G_TYPE_STRING, name(decoder_.backend()), "device", G_TYPE_STRING,
      decoder_.description().c_str(), "frames-late", G_TYPE_UINT64, counts.late, nullptr);
  for (const auto& [key, value] : named_values(values)) {
    gst_structure_set(stats, key.c_str(), G_TYPE_UINT64, guint64(value), nullptr);
  }
  return stats;
}

}  // namespace jp2cuda::gst
