// Decoding on a GPU. GpuEngine::decode_batch is a batch's whole life.
#pragma once

#include <list>

#include "core/base/tuning.h"
#include "core/batch/batch_plan.h"
#include "core/device/stream_watcher.h"
#include "core/engine/batch_report.h"
#include "core/engine/engine.h"
#include "core/engine/needs_forecast.h"
#include "core/engine/plan_pool.h"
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
  Routine decode_together(std::list<Task>& groups, u32 multiprocessors);
  Routine decode_within_memory(std::span<Task* const> tasks, Load load);
  Routine decode_batch(std::span<const Slice> slices, Load load);
  Routine plan_and_open(std::span<const Slice> slices, Load load, BatchPlan& plan,
                        std::optional<Ledger::Workspace>& workspace, const Uploader& uploader,
                        BatchReport& report);
  Routine wait_after_failure(Ledger::Workspace& workspace, Status cause);
  Team team_for(const Load& load) const;
  Ledger::Workspace::Needs needs_of(const BatchPlan& plan, bool are_small, const Load& load) const;

  Device& device_;
  Ledger& ledger_;
  WorkerPool& workers_;
  LayoutCache layouts_;
  PlanPool plans_;
  NeedsForecast forecast_;
  StreamWatcher watcher_;

  // It is destroyed first, since it may still be telling the watcher of a stream.
  WorkerPool launcher_{tuning::kLauncherThreads, "jp2cuda-launch"};
};

}  // namespace jp2cuda
