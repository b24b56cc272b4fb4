// The frames in flight, in the order of their submission: how many there should be, and which may start.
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
    u64 bytes = 0;  // of working memory that it is expected to take
    bool finished = false;
  };

  // `limit` is the most frames of this one's kind that should be in flight.
  void push(Request request, const Area& whole, u64 bytes, u32 limit);

  // The next frame to start, if it fits in the budget beside those that are running, or none is. So a caller
  // may submit any number. Its share is counted until release().
  Entry* admit(u64 budget);
  void release(const Entry& entry);

  // From here on the entry may be popped at any moment.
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
  std::size_t admitted_ = 0;  // from the front
  std::size_t finished_ = 0;
  u64 running_bytes_ = 0;
  u32 depth_ = kShallowest;
  u32 limit_ = kShallowest;
  Stats stats_;
};

}  // namespace jp2cuda
