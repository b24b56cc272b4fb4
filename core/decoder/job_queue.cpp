#include "core/decoder/job_queue.h"

#include <array>

#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

template <class Condition>
bool wait_until_true(std::condition_variable& bell, std::unique_lock<std::mutex>& lock,
                     JobQueue::Timeout timeout, Condition condition) {
  if (timeout) return bell.wait_for(lock, *timeout, condition);
  bell.wait(lock, condition);
  return true;
}

}  // namespace

JobQueue::JobQueue(const Config& config, const std::shared_ptr<Device>& device)
    : max_frames_(config.max_frames_in_flight),
      scheduler_(config, device, [this](std::span<Task* const> tasks) { finish(tasks); }) {}

bool JobQueue::has_room() const {
  return unfinished_bytes_ < scheduler_.ledger().budget() &&
         (max_frames_ == 0 || unfinished_items_ < max_frames_);
}

bool JobQueue::wait_for_room(Timeout timeout) {
  std::unique_lock lock(mutex_);
  return wait_until_true(room_, lock, timeout, [&] { return has_room(); });
}

// A new job has the next turn.
void JobQueue::submit(DecodeJob& job) {
  if (job.items.empty()) return;
  u64 bytes = 0;
  for (const auto& item : job.items) {
    item->job = &job;
    bytes += item->cost.held_bytes;
  }
  const std::lock_guard lock(mutex_);
  turns_.push_front(&job);
  unfinished_items_ += job.items.size();
  unfinished_bytes_ += bytes;
  deal();
}

// A job keeps its turn until there is room for its next picture, so small ones cannot starve a large one.
void JobQueue::deal() {
  while (!turns_.empty()) {
    DecodeJob& job = *turns_.front();
    if (dealt_shares_ + job.items[job.dealt]->cost.share() > Cost::kWhole) return scheduler_.hurry();
    try {
      take_turn(job);
    } catch (const std::exception&) {
      drop_undealt(job, current_failure());
    }
  }
}

// A turn is one large picture, or up to a batch of small ones.
void JobQueue::take_turn(DecodeJob& job) {
  std::array<Task*, tuning::kMaxBatchPictures> tasks{};
  std::size_t count = 0;
  u64 shares = dealt_shares_;
  while (count < tasks.size() && job.dealt + count < job.items.size()) {
    Task& task = *job.items[job.dealt + count];
    if (shares + task.cost.share() > Cost::kWhole) break;
    shares += task.cost.share();
    tasks[count++] = &task;
    if (!task.cost.small) break;
  }
  scheduler_.submit(std::span(tasks).first(count));
  dealt_shares_ = shares;
  dealt_items_ += count;
  stats_.peak_in_flight = std::max(stats_.peak_in_flight, dealt_items_);
  job.dealt += count;
  if (job.dealt < job.items.size()) turns_.push_back(&job);
  turns_.pop_front();
}

void JobQueue::drop_undealt(DecodeJob& job, const Status& status) {
  std::erase(turns_, &job);
  for (; job.dealt < job.items.size(); ++job.dealt) {
    job.items[job.dealt]->frame.status = status;
    settle(*job.items[job.dealt]);
  }
}

void JobQueue::finish(std::span<Task* const> tasks) {
  for (Task* task : tasks) {
    auto& item = static_cast<DecodeJob::Item&>(*task);
    if (item.epilogue && item.frame.has_pixels()) item.epilogue();
    item.epilogue = nullptr;
  }
  const std::lock_guard lock(mutex_);
  scheduler_.retire(tasks);
  for (Task* task : tasks) {
    --dealt_items_;
    dealt_shares_ -= task->cost.share();
    settle(static_cast<DecodeJob::Item&>(*task));
  }
  deal();
}

void JobQueue::settle(DecodeJob::Item& item) {
  const bool had_room = has_room();
  --unfinished_items_;
  unfinished_bytes_ -= item.cost.held_bytes;
  if (!had_room && has_room()) room_.notify_all();
  count_outcome(item, stats_);
  item.finished = true;
  if (++item.job->finished == item.job->items.size()) item.job->all_finished.notify_all();
}

bool JobQueue::wait(DecodeJob& job, Timeout timeout) {
  std::unique_lock lock(mutex_);
  const auto has_finished = [&] { return job.finished == job.items.size(); };
  if (!has_finished()) scheduler_.hurry();
  return wait_until_true(job.all_finished, lock, timeout, has_finished);
}

void JobQueue::cancel(DecodeJob& job) {
  if (job.finished == job.items.size()) return;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& item : job.items) item->cancelled = true;
    drop_undealt(job, {Code::cancelled, "cancelled"});
    deal();
  }
  scheduler_.drop_cancelled();
}

Stats JobQueue::stats() const {
  std::unique_lock lock(mutex_);
  Stats stats = stats_;
  lock.unlock();
  scheduler_.ledger().add_stats(stats);
  return stats;
}

}  // namespace jp2cuda
