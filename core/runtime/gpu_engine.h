// What the frames on one GPU share.
#pragma once

#include "core/plan/frame_plan.h"
#include "core/runtime/engine.h"
#include "core/runtime/stream_watcher.h"
#include "core/runtime/worker_pool.h"
#include "core/runtime/workspaces.h"

namespace jp2cuda {

class GpuEngine final : public Engine {
 public:
  GpuEngine(std::shared_ptr<Device> device, const Config& config, WorkerPool& workers);

  void decode(FrameTask& task, Done done) noexcept override;
  u32 useful_frames(const Image::Source& source, const Area& whole) const override;
  u64 memory_budget() const override { return budget_; }
  std::shared_ptr<u8> allocate_host(std::size_t bytes) override;
  void add_stats(Stats& stats) const override { workspaces_.add_stats(stats); }

 private:
  friend class GpuFrame;

  // Plans are reused for the sake of their buffers. One is held only while its frame is on a worker thread.
  std::unique_ptr<FramePlan> take_plan();
  void return_plan(std::unique_ptr<FramePlan> plan);

  std::shared_ptr<Device> device_;
  u64 budget_;
  WorkerPool& workers_;
  ParallelFor parallel_for_;
  Workspaces workspaces_;
  std::mutex plans_mutex_;
  std::vector<std::unique_ptr<FramePlan>> plans_;
  // Workers may all be waiting for memory, so a frame that holds some must never have to wait for a worker.
  WorkerPool copiers_;
  StreamWatcher watcher_;
};

}  // namespace jp2cuda
