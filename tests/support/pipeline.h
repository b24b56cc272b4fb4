// Runs GStreamer pipelines, and reads their frames through GStreamer's own description of each format.
#pragma once

#include <gst/gst.h>
#include <gst/video/video.h>

#include <functional>
#include <mutex>

#include "tests/support/planes.h"

namespace jp2cuda::testing {

struct VideoFrame {
  GstVideoInfo info{};
  std::string caps;
  Planes channels;  // R, G, B or Y, Cb, Cr; then alpha
  GstClockTime pts = GST_CLOCK_TIME_NONE;
  GstClockTime duration = GST_CLOCK_TIME_NONE;
  guint flags = 0;
  bool cuda = false;
  bool default_strides = false;

  std::string format() const { return GST_VIDEO_INFO_NAME(&info); }
  Size size() const { return {u32(info.width), u32(info.height)}; }
};

VideoFrame read_frame(GstPad* pad, GstBuffer* buffer);

std::string caps_of(GstPad* pad);
Data bytes_of(GstBuffer* buffer);

struct Ending {
  std::string error;  // empty at EOS
  std::vector<std::string> warnings;
};

// From here on, every Pipeline is given the first CUDA context that any of them makes; but not under the leak
// tracer, which would count it.
void share_cuda_context();
void stop_sharing_cuda_context();

class Pipeline {
 public:
  explicit Pipeline(const std::string& description);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // The pipeline keeps these alive. "dec" also finds a jp2cudadec that was plugged under another name.
  GstElement* get() const { return pipeline_; }
  GstElement* element(const std::string& name) const;
  GstPad* pad(const std::string& element_name, const std::string& pad_name) const;

  void set(const std::string& element_name, const std::string& property, const std::string& value) const;
  u64 stat(const std::string& name, const std::string& element_name = "dec") const;
  std::string backend() const;

  // Returns false if the change fails. Only with `wait` does it wait for a preroll.
  bool set_state(GstState state, bool wait = false);
  bool seek(GstClockTime start, double rate = 1, GstClockTime stop = GST_CLOCK_TIME_NONE);

  Ending wait_for_end();
  Ending play();

  // Calls it with every buffer that passes the pad from now on.
  using Watcher = std::function<void(GstPad*, GstBuffer*)>;
  void watch(const std::string& element_name, const std::string& pad_name, Watcher watcher) const;

  // Keeps a copy of every frame that reaches this element from now on.
  void record(GstElement* sink);
  std::size_t frames_recorded() const;
  std::vector<VideoFrame> take_frames();

 private:
  using Structure = std::unique_ptr<GstStructure, void (*)(GstStructure*)>;
  Structure stats(const std::string& element_name = "dec") const;
  bool is_stale_eos(GstMessage* message) const;

  GstElement* pipeline_;
  guint32 before_last_seek_ = GST_SEQNUM_INVALID;
  mutable std::mutex mutex_;
  std::vector<VideoFrame> frames_;
};

}  // namespace jp2cuda::testing
