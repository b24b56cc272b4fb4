// The host threads that parse, plan and stage.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/types.h"

namespace jp2cuda {

class WorkerPool {
 public:
  // Threads start as work needs them, up to this many.
  explicit WorkerPool(u32 most_threads) : most_threads_(most_threads) {}
  ~WorkerPool();  // runs what is queued first

  u32 most_threads() const { return most_threads_; }

  // The task must not throw.
  void post(std::function<void()> task);

  // Runs body(0) to body(count - 1) on this thread, and on any that is free or comes free meanwhile. No core
  // thus idles while a frame has work to share, however few the frames. Rethrows the lowest index's failure.
  void parallel_for(u32 count, const std::function<void(u32)>& body);

 private:
  void start_threads_for(u32 new_tasks);
  void work();

  const u32 most_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  bool stopping_ = false;
};

}  // namespace jp2cuda
