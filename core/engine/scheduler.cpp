#include "core/engine/scheduler.h"

#include "core/engine/cpu_engine.h"
#include "core/engine/gpu_engine.h"
#include "core/runtime/host.h"
#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

u64 budget_for(const Config& config, const Device* device) {
  constexpr u64 kMaxBudget = u64(1) << 60;  // so that sums do not overflow
  if (config.max_memory) return std::min(config.max_memory, kMaxBudget);
  return std::min(available_memory(), device ? device->properties().free_bytes : kMaxBudget) / 2;
}

// The ledger makes a picture wait for its working memory, so this may be hopeful. About a quarter of those in
// flight are being read or have finished, and have none. What they need only briefly they have in turn. And a
// second picture can be read while the first is decoded.
u64 fit_on_gpu(const Cost& cost, u64 budget) {
  const u64 shared =
      cost.brief_bytes
          ? std::min(std::max(cost.brief_bytes, budget / tuning::kBudgetOverCoefficients), budget)
          : 0;
  const u64 each = (cost.working_bytes - cost.brief_bytes) / 4 * 3 + cost.held_bytes + 1;
  return std::max<u64>((budget - shared + cost.held_bytes) / each, each + cost.brief_bytes <= budget ? 2 : 1);
}

// From a reader, that is about the tiles that the selection touches. Large ones have PLT if they are meant to
// be read in part.
u64 input_bytes(const Task& task) {
  constexpr double kMaxBytesAround = 16 << 20;
  const Codestream& codestream = task.source().codestream;
  const u64 length = codestream.range().length;
  if (codestream.in_memory()) return length;
  const ImageSize& size = codestream.size();
  const double of_pixel = double(length) / double(size.area.count());
  const double scale = double(u64(1) << task.request.selection.reduce);
  const double tiles = (task.whole.width() * scale + size.tile_size.width) *
                       (task.whole.height() * scale + size.tile_size.height) * of_pixel;
  return u64(std::min({double(length), tiles, kMaxBytesAround + 4 * double(task.whole.count()) * of_pixel}));
}

// A task that depends on a reader or a stream may take any time.
bool is_worth_waiting_behind(const Task& task) { return task.cost.small && !task.company; }

u32 threads_for(const Config& config, bool has_device) {
  constexpr u32 kMaxThreads = 1024;
  if (i32(config.max_threads) < 0) {
    fail(Code::bad_request, "max_threads is ", config.max_threads,
         ", and must be under 2^31; 0 is automatic");
  }
  if (config.max_threads) return std::min(config.max_threads, kMaxThreads);
  return std::min(available_cores(), has_device ? tuning::kMaxHostThreads : kMaxThreads);
}

// Damage is a frame's status only once all of its pixels have been written. That of the headers goes first,
// since it explains any other.
void judge_damage(Task& task) {
  Frame& frame = task.frame;
  const std::string_view of_headers = task.source().header_damage(task.request.is_field);
  if (!of_headers.empty()) frame.damage = of_headers;
  if (frame.damage.empty()) return;
  if (!frame.status.ok()) return frame.damage.clear();
  frame.status = {Code::damaged, "damaged: " + frame.damage + "; the pixels hold what could be decoded"};
}

}  // namespace

void Scheduler::Totals::add(const Cost& cost, i64 sign) {
  tasks += sign;
  large_tasks += sign * !cost.small;
  samples += sign * cost.samples;
  shares += sign * cost.share();
}

Scheduler::Scheduler(const Config& config, std::shared_ptr<Device> device, Finished finished)
    : max_frames_(config.max_frames_in_flight),
      finished_(std::move(finished)),
      device_(std::move(device)),
      ledger_(std::make_shared<Ledger>(device_, budget_for(config, device_.get()), config.max_cached_memory)),
      workers_(std::make_unique<WorkerPool>(threads_for(config, device_ != nullptr))) {
  if (device_) {
    engine_ = std::make_unique<GpuEngine>(*device_, *ledger_, *workers_);
  } else {
    engine_ = std::make_unique<CpuEngine>(*ledger_, *workers_);
  }
}

