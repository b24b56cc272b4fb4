// Times jp2cudadec with default properties, from buffers pushed at its sink pad to a sink that does not wait.
#include <condition_variable>
#include <cstring>
#include <thread>

#include "tests/bench/measure.h"
#include "tests/support/pipeline.h"

namespace jp2cuda::bench {
namespace {

class Rig {
 public:
  Rig(std::vector<Bytes> frames, const std::string& properties, bool cuda)
      : frames_(std::move(frames)),
        pipeline_("jp2cudadec name=dec " + properties + " ! video/x-raw" +
                  (cuda ? "(memory:CUDAMemory)" : "") +
                  " ! fakesink name=sink sync=false async=false enable-last-sample=false") {
    gst_pad_add_probe(pipeline_.pad("sink", "sink"), GST_PAD_PROBE_TYPE_BUFFER, on_frame, this, nullptr);
    pipeline_.set_state(GST_STATE_PLAYING);
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_send_event(input_, gst_event_new_stream_start("bench"));
    gst_pad_send_event(input_, gst_event_new_segment(&segment));
  }

  ~Rig() { pipeline_.set_state(GST_STATE_NULL); }

  void push() {
    const Bytes frame = frames_[pushed_ % frames_.size()];
    GstBuffer* buffer = gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, const_cast<u8*>(frame.data()),
                                                    frame.size(), 0, frame.size(), nullptr, nullptr);
    GST_BUFFER_PTS(buffer) = pushed_++ * GST_MSECOND;
    if (gst_pad_chain(input_, buffer) != GST_FLOW_OK) {
      throw std::runtime_error(pipeline_.wait_for_end().error);
    }
  }

  void wait() {
    std::unique_lock lock(mutex_);
    awaited_ = pushed_;
    if (!arrived_.wait_for(lock, std::chrono::seconds(60), [&] { return received_ == pushed_; })) {
      throw std::runtime_error("a frame was lost");
    }
  }

  // Gray in CUDA memory has chroma planes too, which are left out.
  Planes first_frame(const Header& header) {
    push();
    wait();
    Planes planes = std::move(first_.channels);
    planes.resize(header.channels.size());
    for (testing::Samples& plane : planes) {
      for (i32& value : plane.values) {
        value >>= GST_VIDEO_INFO_COMP_DEPTH(&first_.info, 0) - header.channels[0].depth;
      }
    }
    return planes;
  }

  double latency() {
    return median_latency([&] {
      push();
      wait();
    });
  }

  // Frames a second, and the cores that it takes. It is warm once the pools have stopped growing.
  std::pair<double, double> throughput() {
    const auto allocations = [&] {
      return pipeline_.stat("device-allocated") + pipeline_.stat("pinned-allocated");
    };
    for (u64 before = ~u64(0), round = 0; round < 8 && allocations() != before; ++round) {
      before = allocations();
      push_for(0.25);
    }
    const double start = seconds_now();
    const double cpu = cpu_seconds();
    const u64 frames = received();
    push_for(1);
    const double elapsed = seconds_now() - start;
    const std::pair result(double(received() - frames) / elapsed, (cpu_seconds() - cpu) / elapsed);
    wait();
    return result;
  }

  double cores_at(u32 rate) {
    const auto start = std::chrono::steady_clock::now();
    const double cpu = cpu_seconds();
    for (u32 i = 1; i <= rate; ++i) {
      push();
      std::this_thread::sleep_until(start + std::chrono::microseconds(1000000) * i / rate);
    }
    wait();
    return cpu_seconds() - cpu;
  }

  testing::Pipeline& pipeline() { return pipeline_; }

 private:
  static GstPadProbeReturn on_frame(GstPad* pad, GstPadProbeInfo* info, gpointer user) {
    Rig& self = *static_cast<Rig*>(user);
    const std::lock_guard lock(self.mutex_);
    if (self.received_ == 0) self.first_ = testing::read_frame(pad, GST_PAD_PROBE_INFO_BUFFER(info));
    if (++self.received_ == self.awaited_) self.arrived_.notify_one();
    return GST_PAD_PROBE_OK;
  }

  u64 received() {
    const std::lock_guard lock(mutex_);
    return received_;
  }

