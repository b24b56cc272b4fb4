// Runs tasks on the library's I/O threads, a few at once, and gives their results in order.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "core/media/reader.h"
#include "jp2cuda/io_threads.h"

namespace jp2cuda::media {

// For one thread. Destroying it waits for the tasks that have begun, and drops the others. It has no
// std::future, which would cost each task a system call even if nobody waited.
template <class Item>
class OrderedTasks {
 public:
  explicit OrderedTasks(u32 max_parallel) : max_parallel_(max_parallel) {}
  OrderedTasks(const OrderedTasks&) = delete;
  OrderedTasks& operator=(const OrderedTasks&) = delete;

  ~OrderedTasks() {
    std::unique_lock lock(queue_->mutex);
    queue_->waiting = 0;
    queue_->progressed.wait(lock, [this] { return queue_->runners == 0; });
    queue_->tasks.clear();
  }

  // If no thread can be started, the caller's does the work.
  template <class Function>
  void add(Function function) {
    Task task{[work = std::make_shared<Function>(std::move(function))] { return (*work)(); }};
    std::unique_lock lock(queue_->mutex);
    queue_->tasks.push_back(std::move(task));
    ++queue_->waiting;
    if (queue_->runners == max_parallel_) return;
    const std::function<void()> runner = [queue = queue_] { queue->run(); };
    ++queue_->runners;
    lock.unlock();
    run_on_io_thread_or_here(runner);
  }

  // Of the results that have not been taken.
  std::size_t size() const { return queue_->tasks.size(); }
  bool empty() const { return size() == 0; }
  bool is_ready() const {
    const std::lock_guard lock(queue_->mutex);
    return !empty() && queue_->are_done(1);
  }

  // Gives the oldest result, or throws what its task threw. If it has to wait, it waits for up to `run` of
  // them, which saves the others a wake-up each.
  Item take(std::size_t run = 1) {
    std::unique_lock lock(queue_->mutex);
    if (!queue_->are_done(1)) {
      queue_->awaited = std::clamp<std::size_t>(run, 1, size());
      queue_->progressed.wait(lock, [this] { return queue_->awaited == 0; });
    }
    Task task = std::move(queue_->tasks.front());
    queue_->tasks.pop_front();
    lock.unlock();
    if (task.failure) std::rethrow_exception(task.failure);
    return std::move(*task.result);
  }

 private:
  struct Task {
    void run() {
      try {
        result.emplace(work());
      } catch (...) {
        failure = std::current_exception();
      }
      work = nullptr;
    }

    std::function<Item()> work;
    std::optional<Item> result;
    std::exception_ptr failure;
    bool done = false;
  };

  struct Queue {
    bool are_done(std::size_t count) const {
      return std::all_of(tasks.begin(), tasks.begin() + count, [](const Task& task) { return task.done; });
    }

    void run() {
      std::unique_lock lock(mutex);
      while (waiting > 0) {
        Task& task = tasks[tasks.size() - waiting--];
        lock.unlock();
        task.run();
        lock.lock();
        task.done = true;
        if (awaited == 0 || !are_done(awaited)) continue;
        awaited = 0;
        lock.unlock();
        progressed.notify_one();
        lock.lock();
      }
      if (--runners == 0) progressed.notify_one();
    }

    std::mutex mutex;
    std::condition_variable progressed;
    std::deque<Task> tasks;   // only the owner adds and removes them
    std::size_t waiting = 0;  // at their end, that have not begun
    std::size_t awaited = 0;  // at their front, that the owner waits for
    u32 runners = 0;
  };

  const u32 max_parallel_;
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace jp2cuda::media
