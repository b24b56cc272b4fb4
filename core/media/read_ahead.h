// Reads a run of frames ahead of their use, several at once, and gives them in order.
#pragma once

#include <algorithm>
#include <thread>

#include "core/media/ordered_tasks.h"

namespace jp2cuda::media {

// One thread copies some 5 GB a second out of the page cache, which is less than a GPU decodes. Reading from
// a disk gains from several requests at once, however few the cores are.
inline u32 parallel_reads() { return std::clamp(std::thread::hardware_concurrency(), 4U, 12U); }

constexpr u64 kMaxBytesAhead = 384 << 20;

// Enough for each reading thread to have its next frame waiting.
constexpr u64 kUsualFramesAhead = 16;

// How many frames are worth reading ahead. Of short ones there are more, so that they can be given in runs.
inline std::size_t read_ahead_depth(const Reader& reader, u64 max_bytes = kMaxBytesAhead) {
  const u64 frames = max_bytes / (reader.frame_bytes() + 1);
  const u64 min_frames = max_bytes < kMaxBytesAhead ? 1 : 2;
  return std::clamp(frames, min_frames, std::clamp(frames / 24, kUsualFramesAhead, 4 * kUsualFramesAhead));
}

// `read` makes the nth item, from Reader::read or Reader::open_frame and with the memory of its choice.
// Destroying this waits only for the reads that have begun.
template <class Item>
class ReadAhead {
 public:
  ReadAhead(u64 count, std::size_t depth, std::function<Item(u64)> read)
      : count_(count), depth_(depth), read_(std::move(read)) {}

  // At most `count` times. Throws what reading this item threw.
  Item next() {
    for (; asked_ < count_ && reads_.size() < depth_; ++asked_) {
      reads_.add([this, number = asked_] { return read_(number); });
    }
    return reads_.take(depth_ > kUsualFramesAhead ? (depth_ - kUsualFramesAhead) / 2 : 1);
  }

 private:
  const u64 count_;
  const std::size_t depth_;
  const std::function<Item(u64)> read_;
  u64 asked_ = 0;
  OrderedTasks<Item> reads_{parallel_reads()};  // the last, so that they end first
};

}  // namespace jp2cuda::media
