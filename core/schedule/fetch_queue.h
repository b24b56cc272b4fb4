// Which of a job's pictures are fetched next, ahead of the admission policy. It has no thread or lock of its
// own.
#pragma once

#include <list>
#include <unordered_set>
#include <vector>

#include "core/batch/task.h"

namespace jp2cuda {

class FetchQueue {
 public:
  static constexpr std::size_t kMaxFetches = 16;

  // The input of the pictures whose fetch has started and that are not decoded yet, over all jobs.
  struct Allowance {
    u64 max_bytes;
    u32 max_pictures;  // of each job; 0 is no limit
    u64 bytes = 0;
  };

  explicit FetchQueue(bool in_order) : in_order_(in_order) {}

  // One that has been fetched before goes first.
  void add(Task& task) { started_.contains(&task) ? waiting_.push_front(&task) : waiting_.push_back(&task); }

  // Null if none may start. A job may always have one picture, so that no other job's reader can hold it up.
  Task* start_next(Allowance& allowance);
  void end_fetch(Task& task) { std::erase(running_, &task); }
  std::size_t running() const { return running_.size(); }

  // Any task that has ended.
  void retire(const Task& task, Allowance& allowance) {
    if (!started_.empty() && started_.erase(&task)) allowance.bytes -= task.cost.input_bytes;
  }

  // Gives the tasks that are waiting.
  std::list<Task*> withdraw() { return std::exchange(waiting_, {}); }

 private:
  bool reader_is_busy(const Task& task) const;

  const bool in_order_;
  std::list<Task*> waiting_;
  std::vector<const Task*> running_;
  std::unordered_set<const Task*> started_;
};

}  // namespace jp2cuda
