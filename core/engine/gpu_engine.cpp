#include "core/engine/gpu_engine.h"

#include <bit>

#include "core/base/io_threads.h"
#include "core/base/together.h"
#include "core/base/tuning.h"
#include "core/engine/batch_cutter.h"
#include "core/engine/gpu_cost.h"
#include "core/engine/loaded_files.h"
#include "core/engine/tile_groups.h"
#include "core/memory/retry_scope.h"

namespace jp2cuda {
namespace {

using Wait = StreamWatcher::Wait;

// Layouts, and plans that nobody is using, may take this much together, and the layouts half of it. With a
// small budget that lies within the tables' free share.
u64 max_idle_table_bytes(const Ledger& ledger) {
  return std::max(Ledger::kFreeTableBytes * 3 / 4, ledger.budget() / 32);
}

// The classic passes take long. Coefficient buffers may be too scarce to lie idle meanwhile, and a transfer
// or a wait that is queued behind them would hold up the other streams of its hardware queue.
bool must_wait_for_passes(const Launches& launches, bool has_events, const Ledger::Workspace& workspace,
                          const Load& load) {
  return !workspace.has_coefficients_for(load.batches) || launches.downloads.has_transfers() || has_events;
}

// Gives a batch's uploads to its stream, or holds them until the thread that is to make its calls has it.
class UploadGate {
 public:
  UploadGate(std::optional<Ledger::Workspace>& workspace, bool holds)
      : workspace_(workspace), holds_(holds) {}

  void operator()(const Upload& one) {
    if (holds_) return held_.push_back(one);
    workspace_->stream().upload(one.device, one.pinned, one.bytes);
  }

  void release() {
    holds_ = false;
    std::ranges::for_each(held_, std::ref(*this));
  }

