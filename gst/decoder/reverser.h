// In reverse play upstream sends runs of pictures: each run in forward order, and each earlier than the last.
#pragma once

#include <deque>

#include "gst/input/picture.h"

namespace jp2cuda::gst {

// Holds a run until it is whole, and gives it back from its end.
class Reverser {
 public:
  // Beyond `max_memory`, or if that is 0 a quarter of the host's memory, a run's earliest pictures become
  // frames that cannot be decoded.
  explicit Reverser(std::uint64_t max_memory) : max_memory_(max_memory) {}

  void push(StampedPicture next);
  std::optional<StampedPicture> pop();

 private:
  std::uint64_t max_memory_;
  std::deque<StampedPicture> run_;
  std::size_t refused_ = 0;  // at its front
  std::uint64_t bytes_ = 0;
};

}  // namespace jp2cuda::gst
