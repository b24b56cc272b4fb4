#include "core/schedule/fetch_queue.h"

namespace jp2cuda {

// A fetch that could only wait for its reader would take a thread for nothing.
bool FetchQueue::reader_is_busy(const Task& task) const {
  const ByteSource& source = task.source().codestream.source();
  const auto has_same = [&](const Task* other) {
    return source.shares_reader(other->source().codestream.source());
  };
  return std::ranges::count_if(running_, has_same) >= source.max_parallel_reads();
}

Task* FetchQueue::start_next(Allowance& allowance) {
  constexpr u32 kLookAhead = 256;
  if (waiting_.empty() || running_.size() == kMaxFetches) return nullptr;
  auto next = waiting_.begin();
  for (u32 skipped = 0; reader_is_busy(**next); ++skipped) {
    if (in_order_ || skipped == kLookAhead || ++next == waiting_.end()) return nullptr;
  }
  Task* const task = *next;
  if (!started_.contains(task)) {
    const bool is_full = started_.size() == allowance.max_pictures ||
                         allowance.bytes + task->cost.input_bytes > allowance.max_bytes;
    if (is_full && !started_.empty()) return nullptr;
    started_.insert(task);
    allowance.bytes += task->cost.input_bytes;
  }
  running_.push_back(task);
  waiting_.erase(next);
  return task;
}

}  // namespace jp2cuda
