// A pipeline that ends in jp2cudadec and a sink that does not wait.
#pragma once

#include <condition_variable>

#include "tests/bench/ours.h"
#include "tests/support/pipeline.h"

namespace jp2cuda::bench {

class PipelineRig : public Rig {
 public:
  void check_kept() override;
  void time_stages() override { pipeline_.set("dec", "stage-timing", "true"); }
  u64 stat(const std::string& name) override { return pipeline_.stat(name); }

  // Once a frame has come out.
  bool keeps_every_bit() const;
  void describe() const;

 protected:
  // `source` is the launch line up to the decoder.
  PipelineRig(const Job& job, const std::string& source);

  void play();
  u64 frames_received();

  // Both count from the start of the stream.
  void keep_from(u64 first, std::size_t frames);
  void wait_for(u64 frames);

  // Frames that come later are not told to the meter, which may then be destroyed.
  void stop_metering();

  const Workload& workload() const { return workload_; }
  testing::Pipeline& pipeline() { return pipeline_; }

 private:
  void on_frame(GstBuffer* buffer);
  GstVideoInfo output_info() const;

  const Workload& workload_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<std::shared_ptr<GstBuffer>> kept_;
  u64 received_ = 0;
  u64 awaited_ = 0;
  u64 keep_from_ = 0;
  u64 keep_until_ = 0;
  testing::Pipeline pipeline_;  // the last, since its threads use the rest
};

}  // namespace jp2cuda::bench
