#include "core/decoder/frame_queue.h"

namespace jp2cuda {

void FrameQueue::push(Request request, const Area& whole, u64 bytes, u32 limit) {
  std::unique_ptr<Entry> entry(new Entry{{std::move(request), whole}, bytes});
  entry->task.frame.tag = entry->task.request.tag;
  const std::lock_guard lock(mutex_);
  limit_ = limit;
  entry->task.frames_in_flight = u32(entries_.size() + 1);
  entries_.push_back(std::move(entry));
  stats_.peak_in_flight = std::max<u64>(stats_.peak_in_flight, entries_.size());
}

FrameQueue::Entry* FrameQueue::admit(u64 budget) {
  const std::lock_guard lock(mutex_);
  if (admitted_ == entries_.size()) return nullptr;
  Entry* next = entries_[admitted_].get();
  if (running_bytes_ > 0 && running_bytes_ + next->bytes > budget) return nullptr;
  running_bytes_ += next->bytes;
  ++admitted_;
  return next;
}

void FrameQueue::release(const Entry& entry) {
  const std::lock_guard lock(mutex_);
  running_bytes_ -= entry.bytes;
}

void FrameQueue::finish(Entry& entry) {
  const std::lock_guard lock(mutex_);
  entry.finished = true;
  ++finished_;
  if (entries_.front().get() == &entry) front_finished_.notify_all();
}

std::optional<Frame> FrameQueue::pop() {
  std::unique_ptr<Entry> entry;  // releases the caller's bytes, outside the lock
  std::unique_lock lock(mutex_);
  const auto ready = [&] { return entries_.empty() || entries_.front()->finished; };
  const bool had_to_wait = !ready();
  front_finished_.wait(lock, ready);
  if (entries_.empty()) return std::nullopt;
  adapt_depth(had_to_wait);
  entry = std::move(entries_.front());
  entries_.pop_front();
  --admitted_;
  --finished_;
  count(entry->task);
  return std::move(entry->task.frame);
}

// Waiting on a full queue means that decoding is the bottleneck, and more frames at once would help. A queue
// of nothing but finished frames means that whoever takes them is.
void FrameQueue::adapt_depth(bool had_to_wait) {
  if (had_to_wait && entries_.size() >= std::min(depth_, limit_)) {
    depth_ = std::max(std::min(depth_ + ceil_div(depth_, 4), limit_), kShallowest);
  } else if (!had_to_wait && finished_ == entries_.size() && depth_ > kShallowest) {
    --depth_;
  }
}

void FrameQueue::count(const FrameTask& task) {
  const Frame& frame = task.frame;
  stats_.frames_decoded += frame.status.ok();
  stats_.frames_damaged += frame.status.ok() && !frame.damage.empty();
  stats_.frames_dropped += !frame.status.ok() && frame.status.code != Code::cancelled;
  stats_.launches += task.launches;
  stats_.blocks_decoded += task.blocks;
  stats_.bytes_uploaded += task.bytes_uploaded;
  for (std::size_t i = 0; i < kStageCount; ++i) stats_.times[i] += frame.times[i];
}

bool FrameQueue::full() const {
  const std::lock_guard lock(mutex_);
  return entries_.size() >= std::min(depth_, limit_);
}

void FrameQueue::cancel() {
  const std::lock_guard lock(mutex_);
  for (const auto& entry : entries_) entry->task.cancelled = true;
}

Stats FrameQueue::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace jp2cuda
