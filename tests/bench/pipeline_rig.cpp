#include "tests/bench/pipeline_rig.h"

namespace jp2cuda::bench {
namespace {

// Samples are widened by a left shift. GStreamer does not describe the components of RGB10A2.
SampleView view_of(const GstVideoFrame& frame, u32 c, u32 depth) {
  const u32 format_depth = GST_VIDEO_FRAME_COMP_DEPTH(&frame, c);
  const auto pitch = std::size_t(GST_VIDEO_FRAME_COMP_STRIDE(&frame, c));
  if (GST_VIDEO_FRAME_FORMAT(&frame) == GST_VIDEO_FORMAT_RGB10A2_LE) {
    return {static_cast<const u8*>(frame.data[0]), pitch, 4, 4, 10 * c + 10 - depth, (1U << depth) - 1};
  }
  return {GST_VIDEO_FRAME_COMP_DATA(&frame, c), pitch, u32(GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, c)),
          format_depth > 8 ? 2U : 1U, frame.info.finfo->shift[c] + format_depth - depth};
}

std::string launch_line(const Job& job) {
  return std::string("jp2cudadec name=dec backend=") + name(job.backend) +
         " max-memory=" + std::to_string(job.max_memory) + (job.converts ? "" : " convert-xyz=false") +
         " ! video/x-raw" + (job.output == Memory::device ? "(memory:CUDAMemory)" : "") +
         " ! fakesink name=sink sync=false async=false enable-last-sample=false";
}

}  // namespace

PipelineRig::PipelineRig(const Job& job, const std::string& source)
    : workload_(job.workload), pipeline_(source + launch_line(job)) {
  pipeline_.watch("sink", "sink", [this](GstPad* /*pad*/, GstBuffer* buffer) { on_frame(buffer); });
}

void PipelineRig::play() {
  if (!pipeline_.set_state(GST_STATE_PLAYING)) throw std::runtime_error(pipeline_.wait_for_end().error);
}

void PipelineRig::on_frame(GstBuffer* buffer) {
  const std::lock_guard lock(mutex_);
  if (Meter* running = meter) running->count();
  if (received_ >= keep_from_ && received_ < keep_until_) {
    kept_.emplace_back(gst_buffer_ref(buffer), gst_buffer_unref);
  }
  if (++received_ == awaited_) arrived_.notify_one();
}

u64 PipelineRig::frames_received() {
  const std::lock_guard lock(mutex_);
  return received_;
}

void PipelineRig::keep_from(u64 first, std::size_t frames) {
  const std::lock_guard lock(mutex_);
  keep_from_ = std::max(first, received_);
  keep_until_ = keep_from_ + frames;
}

void PipelineRig::wait_for(u64 frames) {
  std::unique_lock lock(mutex_);
  awaited_ = frames;
  if (arrived_.wait_for(lock, std::chrono::seconds(10), [&] { return received_ >= frames; })) return;
  GstMessage* message = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_MESSAGE_ERROR);
  GError* error = nullptr;
  if (message) gst_message_parse_error(message, &error, nullptr);
  throw std::runtime_error(error ? error->message : "a frame was lost");
}

void PipelineRig::stop_metering() {
  const std::lock_guard lock(mutex_);
  meter = nullptr;
}

// Gray in CUDA memory has chroma planes too, which are left out.
void PipelineRig::check_kept() {
  if (!kept_.empty() && !keeps_every_bit()) throw std::runtime_error("the format has too few bits");
  GstVideoInfo info = output_info();
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    GstVideoFrame mapped;
    if (!gst_video_frame_map(&mapped, &info, kept_[i].get(), GST_MAP_READ)) {
      throw std::runtime_error("a frame cannot be mapped");
    }
    std::vector<SampleView> channels(workload_.header.channels.size());
    for (u32 c = 0; c < channels.size(); ++c) {
      channels[c] = view_of(mapped, c, workload_.header.channels[c].depth);
    }
    workload_.check(workload_.frame_at(keep_from_ + i), channels);
    gst_video_frame_unmap(&mapped);
  }
  kept_.clear();
}

bool PipelineRig::keeps_every_bit() const {
  return output_info().finfo->depth[0] >= workload_.header.channels[0].depth;
}

GstVideoInfo PipelineRig::output_info() const {
  GstVideoInfo info{};
  GstCaps* caps = gst_pad_get_current_caps(pipeline_.pad("sink", "sink"));
  gst_video_info_from_caps(&info, caps);
  gst_caps_unref(caps);
  return info;
}

void PipelineRig::describe() const {
  guint major = 0;
  guint minor = 0;
  guint micro = 0;
  guint nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  report("gstreamer", std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(micro));
  report("setup", std::string("element, ") + output_info().finfo->name);
  GstPlugin* plugin = gst_registry_find_plugin(gst_registry_get(), "jp2cuda");
  report("loaded", gst_plugin_get_filename(plugin));
  gst_object_unref(plugin);
}

}  // namespace jp2cuda::bench