 private:
  std::optional<Ledger::Workspace>& workspace_;
  bool holds_;
  std::vector<Upload> held_;
};

// All that needs the coefficients. The destinations are written only after their events.
void queue_tail(Launches& launches, const Launches::Events& events, Ledger::Workspace& workspace,
                BatchReport& report) {
  Stream& stream = workspace.stream();
  launches.bind_coefficients(stream, workspace.coefficients());
  report.add(stream, Stage::blocks, launches.coefficients);
  for (const auto& event : events) {
    report.flush(stream);
    stream.follow(*event);
  }
  report.add(stream, Stage::wavelet, launches.wavelet);
  report.add(stream, Stage::pack, launches.pack);
  report.queue(stream, launches.downloads);
}

}  // namespace

GpuEngine::GpuEngine(Device& device, Ledger& ledger, WorkerPool& workers)
    : device_(device),
      ledger_(ledger),
      workers_(workers),
      layouts_(max_idle_table_bytes(ledger) / 2),
      plans_(ledger, max_idle_table_bytes(ledger)) {}

Cost GpuEngine::cost_of(const Task& task) const {
  return gpu_cost(task, device_.properties().multiprocessors);
}

// The ledger makes a picture wait for its working memory, so this may be hopeful. About a quarter of those in
// flight are being read or have finished, and have none. Frames share coefficient buffers. And a
// second picture can be read while the first is decoded.
u64 GpuEngine::pictures_within(const Cost& cost, u64 budget) const {
  const u64 shared =
      cost.coefficient_bytes
          ? std::min(std::max(cost.coefficient_bytes, budget / tuning::kBudgetOverCoefficients), budget)
          : 0;
  const u64 each = (cost.working_bytes - cost.coefficient_bytes) / 4 * 3 + cost.held_bytes + 1;
  return std::max<u64>((budget - shared + cost.held_bytes) / each,
                       each + cost.coefficient_bytes <= budget ? 2 : 1);
}

u64 GpuEngine::batch_samples() const { return gpu_batch_samples(device_.properties().multiprocessors); }

Routine GpuEngine::decode(std::span<Task* const> tasks, u32 batches) {
  const Load load{device_.properties().multiprocessors, batches};
  const LoadedFiles files(tasks, ledger_, team_for(load));
  std::list<Task> groups =
      load.is_alone() ? tile_groups_of(*tasks.front(), load.multiprocessors, ledger_.working_budget())
                      : std::list<Task>();
  if (groups.empty()) {
    co_await decode_within_memory(tasks, load);
  } else {
    co_await decode_together(groups, load.multiprocessors);
    join_outcomes(groups, *tasks.front());
  }
  if (!files.empty()) co_await workers_.turn();
}

Routine GpuEngine::decode_together(std::list<Task>& groups, u32 multiprocessors) {
  const Load load{multiprocessors, u32(groups.size()), u32(groups.size())};
  std::vector<Task*> tasks;
  std::vector<Routine> routines;
  tasks.reserve(groups.size());
  routines.reserve(groups.size());
  for (Task& group : groups) routines.push_back(decode_within_memory({&tasks.emplace_back(&group), 1}, load));
  co_await Together(workers_, routines);
}

// A batch that finds too little memory waits for the others. If it had all there is, it is cut smaller.
Routine GpuEngine::decode_within_memory(std::span<Task* const> tasks, Load load) {
  Ledger::RetryScope scope(ledger_, workers_);
  BatchCutter cutter(tasks, ledger_.working_budget());
  while (!cutter.slices().empty()) {
    const Slice first = cutter.slices().front();
    const bool fetches = first.task->fetching == Task::Fetching::by_slice;
    Status failure;
    try {
      if (fetches) {
        OnIoThread fetch(workers_, [&] { first.task->fetch(first.area); });
        co_await fetch;
      }
      co_await decode_batch(cutter.slices(), load);
    } catch (const std::exception&) {
      failure = current_failure();
    }
    if (failure.code == Code::out_of_memory) {
      cutter.forget_tiles();
      forecast_.forget();
      const bool others_had_some = co_await scope.retry();
      if (others_had_some || cutter.shrink()) continue;
    }
    // The queue would start the picture again from its first slice.
    if ((fetches || first.kept) && failure.ok() && first.task->tiles.has_wrong_guess()) {
      first.task->fetching = Task::Fetching::by_slice;
      first.task->frame.status = {};
      continue;
    }
    for (const Slice& slice : cutter.slices()) {
      if (slice.task->frame.status.ok()) slice.task->frame.status = failure;
    }
    cutter.advance();
    if (!cutter.slices().empty()) co_await workers_.turn();
  }
}

// It runs on workers, but for its brief end, which is on the watcher's thread.
Routine GpuEngine::decode_batch(std::span<const Slice> slices, Load load) {
  BatchReport report(slices);
  const Team team = team_for(load);
  std::optional<Ledger::Workspace> workspace;
  Launches launches;
  Launches::Events events;
  Status failure;

  // In a crowd the launcher makes all the calls that queue work. More threads would only wait for the
  // driver's lock.
  const bool is_crowded = load.batches >= tuning::kBatchesForLauncher;
  WorkerPool& launcher = is_crowded ? launcher_ : workers_;
  UploadGate gate(workspace, is_crowded);
  const Uploader uploader = std::ref(gate);
  try {
    PlanPool::Loan plan = plans_.borrow();
    co_await plan_and_open(slices, load, *plan, workspace, uploader, report);
    if (plan->empty()) co_return;

    const bool has_classic_blocks = plan->has_classic_blocks();
    Stream& stream = workspace->stream();
    const auto idle = [&](Wait kind) {
      return watcher_.idle(stream, kind, report.samples(), load.is_alone());
    };
    {
      const StageScope scope = report.scope(Stage::upload);
      plan->set_red_zones(stream, workspace->device());
      launches =
          plan->upload_rest(uploader, workspace->device(), workspace->pinned(), is_crowded ? Team() : team);
    }
    if (load.batches > 1) plan.reset();  // a lone batch has time for that once its kernels run
    if (is_crowded) co_await launcher.turn();
    gate.release();
    if (load.batches >= tuning::kBatchesToPaceUploads && launches.bytes_uploaded >= tuning::kMinPacedUpload) {
      co_await idle(Wait::upload);
      co_await launcher.turn();
    }

    report.add(stream, Stage::blocks, launches.serial);
    if (load.batches == 1) report.flush(stream);  // so the card starts while the rest is queued
    events = launches.events(device_);
    const bool waits_for_passes = has_classic_blocks && load.batches > 1 &&
                                  must_wait_for_passes(launches, !events.empty(), *workspace, load);
    if (waits_for_passes) {
      report.flush(stream);
      co_await idle(Wait::blocks);
      co_await launcher.turn();
    }

    if (plan && plan->has_late_outputs()) {
      const StageScope scope = report.scope(Stage::upload);
      plan->upload_late(uploader, workspace->device(), workspace->pinned(), launches);
    }
    co_await workspace->add_coefficients();
    queue_tail(launches, events, *workspace, report);
    plan.reset();
    co_await idle(waits_for_passes ? Wait::tail : Wait::picture);
  } catch (const std::exception&) {
    if (!workspace || !workspace->is_open()) throw;  // nothing is queued
    failure = current_failure();
  }
  if (!failure.ok()) co_await wait_after_failure(*workspace, std::move(failure));

  if (launches.downloads.staging_bytes() > 0) {
    co_await workers_.turn();
    const StageScope scope = report.scope(Stage::download);
    launches.downloads.copy_out(workers_);
  }
  report.deliver(workspace->stream(), launches);
  co_await workspace->close();
}

// Completes the plan, and unless that is empty, opens a workspace and queues the direct input. A lone batch
// leaves the bus idle while its packets are read, so it does those two first if it has a forecast.
Routine GpuEngine::plan_and_open(std::span<const Slice> slices, Load load, BatchPlan& plan,
                                 std::optional<Ledger::Workspace>& workspace, const Uploader& uploader,
                                 BatchReport& report) {
  const Team readers = team_for(load).limited_to(report.useful_threads());
  const auto open = [&](Ledger::Workspace::Needs needs) -> Routine {
    co_await workspace.emplace(ledger_, workers_, needs).open();
    const StageScope scope = report.scope(Stage::upload);
    plan.upload_direct(uploader, workspace->device());
  };
  {
    const StageScope scope = report.scope(Stage::parse);
    plan.begin(slices, layouts_, device_, readers);
  }
  const bool may_start_early = load.is_alone() && plan.direct_bytes() > 0;
  const u64 samples = load.groups > 1 ? slices.front().task->cost.samples / load.groups : report.samples();
  if (const auto forecast = may_start_early ? forecast_.for_batch_of(samples) : std::nullopt) {
    if (plan.direct_bytes() <= forecast->device &&
        forecast->total() * load.groups <= ledger_.working_budget() / 2) {
      co_await open(*forecast);
    }
  }
  {
    const StageScope scope = report.scope(Stage::parse);
    plan.complete(layouts_, load, readers);
  }
  report.share_out_parsing(plan.parse_share());

  const Ledger::Workspace::Needs needs = needs_of(plan, slices.front().task->cost.small, load);
  if (workspace && (plan.empty() || !workspace->is_enough_for(needs))) {
    co_await watcher_.idle(workspace->stream(), Wait::upload, 0, false);
    co_await workers_.turn();
    workspace.reset();
  }
  if (plan.empty()) co_return;
  if (may_start_early) forecast_.learn(samples, needs);
  if (!workspace) co_await open(needs);
}

// Work that is already queued may still use the memory, so it throws the cause only once the stream is idle.
Routine GpuEngine::wait_after_failure(Ledger::Workspace& workspace, Status cause) {
  try {
    co_await watcher_.idle(workspace.stream(), Wait::picture, 0, false);
  } catch (const std::exception& error) {
    cause = {Code::device, concat(cause.message, "; waiting for the queued work failed too: ", error.what())};
    workspace.may_be_busy = true;
  }
  co_await workers_.turn();
  throw Error(cause.code, cause.message);
}

// Waking a thread has its cost, and gains nothing while other batches keep all of them busy.
Team GpuEngine::team_for(const Load& load) const {
  return {workers_, 2 * workers_.max_threads() / load.batches};
}

// Small pictures, and batches of them, come in every size. If the budget allows, they take buffers of only a
// few, so that those are reused.
Ledger::Workspace::Needs GpuEngine::needs_of(const BatchPlan& plan, bool are_small, const Load& load) const {
  Ledger::Workspace::Needs needs{plan.device_bytes(), plan.pinned_bytes(), plan.coefficient_bytes()};
  if (plan.has_classic_blocks() && !load.is_alone()) {
    needs.max_device = tuning::kDeviceBytesPerMultiprocessor * load.multiprocessors;
    needs.max_coefficients = std::min(tuning::kCoefficientBytesPerMultiprocessor * load.multiprocessors,
                                      ledger_.budget() / tuning::kBudgetOverCoefficients);
  }
  if (are_small && 2 * needs.total() * tuning::kSmallBatchesInFlight <= ledger_.budget()) {
    for (u64* bytes : {&needs.device, &needs.pinned, &needs.coefficients}) {
      *bytes = round_up(*bytes, std::bit_floor(*bytes | 2) / 2);
    }
  }
  return needs;
}

}  // namespace jp2cuda
