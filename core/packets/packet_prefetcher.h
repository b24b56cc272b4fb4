// A packet's place is known only once the last has been read, so each header would wait for memory. While
// packets are short, all the bytes that follow are asked for.
#pragma once

#include <algorithm>
#include <utility>

#include "core/base/tuning.h"
#include "jp2cuda/image.h"

namespace jp2cuda {

class PacketPrefetcher {
 public:
  // `rest` runs from the packet to the end of its tile-part.
  void at_packet(Bytes rest) {
    constexpr std::size_t kCacheLine = 64;
    const std::size_t passed = std::exchange(left_, rest.size()) - rest.size();  // wraps in a new tile-part
    ahead_ -= std::min(ahead_, passed);
    if (passed > tuning::kPrefetchedPacketBytes) return;
    for (; ahead_ < std::min(tuning::kPrefetchedPacketBytes, rest.size()); ahead_ += kCacheLine) {
      __builtin_prefetch(&rest[ahead_]);
    }
  }

 private:
  std::size_t left_ = 0;   // the last packet's `rest`
  std::size_t ahead_ = 0;  // of those bytes, the ones that have been asked for
};

}  // namespace jp2cuda
