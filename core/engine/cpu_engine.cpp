#include "core/engine/cpu_engine.h"

#include "core/fallback/cpu_decoder.h"
#include "kernels/pack/resample.h"

namespace jp2cuda {

// OpenJPEG allocates for itself, so a picture is granted Cost::working_bytes as it starts, and keeps within
// them.
Cost CpuEngine::cost_of(const Task& task) const {
  return {.samples = task.source().sample_count(task.whole, task.request.selection.reduce),
          .working_bytes = cpu_working_bytes(task.source(), task.whole, task.request.selection, task.format,
                                             workers_.max_threads(), ledger_.budget()),
          .max_in_flight = workers_.max_threads() + 1};
}

Routine CpuEngine::decode(std::span<Task* const> tasks, u32 batches) {
  Task& task = *tasks.front();
  const auto parallel_for = [this](u32 count, const std::function<void(u32)>& body) {
    workers_.parallel_for(count, workers_.max_threads(), body);
  };
  const auto decode_within = [&](u64 bytes) {
    CpuResult result = decode_on_cpu(task.request, task.format, task.whole,
                                     {bytes, ledger_.budget(), ceil_div(workers_.max_threads(), batches),
                                      parallel_for, task.cancelled, abandoned_, task.tiles});
    task.frame.damage = std::move(result.damage);
    task.frame.times = result.times;
  };
  try {
    const std::shared_lock with_others(budget_);
    decode_within(task.cost.working_bytes);
  } catch (const Error& error) {
    // The cost of a reader's picture comes from its main header, and a tile's own may prove it too low.
    if (error.code() != Code::out_of_memory || task.cost.working_bytes >= ledger_.budget()) throw;
    const std::lock_guard alone(budget_);
    decode_within(ledger_.budget());
  }
  co_return;
}

Routine CpuEngine::resample(Resampling& step) {
  constexpr u32 kPixelsAtOnce = 1 << 14;
  constexpr u32 kStripHeight = kernels::ResampleJob::kStripHeight;
  std::vector<std::pair<const Resampling::Job*, u32>> shares;  // and the first row of each
  const auto rows_at_once = [](const kernels::ResampleJob& job) {
    return round_up(ceil_div(kPixelsAtOnce, job.width), kStripHeight);
  };
  for (const Resampling::Job& each : step.jobs) {
    for (u32 y = 0; y < each.job.height; y += rows_at_once(each.job)) shares.emplace_back(&each, y);
  }
  std::mutex mutex;
  workers_.parallel_for(u32(shares.size()), workers_.max_threads(), [&](u32 share) {
    const auto [unbound, top] = shares[share];
    const u32 band = unbound->job.flag;
    kernels::ResampleJob job = unbound->bound_to(step.bands[band].planes);
    u32 overflow = job.flag = 0;
    const kernels::ResampleLaunch launch{
        .tiles = step.tiles.data(), .store = step.store, .overflows = &overflow};
    for (u32 y = top; y < std::min(top + rows_at_once(job), job.height); y += kStripHeight) {
      for (u32 x = 0; x < job.width; ++x) kernels::resample_strip(launch, job, x, y);
    }
    const std::lock_guard lock(mutex);
    step.overflows[band] |= overflow;
  });
  co_return;
}

}  // namespace jp2cuda
