// The limits that docs/limits.md states. They lie above what real files need, and bound what a small file
// can make the decoder do.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "core/base/error.h"
#include "kernels/types.h"

namespace jp2cuda {

namespace limits {
constexpr u64 kSide = 1 << 30;
constexpr u64 kSamples = u64(1) << 34;  // asked for in one frame, over all channels
constexpr u64 kTiles = 65535;
constexpr u64 kComponents = 16384;
constexpr u64 kTileComponents = 1 << 19;
constexpr u64 kPrecinctsInTile = 1 << 21;
constexpr u64 kBlocksInTile = 1 << 22;
constexpr u64 kBoxNesting = 32;
constexpr u64 kListedPictures = 1 << 22;  // of which only the first is found without a list
constexpr u64 kProfileBytes = 16 << 20;
constexpr u64 kDepth = 32;  // see SubbandCoding for the bit-planes
}  // namespace limits

inline void check_limit(u64 value, u64 limit, const char* what) {
  if (value > limit) fail(Code::limit, value, " ", what, "; the limit is ", limit);
}

// Ties the work of reading one frame's packets to the bytes present and the samples asked for. A unit is one
// precinct or code-block set up, or one packet that a progression names again.
//
// Copies draw on the same total, and each thread takes one. They settle up only now and then, since a counter
// that every core touches for every precinct is slower than the parsing itself.
class WorkAllowance {
 public:
  static constexpr u64 kUnitsOfResolution = 16;

  WorkAllowance(u64 bytes, u64 samples) : limit_(kFree + 16 * bytes + samples / 16) {}

  void charge(u64 units) {
    unsettled_ += units;
    if (unsettled_ < kSettleEvery || (*spent_ += std::exchange(unsettled_, 0)) <= limit_) return;
    fail(Code::limit, "more resolutions, precincts, code-blocks and packets than the limit of ", limit_,
         " for a file of this length");
  }

 private:
  static constexpr u64 kFree = 1 << 22;
  static constexpr u64 kSettleEvery = 1 << 12;

  u64 limit_;
  u64 unsettled_ = 0;
  std::shared_ptr<std::atomic<u64>> spent_ = std::make_shared<std::atomic<u64>>(0);
};

}  // namespace jp2cuda
