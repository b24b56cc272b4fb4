// Decoding on a host with no GPU. OpenJPEG makes the components; the checks before it and the colour and
// packing after it are the same code as on the GPU.
#pragma once

#include "core/fallback/tidy_codestream.h"
#include "core/plan/output_plan.h"
#include "core/runtime/engine.h"
#include "core/runtime/host.h"
#include "core/runtime/worker_pool.h"

namespace jp2cuda {

class CpuEngine final : public Engine {
 public:
  // Those that a slice needs.
  struct Tiles {
    std::vector<u32> blank;  // missing, or with no data
    std::vector<TileShare> coded;
    Area area;  // the part of the coded ones to decode
  };

  CpuEngine(const Config& config, WorkerPool& workers)
      : budget_(config.max_memory ? config.max_memory : automatic_host_budget()), workers_(workers) {}

  void decode(FrameTask& task, Done done) noexcept override;
  u32 useful_frames(const Image::Source& /*source*/, const Area& /*whole*/) const override {
    return workers_.most_threads() + 1;
  }
  u64 memory_budget() const override { return budget_; }
  std::shared_ptr<u8> allocate_host(std::size_t bytes) override;
  void add_stats(Stats& /*stats*/) const override {}

 private:
  void decode_slice(FrameTask& task, const Area& slice);
  void decode_components(FrameTask& task, const OutputPlan& output, const OutputJobs& jobs,
                         const Tiles& tiles);
  void for_each_row(u32 rows, const std::function<void(u32)>& body);

  u64 budget_;
  WorkerPool& workers_;
};

}  // namespace jp2cuda
