// Runs tasks on the library's I/O threads, a few at once, and gives their results in order.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "core/media/reader.h"
#include "jp2cuda/io_threads.h"

namespace jp2cuda::media {

// For one thread. Destroying it waits for the tasks that have begun, and drops the others.
template <class Item>
class OrderedTasks {
 public:
  explicit OrderedTasks(u32 max_parallel) : max_parallel_(max_parallel) {}
  OrderedTasks(const OrderedTasks&) = delete;
  OrderedTasks& operator=(const OrderedTasks&) = delete;

  ~OrderedTasks() {
    std::unique_lock lock(queue_->mutex);
    queue_->tasks.clear();
    queue_->idle.wait(lock, [this] { return queue_->runners == 0; });
  }

  // If no thread can be started, the caller's does the work.
  template <class Function>
  void add(Function function) {
    std::packaged_task<Item()> task(std::move(function));
    results_.push_back(task.get_future());
    const std::function<void()> runner = [queue = queue_] { queue->run(); };
    std::unique_lock lock(queue_->mutex);
    queue_->tasks.push_back(std::move(task));
    if (queue_->runners == max_parallel_) return;
    ++queue_->runners;
    lock.unlock();
    if (!run_on_io_thread(runner).ok()) runner();
  }

  // Of the results that have not been taken.
  std::size_t size() const { return results_.size(); }
  bool empty() const { return results_.empty(); }
  bool is_ready() const {
    return !empty() && results_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  // Waits for the oldest, and throws what its task threw.
  Item take() {
    std::future<Item> result = std::move(results_.front());
    results_.pop_front();
    return result.get();
  }

 private:
  struct Queue {
    void run() {
      std::unique_lock lock(mutex);
      while (!tasks.empty()) {
        std::packaged_task<Item()> task = std::move(tasks.front());
        tasks.pop_front();
        lock.unlock();
        task();
        task = {};
        lock.lock();
      }
      if (--runners == 0) idle.notify_one();
    }

    std::mutex mutex;
    std::condition_variable idle;
    std::deque<std::packaged_task<Item()>> tasks;
    u32 runners = 0;
  };

  const u32 max_parallel_;
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::deque<std::future<Item>> results_;
};

}  // namespace jp2cuda::media
