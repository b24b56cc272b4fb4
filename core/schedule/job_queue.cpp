#include "core/schedule/job_queue.h"

#include <unordered_map>

#include "core/base/host.h"
#include "core/base/io_threads.h"
#include "core/base/tuning.h"
#include "core/engine/cpu_engine.h"
#include "core/engine/gpu_engine.h"
#include "core/schedule/picture_cost.h"

namespace jp2cuda {
namespace {

u64 budget_for(const Config& config, const Device* device) {
  constexpr u64 kMaxBudget = u64(1) << 60;  // so that sums do not overflow
  if (config.max_memory) return std::min(config.max_memory, kMaxBudget);
  return std::min(available_memory(), device ? device->properties().free_bytes : kMaxBudget) / 2;
}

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

std::unique_ptr<Engine> engine_for(Device* device, Ledger& ledger, WorkerPool& workers) {
  if (device) return std::make_unique<GpuEngine>(*device, ledger, workers);
  return std::make_unique<CpuEngine>(ledger, workers);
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

bool is_window(const Task& task) {
  const Selection& selection = task.request.selection;
  return selection.region &&
         task.whole.count() < task.source().codestream.size().area.reduced(selection.reduce).count();
}

bool needs_refetch(const Task& task) {
  return task.fetching == Task::Fetching::ahead && task.tiles.has_wrong_guess();
}

Item& item_of(Ticket* ticket) { return static_cast<Item&>(*ticket); }
Job& job_of(const Ticket& ticket) { return static_cast<Job&>(*ticket.flow); }

}  // namespace

// Once one worker runs, failing to start more only makes the work slower.
JobQueue::JobQueue(const Config& config, std::shared_ptr<Device> device)
    : max_frames_(config.max_frames_in_flight),
      device_(std::move(device)),
      ledger_(std::make_shared<Ledger>(device_, budget_for(config, device_.get()), config.max_cached_memory)),
      workers_(std::make_unique<WorkerPool>(threads_for(config, device_ != nullptr))),
      engine_(engine_for(device_.get(), *ledger_, *workers_)),
      admission_({max_frames_, engine_->batch_samples()}),
      fetched_{input_share(), max_frames_} {
  workers_->post([] {});
}

// A worker may have been woken for a batch that has since been cancelled, and it still looks at the policy.
JobQueue::~JobQueue() {
  workers_.reset();
  engine_.reset();
  ledger_->close();
}

void JobQueue::prepare(Task& task) const {
  const Request& request = task.request;
  task.whole = task.source().selected_area(request.selection);
  task.output_bytes = check_destination(task.source(), task.whole, task.format, request.destination);
  check_memory(request.destination.memory);
  task.cost = cost_of(task);
  if (task.source().codestream.source().may_hang()) {
    const bool is_too_large = device_ && task.cost.input_bytes > input_share();  // the CPU takes all at once
    task.fetching = is_too_large ? Task::Fetching::by_slice : Task::Fetching::ahead;
    task.cost.small &= !is_too_large;
  }
  task.frame.tag = request.tag;
  if (device_ && request.destination.after_stream) {
    task.destination_free = device_->record(request.destination.after_stream);
  }
}

void JobQueue::check_memory(Memory memory) const {
  if (memory == Memory::device && !device_) {
    fail(Code::bad_request, "the cpu backend cannot write to device memory");
  }
}

Cost JobQueue::cost_of(const Task& task) const {
  return cost_within(task, *engine_, ledger_->budget(), max_frames_);
}

bool JobQueue::has_room(const Account& account) const {
  return account.unfinished_bytes < ledger_->budget() &&
         (max_frames_ == 0 || account.unfinished_items < max_frames_);
}

bool JobQueue::wait_for_room(Account& account, Timeout timeout) {
  std::unique_lock lock(mutex_);
  return wait_until_true(account.has_room, lock, timeout, [&] { return has_room(account); });
}

void JobQueue::admit(Job& job, Item& item) {
  job.submitter = std::this_thread::get_id();
  item.awaits_fetch = item.fetching == Task::Fetching::ahead;
  const bool is_ready = !item.awaits_fetch && job.unready.empty();
  if (item.awaits_fetch) job.fetches.add(item);
  if (!is_ready && job.is_video()) job.unready.push_back(&item);
  admission_.add(job, item, is_ready);
  ++job.account.unfinished_items;
  job.account.unfinished_bytes += item.cost.held_bytes;
}

// A whole picture in memory has nothing to gain.
void JobQueue::share_tiles(Job& job) const {
  const auto may_gain = [](const Item& item) {
    return !item.source().codestream.in_memory() || is_window(item);
  };
  std::unordered_map<const Image::Source*, u32> items_of;
  for (const auto& item : job.items) {
    if (may_gain(*item)) ++items_of[&item->source()];
  }
  if (items_of.empty()) return;
  for (const auto& item : job.items) {
    const bool has_others = may_gain(*item) && items_of[&item->source()] > 1;
    if (has_others || is_window(*item)) item->tiles.share(input_share(), has_others);
  }
}

void JobQueue::submit(Job& job) {
  share_tiles(job);
  const std::lock_guard lock(mutex_);
  for (const auto& item : job.items) admit(job, *item);
  start_fetches(job);
  wake_worker();
}

bool JobQueue::wait(Job& job, Timeout timeout) {
  std::unique_lock lock(mutex_);
  admission_.flush(job);
  admission_.flush(std::this_thread::get_id());
  wake_worker();
  return wait_until_true(job.progress, lock, timeout, [&] { return job.finished == job.items.size(); });
}

std::future<Status> JobQueue::start_resampling(Resampling& step) {
  step.overflows.assign(step.bands.size(), 0);
  std::promise<Status> ended;
  std::future<Status> status = ended.get_future();
  run_resampling(step, std::move(ended));
  return status;
}

DetachedRoutine JobQueue::run_resampling(Resampling& step, std::promise<Status> ended) {
  Status status;
  try {
    if (!step.jobs.empty()) co_await engine_->resample(step);
  } catch (const std::exception&) {
    status = current_failure();
  }
  ended.set_value(std::move(status));
}

void JobQueue::append(Job& video, std::unique_ptr<Item> item) {
  if (item->destination_free) item->batch_key = &video;
  if (is_window(*item)) item->tiles.share(input_share(), false);
  const std::lock_guard lock(mutex_);
  admit(video, *video.items.emplace_back(std::move(item)));
  ledger_->set_held(admission_.held_bytes());
  u64& peak = video.account.counts.peak_in_flight;
  peak = std::max(peak, max_frames_ ? std::min<u64>(video.items.size(), max_frames_) : video.items.size());
  start_fetches(video);
  wake_worker();
}

std::size_t JobQueue::receive(Job& video, std::size_t max_items, std::vector<std::unique_ptr<Item>>& items) {
  std::unique_lock lock(mutex_);
  const auto is_ready = [&] { return video.items.empty() || video.items.front()->finished; };
  bool had_to_wait = !is_ready();
  if (had_to_wait && video.submitter == std::this_thread::get_id()) {
    admission_.flush(video);
    wake_worker();
  }
  video.progress.wait(lock, is_ready);
  for (; max_items > 0 && !video.items.empty() && is_ready(); --max_items) {
    admission_.receive(video, std::exchange(had_to_wait, false));
    count_outcome(*items.emplace_back(std::move(video.items.front())), video.account.counts);
    video.items.pop_front();
    --video.finished;
  }
  ledger_->set_held(admission_.held_bytes());
  wake_worker();
  return video.items.size();
}

bool JobQueue::is_full(const Job& video) const {
  const std::lock_guard lock(mutex_);
  return admission_.is_full(video);
}

void JobQueue::cancel(Job& job) {
  const std::lock_guard lock(mutex_);
  if (job.finished == job.items.size()) return;
  for (const auto& item : job.items) item->cancelled = true;
  for (Ticket* ticket : admission_.withdraw(job)) {
    item_of(ticket).frame.status = {Code::cancelled, "cancelled"};
    settle(item_of(ticket));
  }
  for (Task* task : job.fetches.withdraw()) end_fetch(item_of(task), {});
  wake_worker();
}

void JobQueue::start_fetches(Job& job) {
  while (Task* task = job.fetches.start_next(fetched_)) {
    u64& peak = job.account.counts.peak_in_flight;
    peak = std::max<u64>(peak, job.fetches.running());
    Status started = run_on_io_thread([this, task] { fetch(item_of(task)); });
    if (!started.ok()) end_fetch(item_of(task), std::move(started));
  }
}

// On an I/O thread. Once the lock is let go, the job may be destroyed, and the queue with it.
void JobQueue::fetch(Item& item) {
  Status status = status_of([&] { item.fetch(item.whole); });
  const std::lock_guard lock(mutex_);
  end_fetch(item, std::move(status));
  start_fetches(job_of(item));
  wake_worker();
}

// A video's frames start in order, or later ones could take all the room that the oldest needs.
void JobQueue::end_fetch(Item& item, Status status) {
  Job& job = job_of(item);
  job.fetches.end_fetch(item);
  item.frame.status = std::move(status);
  item.awaits_fetch = false;
  if (!job.is_video()) return hand_over(item);
  for (; !job.unready.empty() && !job.unready.front()->awaits_fetch; job.unready.pop_front()) {
    hand_over(*job.unready.front());
  }
}

void JobQueue::hand_over(Item& item) {
  if (item.cancelled) item.frame.status = {Code::cancelled, "cancelled"};
  if (item.frame.status.ok()) return admission_.make_ready(item);
  admission_.withdraw(item);
  settle(item);
}

// After a false TLM or PLT. The others of its batch do not wait for that.
void JobQueue::fetch_again(Item& item) {
  Job& job = job_of(item);
  admission_.repeat(item);
  item.awaits_fetch = true;
  if (job.is_video()) job.unready.push_front(&item);
  item.cancelled ? end_fetch(item, {}) : job.fetches.add(item);
}

// One worker is woken at a time, and it wakes the next.
void JobQueue::wake_worker() {
  if (worker_woken_ || !admission_.batch_is_due()) return;
  workers_->post([this] { start_batch(); });
  worker_woken_ = true;
}

void JobQueue::start_batch() {
  std::unique_lock lock(mutex_);
  worker_woken_ = false;
  if (!admission_.batch_is_due()) return;
  Admission::Batch batch = admission_.start_batch();
  for (const Ticket* ticket : batch.tickets) {
    Account& account = job_of(*ticket).account;
    account.counts.peak_in_flight = std::max(account.counts.peak_in_flight, ++account.in_flight);
  }
  wake_worker();
  lock.unlock();
  run_batch(std::move(batch));
}

// Settling comes last: once its last item has finished, a job may be destroyed, and the queue with it.
DetachedRoutine JobQueue::run_batch(Admission::Batch batch) {
  try {
    std::vector<Task*> tasks(batch.tickets.size());
    std::ranges::transform(batch.tickets, tasks.begin(), [](Ticket* ticket) { return &item_of(ticket); });
    co_await engine_->decode(tasks, batch.in_flight);
  } catch (const std::exception&) {
    for (Ticket* ticket : batch.tickets) item_of(ticket).frame.status = current_failure();
  }
  for (Ticket* ticket : batch.tickets) {
    Item& item = item_of(ticket);
    if (needs_refetch(item)) continue;
    item.tiles.release();
    judge_damage(item);
    if (!item.epilogue) continue;
    if (item.frame.has_pixels()) item.epilogue();
    item.epilogue = nullptr;
  }
  const std::lock_guard lock(mutex_);
  admission_.finish(batch.tickets);
  for (Ticket* ticket : batch.tickets) {
    Item& item = item_of(ticket);
    --job_of(item).account.in_flight;
    needs_refetch(item) ? fetch_again(item) : settle(item);
    start_fetches(job_of(item));
  }
  wake_worker();
}

// A video's frames are counted as they are received.
void JobQueue::settle(Item& item) {
  Job& job = job_of(item);
  Account& account = job.account;
  item.tiles.release();
  job.fetches.retire(item, fetched_);
  const bool had_room = has_room(account);
  --account.unfinished_items;
  account.unfinished_bytes -= item.cost.held_bytes;
  if (!had_room && has_room(account)) account.has_room.notify_all();
  if (!job.is_video()) count_outcome(item, account.counts);
  item.finished = true;
  const bool is_last = ++job.finished == job.items.size();
  if (job.is_video() ? &item == job.items.front().get() : is_last) job.progress.notify_all();
}

Stats JobQueue::stats(const Account& account) const {
  std::unique_lock lock(mutex_);
  Stats stats = account.counts;
  lock.unlock();
  ledger_->add_stats(stats);
  return stats;
}

std::shared_ptr<u8> JobQueue::allocate_host(std::size_t bytes, bool pinned) {
  if (bytes > available_memory()) {
    fail(Code::out_of_memory, "cannot allocate ", bytes, " bytes: the host has ", available_memory());
  }
  if (device_ && pinned) return ledger_->lend(MemoryKind::pinned, bytes);
  constexpr std::align_val_t kAlignment{64};
  return {static_cast<u8*>(operator new(bytes, kAlignment)),
          [](u8* memory) { operator delete(memory, kAlignment); }};
}

}  // namespace jp2cuda
