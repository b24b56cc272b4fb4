// Decoding with OpenJPEG, a picture at a time.
#pragma once

#include <shared_mutex>

#include "core/base/worker_pool.h"
#include "core/engine/engine.h"
#include "core/fallback/abandoned_calls.h"
#include "core/memory/ledger.h"

namespace jp2cuda {

class CpuEngine final : public Engine {
 public:
  CpuEngine(const Ledger& ledger, WorkerPool& workers) : ledger_(ledger), workers_(workers) {}

  Cost cost_of(const Task& task) const override;
  u64 pictures_within(const Cost& cost, u64 budget) const override {
    return budget / (cost.working_bytes + cost.held_bytes + 1);
  }
  u64 batch_samples() const override { return 0; }
  Routine decode(std::span<Task* const> tasks, u32 batches) override;
  Routine resample(Resampling& step) override;

 private:
  const Ledger& ledger_;
  WorkerPool& workers_;
  AbandonedCalls abandoned_;
  std::shared_mutex budget_;  // a picture that takes all of it runs alone
};

}  // namespace jp2cuda
