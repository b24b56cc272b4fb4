// The host threads that read packets, write tables and copy bytes. None of them ever waits for the GPU or for
// memory.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/types.h"

namespace jp2cuda {

class WorkerPool {
 public:
  struct Turn : std::suspend_always {
    WorkerPool& pool;
    void await_suspend(std::coroutine_handle<> routine) const;
  };

  // Threads start as work needs them, up to this many.
  explicit WorkerPool(u32 max_threads, const char* thread_name = "jp2cuda-worker")
      : max_threads_(max_threads), thread_name_(thread_name) {}
  ~WorkerPool();  // runs what is queued first

  u32 max_threads() const { return max_threads_; }

  // The task must not throw.
  void post(std::function<void()> task);

  // `co_await pool.turn()` goes on on one of the threads.
  Turn turn() { return {{}, *this}; }

  // Runs body(0) to body(count - 1) on this thread, and on others that are free or come free meanwhile, up to
  // `threads` in all. Rethrows the lowest index's failure.
  void parallel_for(u32 count, u32 threads, const std::function<void(u32)>& body);

 private:
  using Wakeup = std::condition_variable;

  void start_threads_for(u32 new_tasks);
  Wakeup* take_sleeper();
  void work(Wakeup& wakeup);

  const u32 max_threads_;
  const char* const thread_name_;
  std::mutex mutex_;
  std::deque<Wakeup> wakeups_;     // one for each thread
  std::vector<Wakeup*> sleepers_;  // in the order in which they fell asleep
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  bool stopping_ = false;
};

// The threads that a piece of work may use. By default that is the calling one alone.
class Team {
 public:
  Team() = default;
  Team(WorkerPool& pool, u64 size) : pool_(&pool), size_(u32(std::clamp<u64>(size, 1, pool.max_threads()))) {}

  u32 size() const { return size_; }
  Team limited_to(u64 size) const { return pool_ ? Team(*pool_, std::min<u64>(size, size_)) : Team(); }

  template <class Body>
  void for_each(u32 count, const Body& body) const {
    if (size_ > 1 && count > 1) return pool_->parallel_for(count, size_, std::cref(body));
    for (u32 index = 0; index < count; ++index) body(index);
  }

 private:
  WorkerPool* pool_ = nullptr;
  u32 size_ = 1;
};

}  // namespace jp2cuda
