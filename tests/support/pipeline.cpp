#include "tests/support/pipeline.h"

#include <atomic>
#include <utility>

namespace jp2cuda::testing {
namespace {

constexpr GstClockTime kPatience = 120 * GST_SECOND;

std::atomic<bool> sharing_context = false;
std::atomic<GstContext*> shared_context = nullptr;

GstBusSyncReply keep_cuda_context(GstBus* /*bus*/, GstMessage* message, gpointer /*unused*/) {
  if (!sharing_context || g_getenv("GST_TRACERS") || GST_MESSAGE_TYPE(message) != GST_MESSAGE_HAVE_CONTEXT) {
    return GST_BUS_PASS;
  }
  GstContext* context = nullptr;
  GstContext* none = nullptr;
  gst_message_parse_have_context(message, &context);
  if (!gst_context_has_context_type(context, "gst.cuda.context") ||
      !shared_context.compare_exchange_strong(none, context)) {
    gst_context_unref(context);
  }
  return GST_BUS_PASS;
}

std::string text_of(GstMessage* message) {
  GError* error = nullptr;
  gchar* detail = nullptr;
  (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
      message, &error, &detail);
  std::string text = std::string(error->message) + " (" + (detail ? detail : "") + ")";
  g_error_free(error);
  g_free(detail);
  return text;
}

// For 10-bit 4:2:2 in one plane, by GStreamer's own unpacking to AYUV64.
Samples unpack_channel(const GstVideoFrame& frame, int c, Size size) {
  const GstVideoFormatInfo* format = frame.info.finfo;
  std::vector<u16> row(std::size_t(4) * frame.info.width);
  Samples samples{size, {}};
  for (u32 y = 0; y < size.height; ++y) {
    format->unpack_func(format, GST_VIDEO_PACK_FLAG_NONE, row.data(), frame.data, frame.info.stride, 0,
                        int(y), frame.info.width);
    for (std::size_t x = 0; x < size.width; ++x) {
      samples.values.push_back(row[4 * (x << format->w_sub[c]) + 1 + c] >> 6);
    }
  }
  return samples;
}

// GStreamer does not describe the components of v210, Y210 or RGB10A2, and gives P010's Cr an offset of one
// byte.
Samples read_channel(const GstVideoFrame& frame, int c) {
  const Size size{u32(GST_VIDEO_FRAME_COMP_WIDTH(&frame, c)), u32(GST_VIDEO_FRAME_COMP_HEIGHT(&frame, c))};
  const GstVideoFormat format = GST_VIDEO_FRAME_FORMAT(&frame);
  if (format == GST_VIDEO_FORMAT_v210 || format == GST_VIDEO_FORMAT_Y210) {
    return unpack_channel(frame, c, size);
  }
  const u32 depth = GST_VIDEO_FRAME_COMP_DEPTH(&frame, c);
  const bool packed = format == GST_VIDEO_FORMAT_RGB10A2_LE;
  const u8* data = packed ? static_cast<const u8*>(frame.data[0]) : GST_VIDEO_FRAME_COMP_DATA(&frame, c);
  if (format == GST_VIDEO_FORMAT_P010_10LE && c == 2) {
    data = GST_VIDEO_FRAME_COMP_DATA(&frame, 1) + 2;
  }
  Samples samples = read_samples(data, size, GST_VIDEO_FRAME_COMP_STRIDE(&frame, c),
                                 GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, c),
                                 packed      ? 4
                                 : depth > 8 ? 2
                                             : 1);
  for (i32& value : samples.values) {
    value = packed ? (value >> (10 * c)) & ((1 << depth) - 1) : value >> frame.info.finfo->shift[c];
  }
  return samples;
}

void watch_pad(GstPad* pad, Pipeline::Watcher watcher) {
  using Watcher = Pipeline::Watcher;
  const auto call = [](GstPad* watched, GstPadProbeInfo* info, gpointer user) {
    (*static_cast<Watcher*>(user))(watched, GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, call, new Watcher(std::move(watcher)),
                    [](gpointer user) { delete static_cast<Watcher*>(user); });
}

}  // namespace

std::string caps_of(GstPad* pad) {
  GstCaps* caps = gst_pad_get_current_caps(pad);
  gchar* text = gst_caps_to_string(caps);
  std::string copy = text;
  g_free(text);
  gst_caps_unref(caps);
  return copy;
}

Data bytes_of(GstBuffer* buffer) {
  Data bytes(gst_buffer_get_size(buffer));
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

VideoFrame read_frame(GstPad* pad, GstBuffer* buffer) {
  VideoFrame frame;
  frame.caps = caps_of(pad);
  GstCaps* caps = gst_pad_get_current_caps(pad);
  gst_video_info_from_caps(&frame.info, caps);
  gst_caps_unref(caps);
  frame.pts = GST_BUFFER_PTS(buffer);
  frame.duration = GST_BUFFER_DURATION(buffer);
  frame.flags = GST_BUFFER_FLAGS(buffer);
  frame.cuda = gst_memory_is_type(gst_buffer_peek_memory(buffer, 0), "gst.cuda.memory");

  GstVideoFrame mapped;
  if (!gst_video_frame_map(&mapped, &frame.info, buffer, GST_MAP_READ)) return frame;
  frame.default_strides =
      gst_buffer_get_size(buffer) == frame.info.size && gst_video_info_is_equal(&mapped.info, &frame.info);
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS(&mapped); ++c) {
    frame.channels.push_back(read_channel(mapped, int(c)));
  }
  gst_video_frame_unmap(&mapped);
  return frame;
}

void share_cuda_context() { sharing_context = true; }

void stop_sharing_cuda_context() {
  sharing_context = false;
  if (GstContext* context = shared_context.exchange(nullptr)) gst_context_unref(context);
}

Pipeline::Pipeline(const std::string& description) {
  gst_init(nullptr, nullptr);
  GError* error = nullptr;
  pipeline_ = gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (error) throw std::runtime_error(description + ": " + error->message);
  gst_object_ref_sink(pipeline_);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline_), keep_cuda_context, nullptr, nullptr);
  if (GstContext* context = shared_context) gst_element_set_context(pipeline_, context);
}

