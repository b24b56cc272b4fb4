// The element, from buffers pushed at its sink pad.
#include <bit>
#include <deque>

#include "tests/bench/memory.h"
#include "tests/bench/pipeline_rig.h"

namespace jp2cuda::bench {
namespace {

class ElementRig final : public PipelineRig {
 public:
  ElementRig(const Job& job, const Input& input) : PipelineRig(job, ""), input_(input) {
    play();
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_send_event(decoder_pad_, gst_event_new_stream_start("bench"));
    gst_pad_send_event(decoder_pad_, gst_event_new_segment(&segment));
  }

  void submit() override {
    const Bytes frame = input_[workload().frame_at(pushed_)];
    GstBuffer* buffer = gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, const_cast<u8*>(frame.data()),
                                                    frame.size(), 0, frame.size(), nullptr, nullptr);
    GST_BUFFER_PTS(buffer) = pushed_++ * GST_MSECOND;
    if (gst_pad_chain(decoder_pad_, buffer) != GST_FLOW_OK) {
      throw std::runtime_error(pipeline().wait_for_end().error);
    }
  }

  void drain() override { wait_for(pushed_); }
  void keep(std::size_t frames) override { keep_from(pushed_, frames); }

 private:
  const Input& input_;
  u64 pushed_ = 0;
  GstPad* decoder_pad_ = pipeline().pad("dec", "sink");
};

// GStreamer 1.22 has no CUDA format for 12-bit RGB.
bool measure_unless_bits_are_lost(const Job& job) {
  const Input input(job.workload, job.input);
  ElementRig rig(job, input);
  rig.submit();
  rig.drain();
  if (!job.converts && !rig.keeps_every_bit()) return false;
  measure_ours(job, rig);
  rig.describe();
  return true;
}

double used_device_mb(const Job& job) {
  std::size_t free = 0;
  std::size_t total = 0;
  if (job.backend == Backend::cuda) check(cudaMemGetInfo(&free, &total));
  return 1e-6 * double(total - free);
}

auto thread_count() { return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")); }

}  // namespace

void measure_element(const Job& job) {
  // Making a context takes longer than a measurement, so all the pipelines share the first one's.
  testing::share_cuda_context();
  if (!measure_unless_bits_are_lost(job)) measure_library(job);
}

// Each feed has a pipeline, and a thread that pushes flat out.
void measure_feeds(const Job& job) {
  constexpr u32 kFeeds = 16;
  constexpr double kWarmingSeconds = 1;
  const Input input(job.workload, job.input);
  const double idle_mb = used_device_mb(job);
  std::deque<ElementRig> rigs;
  for (u32 i = 0; i < kFeeds; ++i) rigs.emplace_back(job, input);

  const double warm = seconds_now() + kWarmingSeconds;
  std::atomic<u64> in_flight = 0;
  on_threads(kFeeds, [&](u32 feed) {
    do {
      rigs[feed].submit();
    } while (seconds_now() < warm);
    in_flight += rigs[feed].stat("peak-in-flight");
  });
  Meter meter(in_flight, Meter::kRun, job.runs);
  std::atomic<i64> threads = 0;
  on_threads(kFeeds, [&](u32 feed) {
    ElementRig& rig = rigs[feed];
    rig.meter = &meter;
    for (u64 n = 1; !meter.done(); ++n) {
      rig.submit();
      if (feed == 0 && std::has_single_bit(n)) threads = std::max<i64>(threads, thread_count());
    }
    rig.keep(job.workload.frames.size());
    for (std::size_t i = 0; i < job.workload.frames.size(); ++i) rig.submit();
    rig.drain();
  });

  for (const Rate& rate : meter.rates()) report(rate);
  report("in_flight", in_flight);
  report("threads", threads);
  report("device_mb", used_device_mb(job) - idle_mb);
  for (ElementRig& rig : rigs) rig.check_kept();
  rigs.front().describe();
}

}  // namespace jp2cuda::bench