// A worker may have been woken for a batch that has since been cancelled, and it still looks at the engine.
Scheduler::~Scheduler() {
  workers_.reset();
  engine_.reset();
  ledger_->close();
}

void Scheduler::prepare(Task& task) const {
  const Request& request = task.request;
  task.whole = task.source().selected_area(request.selection);
  check_destination(task.source(), task.whole, task.format, request.destination);
  if (request.destination.memory == Memory::device && !device_) {
    fail(Code::bad_request, "the cpu backend cannot write to device memory");
  }
  task.cost = cost_of(task);
  task.frame.tag = request.tag;
  if (device_ && request.destination.after_stream) {
    task.destination_free = device_->record(request.destination.after_stream);
  }
}

// A picture in flight takes its working memory, its input and its destination, and all count against the
// budget.
Cost Scheduler::cost_of(const Task& task) const {
  const Image::Source& source = task.source();
  Cost cost = engine_->cost_of(task);
  cost.held_bytes = input_bytes(task) + bytes_of_planes(source, task.whole, task.format);
  const u64 budget = ledger_->budget();
  const u64 fit = device_ ? fit_on_gpu(cost, budget) : budget / (cost.working_bytes + cost.held_bytes + 1);
  cost.max_in_flight = u32(std::clamp<u64>(fit, 1, max_frames_ ? max_frames_ : cost.max_in_flight));
  return cost;
}

void Scheduler::submit(std::span<Task* const> tasks) {
  const std::lock_guard lock(mutex_);
  const Totals before = waiting_totals_;
  waiting_.insert(waiting_.end(), tasks.begin(), tasks.end());
  for (const Task* task : tasks) waiting_totals_.add(task->cost);
  try {
    wake_worker();
  } catch (const std::exception&) {  // not even one thread could be started
    waiting_totals_ = before;
    waiting_.resize(before.tasks);
    throw;
  }
}

void Scheduler::hurry() {
  const std::lock_guard lock(mutex_);
  hurried_ = !waiting_.empty();
  wake_worker();
}

void Scheduler::retire(std::span<Task* const> tasks) {
  const std::lock_guard lock(mutex_);
  for (const Task* task : tasks) {
    unretired_ -= task->started;
    small_unretired_ -= task->started && is_worth_waiting_behind(*task);
  }
  wake_worker();
}

void Scheduler::drop_cancelled() {
  std::vector<Task*> dropped;
  {
    const std::lock_guard lock(mutex_);
    const auto first = std::stable_partition(waiting_.begin(), waiting_.end(),
                                             [](const Task* task) { return !task->cancelled; });
    dropped.assign(first, waiting_.end());
    waiting_.erase(first, waiting_.end());
    for (Task* task : dropped) {
      waiting_totals_.add(task->cost, -1);
      task->frame.status = {Code::cancelled, "cancelled"};
    }
    wake_worker();
  }
  if (!dropped.empty()) finished_(dropped);
}

bool Scheduler::has_room_for(const Task& task) const {
  return running_totals_.shares + task.cost.share() <= Cost::kWhole &&
         (max_frames_ == 0 || unretired_ < max_frames_);
}

bool Scheduler::batch_is_due() const {
  if (waiting_.empty() || !has_room_for(*waiting_.front())) return false;
  const bool can_grow = waiting_totals_.large_tasks == 0 && !is_whole_batch(waiting_totals_);
  if (!can_grow) return true;
  if (hurried_) return small_batches_ < tuning::kSmallBatchesInFlight;
  return small_batches_ < 2 && waiting_totals_.tasks >= small_unretired_;
}

// One worker is woken at a time, and it wakes the next.
void Scheduler::wake_worker() {
  if (worker_woken_ || !batch_is_due()) return;
  workers_->post([this] { start_batch(); });
  worker_woken_ = true;
}

