// Decoding on a GPU. GpuEngine::decode_batch is a batch's whole life.
#pragma once

#include "core/batch/batch_plan.h"
#include "core/device/stream_watcher.h"
#include "core/engine/batch_report.h"
#include "core/engine/engine.h"
#include "core/engine/needs_forecast.h"
#include "core/memory/workspace.h"

namespace jp2cuda {

class GpuEngine final : public Engine {
 public:
  GpuEngine(Device& device, Ledger& ledger, WorkerPool& workers);

  Cost cost_of(const Task& task) const override;
  u64 pictures_within(const Cost& cost, u64 budget) const override;
  u64 batch_samples() const override;
  Routine decode(std::span<Task* const> tasks, u32 batches) override;
  Routine resample(Resampling& step) override;

 private:
  // Plans are reused for the sake of their buffers. A batch has one only until its tables are written.
  struct ReturnPlan {
    GpuEngine* engine;
    void operator()(BatchPlan* plan) const;
  };
  using PlanLoan = std::unique_ptr<BatchPlan, ReturnPlan>;

  Routine decode_in_groups(Task& task, Load load);
  Routine decode_within_memory(std::span<Task* const> tasks, Load load);
  Routine decode_batch(std::span<const Slice> slices, Load load);
  Routine plan_and_open(std::span<const Slice> slices, Load load, BatchPlan& plan,
                        std::optional<Ledger::Workspace>& workspace, const Sender& sender,
                        BatchReport& report);
  Routine wait_after_failure(Ledger::Workspace& workspace, Status cause);
  PlanLoan borrow_plan();
  Team team_for(const Load& load) const;
  Ledger::Workspace::Needs needs_of(const BatchPlan& plan, std::size_t pictures, const Load& load) const;

  Device& device_;
  Ledger& ledger_;
  WorkerPool& workers_;
  LayoutCache layouts_;
  NeedsForecast forecast_;
  std::mutex plans_mutex_;
  std::vector<std::pair<std::thread::id, std::unique_ptr<BatchPlan>>> plans_;  // and who used each last
  StreamWatcher watcher_;
  WorkerPool launcher_{1};  // it ends first, since it may still be telling the watcher of a stream
};

}  // namespace jp2cuda
