// The frames in flight, in the order of their submission, and how many there should be.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/runtime/engine.h"

namespace jp2cuda {

class FrameQueue {
 public:
  struct Entry {
    FrameTask task;
    bool finished = false;
  };

  // `limit` is the most frames of this one's kind that should be in flight.
  Entry& push(Request request, const Area& whole, u32 limit);
  void finish(Entry& entry);
  std::optional<Frame> pop();

  bool full() const;
  void cancel();
  Stats stats() const;

 private:
  static constexpr u32 kShallowest = 2;  // one being decoded while one is used

  void adapt_depth(bool had_to_wait);
  void count(const FrameTask& task);

  mutable std::mutex mutex_;
  std::condition_variable front_finished_;
  std::deque<std::unique_ptr<Entry>> entries_;
  std::size_t finished_ = 0;
  u32 depth_ = kShallowest;
  u32 limit_ = kShallowest;
  Stats stats_;
};

}  // namespace jp2cuda
