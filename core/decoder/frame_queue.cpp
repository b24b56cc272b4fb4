#include "core/decoder/frame_queue.h"

#include "kernels/tuning.h"

namespace jp2cuda {

FrameQueue::FrameQueue(const Config& config, const std::shared_ptr<Device>& device)
    : max_frames_(config.max_frames_in_flight),
      scheduler_(config, device, [this](std::span<Task* const> tasks) { finish(tasks); }) {}

FrameQueue::~FrameQueue() {
  cancel();
  while (receive()) {
  }
}

// The oldest picture's input and destination lie outside the budget. So do those that a caller submits to a
// full queue: they are the caller's memory, and must not crowd out the working memory.
void FrameQueue::submit(Request request, OutputFormat format) {
  std::unique_ptr<Entry> entry(new Entry{{std::move(request), std::move(format)}});
  scheduler_.prepare(*entry);
  const std::lock_guard lock(mutex_);
  Entry& added = *entries_.emplace_back(std::move(entry));
  try {
    Task* const task = &added;
    scheduler_.submit({&task, 1});
  } catch (const std::exception&) {
    entries_.pop_back();
    throw;
  }
  shares_ += added.cost.share();
  added.held = entries_.size() > 1 && shares_ <= Cost::kWhole;
  if (added.held) scheduler_.ledger().hold(added.cost.held_bytes);
  was_full_ |= is_full();
  submitter_ = std::this_thread::get_id();
  const u64 in_flight = max_frames_ ? std::min<u64>(entries_.size(), max_frames_) : entries_.size();
  stats_.peak_in_flight = std::max(stats_.peak_in_flight, in_flight);
}

void FrameQueue::finish(std::span<Task* const> tasks) {
  const std::lock_guard lock(mutex_);
  for (Task* task : tasks) static_cast<Entry*>(task)->finished = true;
  finished_ += tasks.size();
  if (entries_.front()->finished) front_finished_.notify_all();
}

std::optional<Frame> FrameQueue::receive() {
  std::unique_ptr<Entry> entry;  // releases the caller's bytes, outside the lock
  std::unique_lock lock(mutex_);
  const auto ready = [&] { return entries_.empty() || entries_.front()->finished; };
  const bool had_to_wait = !ready();
  if (had_to_wait && submitter_ == std::this_thread::get_id()) scheduler_.hurry();
  front_finished_.wait(lock, ready);
  if (entries_.empty()) return std::nullopt;

  adapt_depth(entries_.front()->cost, had_to_wait);
  entry = std::move(entries_.front());
  entries_.pop_front();
  --finished_;
  shares_ -= entry->cost.share();
  if (!entries_.empty() && entries_.front()->held) {
    scheduler_.ledger().let_go(entries_.front()->cost.held_bytes);
  }
  Task* const task = entry.get();
  scheduler_.retire({&task, 1});
  count_outcome(*entry, stats_);
  return std::move(entry->frame);
}

void FrameQueue::adapt_depth(const Cost& cost, bool had_to_wait) {
  using Queue = DepthControl::Reception::Queue;
  // Small pictures may be waiting for company behind the finished ones.
  const bool nothing_runs = finished_ == entries_.size() || (cost.small && !entries_[finished_]->started);
  const Queue queue = had_to_wait ? (was_full_ || is_full() ? Queue::starved : Queue::flowing)
                                  : (nothing_runs ? Queue::finished : Queue::flowing);
  if (had_to_wait) was_full_ = false;
  const u32 free_depth = cost.small ? tuning::kMaxBatchPictures : tuning::kMinUsefulFrames;
  // Small pictures of changing sizes are no video. A batch of them is decoded ahead even of a slow receiver.
  const bool mixed = cost.small && last_samples_ != 0 && last_samples_ != cost.samples;
  last_samples_ = cost.samples;
  const u32 batch = mixed ? cost.max_in_flight / tuning::kSmallBatchesInFlight : 0;
  depth_.note(
      {queue, cost.samples, cost.max_in_flight, free_depth, std::max(batch, DepthControl::kMinDepth)});
}

// The next picture is taken to be like the last.
bool FrameQueue::is_full() const {
  return !entries_.empty() &&
         (entries_.size() >= depth_.depth() || shares_ + entries_.back()->cost.share() > Cost::kWhole);
}

// A caller who is told so, and has nothing to receive yet, will submit no more for now.
bool FrameQueue::full() {
  const std::lock_guard lock(mutex_);
  if (!is_full()) return false;
  if (!entries_.front()->finished) scheduler_.hurry();
  return true;
}

void FrameQueue::cancel() {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : entries_) entry->cancelled = true;
  }
  scheduler_.drop_cancelled();
}

Stats FrameQueue::stats() const {
  std::unique_lock lock(mutex_);
  Stats stats = stats_;
  lock.unlock();
  scheduler_.ledger().add_stats(stats);
  return stats;
}

}  // namespace jp2cuda
