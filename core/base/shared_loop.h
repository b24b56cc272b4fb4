// A loop whose indices several threads take in turn.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "kernels/types.h"

namespace jp2cuda {

// A helper that arrives late finds no index left, and so never touches the body.
class SharedLoop {
 public:
  SharedLoop(u32 count, const std::function<void(u32)>& body) : count_(count), body_(body) {}

  void take_part() {
    for (u32 index = next_++; index < count_; index = next_++) {
      std::exception_ptr failure;
      try {
        body_(index);
      } catch (...) {
        failure = std::current_exception();
      }
      const std::lock_guard lock(mutex_);
      if (failure && index < failed_index_) {
        failure_ = std::move(failure);
        failed_index_ = index;
      }
      if (++finished_ == count_) all_finished_.notify_one();
    }
  }

  void wait() {
    std::unique_lock lock(mutex_);
    all_finished_.wait(lock, [&] { return finished_ == count_; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  const u32 count_;
  const std::function<void(u32)>& body_;
  std::atomic<u32> next_ = 0;
  std::mutex mutex_;
  std::condition_variable all_finished_;
  u32 finished_ = 0;
  u32 failed_index_ = ~0U;
  std::exception_ptr failure_;
};

}  // namespace jp2cuda