  void push_for(double seconds) {
    for (const double start = seconds_now(); seconds_now() - start < seconds;) push();
  }

  std::vector<Bytes> frames_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  testing::VideoFrame first_;
  u64 pushed_ = 0;
  u64 received_ = 0;
  u64 awaited_ = 0;
  testing::Pipeline pipeline_;
  GstPad* input_ = pipeline_.pad("dec", "sink");
};

constexpr const char* kUnconverted = "convert-xyz=false";

void measure(const Workload& workload, const std::string& decoder, Rig& rig, bool check) {
  const Planes first = rig.first_frame(workload.header);
  if (check) workload.check(first);
  report(workload.name, decoder, "latency_ms", rig.latency());
  const auto [rate, cores] = rig.throughput();
  report(workload.name, decoder, "fps", rate);
  report(workload.name, decoder, "cores", cores);
  report(workload.name, decoder, "in_flight", double(rig.pipeline().stat("peak-in-flight")));
  report(workload.name, decoder, "device_mb", 1e-6 * double(rig.pipeline().stat("device-peak-bytes")));
  report(workload.name, decoder, "pinned_mb", 1e-6 * double(rig.pipeline().stat("pinned-peak-bytes")));
}

// The mean for a frame alone, once warm.
void measure_stages(const Workload& workload, Rig& rig) {
  rig.latency();
  const u64 untimed = rig.pipeline().stat("frames-decoded");
  rig.pipeline().set("dec", "stage-timing", "true");
  rig.latency();
  const auto frames = double(rig.pipeline().stat("frames-decoded") - untimed);
  rig.pipeline().set("dec", "stage-timing", "false");
  for (std::size_t i = 0; i < kStageCount; ++i) {
    const std::string stage = name(Stage(i));
    report(workload.name, "jp2cudadec cuda", stage + "_ms",
           1e-6 * double(rig.pipeline().stat(stage + "-ns")) / frames);
  }
}

void measure_from_pinned(const Workload& workload) {
  static Decoder allocator = testing::value_of(Decoder::create({Backend::cuda}));
  std::vector<std::shared_ptr<u8>> memory;
  std::vector<Bytes> frames;
  for (const Data& frame : workload.frames) {
    memory.push_back(testing::value_of(allocator.allocate_host(frame.size())));
    frames.emplace_back(static_cast<u8*>(std::memcpy(memory.back().get(), frame.data(), frame.size())),
                        frame.size());
  }
  Rig rig(frames, kUnconverted, true);
  measure(workload, "jp2cudadec-pinned-input cuda", rig, true);
}

void report_sizes(const Workload& workload) {
  double samples = 0;
  for (const Channel& channel : workload.header.channels) {
    const double pixels = double(workload.header.size.width) * workload.header.size.height;
    samples += pixels / (channel.step_x * channel.step_y) * (channel.depth > 8 ? 2 : 1);
  }
  report(workload.name, "jp2cudadec cuda", "input_mb", 1e-6 * double(workload.frames[0].size()));
  report(workload.name, "jp2cudadec cuda", "output_mb", 1e-6 * samples);
}

}  // namespace

void measure_element(const Workload& workload, const std::string& variants) {
  const auto wanted = [&](const char* variant) { return variants.find(variant) != std::string::npos; };
  const std::vector<Bytes> frames(workload.frames.begin(), workload.frames.end());
  // Making a context takes longer than a measurement, so all the pipelines share the first one's.
  testing::share_cuda_context();
  report_sizes(workload);
  {
    Rig rig(frames, kUnconverted, true);
    measure(workload, "jp2cudadec cuda", rig, true);
    if (wanted("stages")) measure_stages(workload, rig);
    if (wanted("live") && workload.name == "uhd-422-ht") {
      report(workload.name, "jp2cudadec cuda", "cores_at_60", rig.cores_at(60));
    }
  }
  if (wanted("system")) {
    Rig rig(frames, kUnconverted, false);
    measure(workload, "jp2cudadec system", rig, true);
  }
  if (wanted("pinned")) measure_from_pinned(workload);
  if (wanted("xyz") && workload.header.color_space == ColorSpace::xyz) {
    Rig rig(frames, "", true);
    measure(workload, "jp2cudadec-srgb cuda", rig, false);
  }
}

}  // namespace jp2cuda::bench