// Under a tight budget batches are smaller, so that there are as many. One has at most half of what may be in
// flight, so that the next can be read while it is decoded.
bool Scheduler::is_whole_batch(const Totals& totals) const {
  const u32 batches = totals.tasks < tuning::kMinBatchPictures ? 2 : tuning::kSmallBatchesInFlight;
  return totals.tasks >= tuning::kMaxBatchPictures || totals.samples >= engine_->batch_samples() ||
         totals.shares + totals.tasks >= Cost::kWhole / batches;  // each share is rounded down
}

std::vector<Task*> Scheduler::take_batch() {
  std::vector<Task*> batch;
  Totals taken;
  const auto can_join = [&](const Task& task) {
    return taken.large_tasks == 0 && task.cost.small && task.company == batch.front()->company &&
           has_room_for(task) && !is_whole_batch(taken);
  };
  batch.reserve(
      waiting_.front()->cost.small ? std::min<std::size_t>(waiting_.size(), tuning::kMaxBatchPictures) : 1);
  do {
    Task& task = *batch.emplace_back(waiting_.front());
    waiting_.pop_front();
    waiting_totals_.add(task.cost, -1);
    running_totals_.add(task.cost);
    taken.add(task.cost);
    task.started = true;
    ++unretired_;
    small_unretired_ += is_worth_waiting_behind(task);
  } while (!waiting_.empty() && can_join(*waiting_.front()));
  small_batches_ += taken.large_tasks == 0;
  hurried_ &= !waiting_.empty();
  return batch;
}

void Scheduler::start_batch() {
  std::unique_lock lock(mutex_);
  worker_woken_ = false;
  if (!batch_is_due()) return;
  const u64 samples_before = running_totals_.samples;
  std::vector<Task*> batch = take_batch();
  const u64 in_flight = std::min<u64>((running_totals_.samples + waiting_totals_.samples) /
                                          std::max<u64>(running_totals_.samples - samples_before, 1),
                                      batch.front()->cost.max_in_flight / batch.size());
  wake_worker();
  lock.unlock();
  run_batch(std::move(batch), u32(std::max<u64>(in_flight, 1)));
}

DetachedRoutine Scheduler::run_batch(std::vector<Task*> batch, u32 batches) {
  try {
    co_await engine_->decode(batch, batches);
  } catch (const std::exception&) {
    for (Task* task : batch) task->frame.status = current_failure();
  }
  for (Task* task : batch) judge_damage(*task);
  end_batch(batch);
}

// Telling of it comes last: once its last task has finished, the scheduler may be destroyed.
void Scheduler::end_batch(std::span<Task* const> batch) {
  {
    const std::lock_guard lock(mutex_);
    for (const Task* task : batch) running_totals_.add(task->cost, -1);
    small_batches_ -= batch.front()->cost.small;
    wake_worker();
  }
  finished_(batch);
}

std::shared_ptr<u8> Scheduler::allocate_host(std::size_t bytes, bool pinned) {
  if (bytes > available_memory()) {
    fail(Code::out_of_memory, "cannot allocate ", bytes, " bytes: the host has ", available_memory());
  }
  if (device_ && pinned) return ledger_->lend(bytes);
  constexpr std::align_val_t kAlignment{64};
  return {static_cast<u8*>(operator new(bytes, kAlignment)),
          [](u8* memory) { operator delete(memory, kAlignment); }};
}

void count_outcome(const Task& task, Stats& stats) {
  const Frame& frame = task.frame;
  stats.frames_decoded += frame.has_pixels();
  stats.frames_damaged += frame.status.code == Code::damaged;
  stats.frames_dropped += !frame.has_pixels() && frame.status.code != Code::cancelled;
  stats.launches += task.launches;
  stats.blocks_decoded += task.blocks;
  stats.bytes_uploaded += task.bytes_uploaded;
  for (std::size_t i = 0; i < kStageCount; ++i) stats.times[i] += frame.times[i];
}

}  // namespace jp2cuda