Pipeline::~Pipeline() {
  set_state(GST_STATE_NULL);
  gst_object_unref(pipeline_);
}

GstElement* Pipeline::element(const std::string& name) const {
  GstElement* found = gst_bin_get_by_name(GST_BIN(pipeline_), name.c_str());
  if (!found && name == "dec") {
    GstIterator* decoders = gst_bin_iterate_all_by_element_factory_name(GST_BIN(pipeline_), "jp2cudadec");
    GValue item = G_VALUE_INIT;
    if (gst_iterator_next(decoders, &item) == GST_ITERATOR_OK) found = GST_ELEMENT(g_value_dup_object(&item));
    g_value_unset(&item);
    gst_iterator_free(decoders);
  }
  if (!found) throw std::runtime_error("the pipeline has no element " + name);
  gst_object_unref(found);
  return found;
}

GstPad* Pipeline::pad(const std::string& element_name, const std::string& pad_name) const {
  GstPad* found = gst_element_get_static_pad(element(element_name), pad_name.c_str());
  gst_object_unref(found);
  return found;
}

void Pipeline::set(const std::string& element_name, const std::string& property,
                   const std::string& value) const {
  gst_util_set_object_arg(G_OBJECT(element(element_name)), property.c_str(), value.c_str());
}

Pipeline::Structure Pipeline::stats(const std::string& element_name) const {
  GstStructure* stats = nullptr;
  g_object_get(element(element_name), "stats", &stats, nullptr);
  return {stats, gst_structure_free};
}

u64 Pipeline::stat(const std::string& name, const std::string& element_name) const {
  guint64 value = 0;
  if (!gst_structure_get_uint64(stats(element_name).get(), name.c_str(), &value)) {
    throw std::runtime_error("stats has no " + name);
  }
  return value;
}

std::string Pipeline::backend() const { return gst_structure_get_string(stats().get(), "backend"); }

bool Pipeline::set_state(GstState state, bool wait) {
  if (gst_element_set_state(pipeline_, state) == GST_STATE_CHANGE_FAILURE) return false;
  return !wait || gst_element_get_state(pipeline_, nullptr, nullptr, kPatience) == GST_STATE_CHANGE_SUCCESS;
}

bool Pipeline::seek(GstClockTime start, double rate, GstClockTime stop) {
  before_last_seek_ = gst_util_seqnum_next();
  return gst_element_seek(pipeline_, rate, GST_FORMAT_TIME,
                          GstSeekFlags(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE), GST_SEEK_TYPE_SET,
                          gint64(start), GST_SEEK_TYPE_SET, gint64(stop));
}

// A bin forgets its sinks' EOS just before it pauses them. One that comes in between outlasts any seek, and
// is announced when the pipeline next plays.
bool Pipeline::is_stale_eos(GstMessage* message) const {
  return before_last_seek_ != GST_SEQNUM_INVALID &&
         gst_util_seqnum_compare(gst_message_get_seqnum(message), before_last_seek_) < 0;
}

Ending Pipeline::wait_for_end() {
  Ending ending;
  for (bool ended = false; !ended;) {
    GstMessage* message =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline_), kPatience,
                                   GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING));
    if (!message) return {"the pipeline hangs", ending.warnings};
    const GstMessageType type = GST_MESSAGE_TYPE(message);
    if (type == GST_MESSAGE_ERROR) ending.error = text_of(message);
    if (type == GST_MESSAGE_WARNING) ending.warnings.push_back(text_of(message));
    ended = type == GST_MESSAGE_ERROR || (type == GST_MESSAGE_EOS && !is_stale_eos(message));
    gst_message_unref(message);
  }
  return ending;
}

Ending Pipeline::play() {
  set_state(GST_STATE_PLAYING);
  return wait_for_end();
}

void Pipeline::watch(const std::string& element_name, const std::string& pad_name, Watcher watcher) const {
  watch_pad(pad(element_name, pad_name), std::move(watcher));
}

void Pipeline::record(GstElement* sink) {
  watch_pad(GST_PAD(sink->sinkpads->data), [this](GstPad* pad, GstBuffer* buffer) {
    VideoFrame frame = read_frame(pad, buffer);
    const std::lock_guard lock(mutex_);
    frames_.push_back(std::move(frame));
  });
}

std::size_t Pipeline::frames_recorded() const {
  const std::lock_guard lock(mutex_);
  return frames_.size();
}

std::vector<VideoFrame> Pipeline::take_frames() {
  const std::lock_guard lock(mutex_);
  return std::exchange(frames_, {});
}

}  // namespace jp2cuda::testing
