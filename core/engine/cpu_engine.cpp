#include "core/engine/cpu_engine.h"

#include "core/fallback/cpu_decoder.h"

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

}  // namespace jp2cuda
