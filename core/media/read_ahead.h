// Reads items 0, 1, 2 and so on ahead of their use, on several threads, and gives them in order.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "kernels/types.h"

namespace jp2cuda::media {

// One thread copies some 5 GB a second out of the page cache, which is less than a GPU decodes. Reading from
// a disk gains from several requests at once, however few the cores are.
inline std::size_t reading_threads() { return std::clamp(std::thread::hardware_concurrency(), 4U, 8U); }

// Destroying it waits only for the reads that have begun.
template <class Item>
class ReadAhead {
 public:
  ReadAhead(u64 count, std::size_t depth, std::function<Item(u64)> read)
      : count_(count), depth_(depth), read_(std::move(read)) {
    for (u64 i = 0; i < std::min<u64>({count, depth, reading_threads()}); ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  ~ReadAhead() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  // At most `count` times. Throws what reading this item threw.
  Item next() {
    for (; asked_ < count_ && results_.size() < depth_; ++asked_) {
      std::packaged_task<Item()> task([this, number = asked_] { return read_(number); });
      results_.push_back(task.get_future());
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
      has_task_.notify_one();
    }
    std::future<Item> result = std::move(results_.front());
    results_.pop_front();
    return result.get();
  }

 private:
  void work(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock(mutex_);
      has_task_.wait(lock, stop, [this] { return !tasks_.empty(); });
      if (stop.stop_requested()) return;
      std::packaged_task<Item()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  const u64 count_;
  const std::size_t depth_;
  const std::function<Item(u64)> read_;
  u64 asked_ = 0;
  std::deque<std::future<Item>> results_;

  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::packaged_task<Item()>> tasks_;
  std::vector<std::jthread> threads_;  // the last, so that they end first
};

}  // namespace jp2cuda::media
