#include "core/batch/warp_packer.h"

#include <bit>
#include <numeric>

#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

// A key is, from the top: the classes of a block's width and height, its passes, and the class of its length.
constexpr u32 kLengthBits = 7;
constexpr u32 kPassBits = 7;
constexpr u32 kHeightBits = 5;
constexpr u32 kWidthShift = kHeightBits + kPassBits + kLengthBits;
constexpr u32 kKeyBits = kWidthShift + 4;

// A logarithm with so many bits after its point.
template <u32 kFraction>
u32 class_of(u32 value) {
  const u32 octave = std::bit_width(value | 1U << kFraction) - 1 - kFraction;
  return (octave << kFraction) + (value >> octave);
}

// Low keys go first: the wide blocks, and among them the long ones.
u32 key_of(u32 across, u32 stripes, u32 passes, u32 bytes) {
  const u32 shape = u32(std::bit_width(2 * across - 1)) << kHeightBits | class_of<2>(stripes - 1);
  const u32 length = std::min(class_of<3>(bytes), (1U << kLengthBits) - 1);
  return (1U << kKeyBits) - 1 - ((shape << kPassBits | passes) << kLengthBits | length);
}

}  // namespace

void WarpPacker::clear() {
  blocks_.clear();
  warps_.clear();
  total_cost_ = scratch_units_ = 0;
}

void WarpPacker::add(const JobLists& jobs) {
  const std::span<const kernels::ClassicJob> classic = jobs.classic;
  const std::span<const kernels::CodewordSegment> segments = jobs.segments;
  const auto first = u32(blocks_.size());
  blocks_.resize(first + classic.size());
  Block* const blocks = blocks_.data() + first;
  u64 total_cost = 0;
  for (u32 i = 0; i < classic.size(); ++i) {
    const kernels::ClassicJob& job = classic[i];
    u32 bytes = job.segment.length;
    if (!segments.empty()) {
      const std::size_t end = i + 1 < classic.size() ? classic[i + 1].later_segments : segments.size();
      for (std::size_t k = job.later_segments; k < end; ++k) bytes += segments[k].length;
    }
    const u32 across = ceil_div<u32>(job.area.width, 4);
    const u32 stripes = ceil_div<u32>(job.area.height, 4);
    // In units of a byte of code; passing over a patch costs about a quarter of one.
    const u32 cost = bytes + across * stripes * job.passes / 4 + 1;
    blocks[i] = {first + i,    cost,        key_of(across, stripes, job.passes, bytes),
                 job.planes(), u16(across), u16(stripes)};
    total_cost += cost;
  }
  total_cost_ += total_cost;
}

// A radix sort, by the low half of the keys and then by the high one.
void WarpPacker::sort() {
  constexpr u32 kLowBits = kKeyBits / 2;
  std::array<u32, 1 << kLowBits> low{};
  std::array<u32, 1 << (kKeyBits - kLowBits)> high{};
  for (const Block& block : blocks_) {
    ++low[block.key % low.size()];
    ++high[block.key >> kLowBits];
  }
  std::exclusive_scan(low.begin(), low.end(), low.begin(), 0U);
  std::exclusive_scan(high.begin(), high.end(), high.begin(), 0U);
  if (half_sorted_.size() < blocks_.size()) half_sorted_.resize(blocks_.size());
  for (const Block& block : blocks_) half_sorted_[low[block.key % low.size()]++] = block;
  for (const Block& block : std::span(half_sorted_).first(blocks_.size())) {
    blocks_[high[block.key >> kLowBits]++] = block;
  }
}

void WarpPacker::pack(u32 warps) {
  if (blocks_.empty()) return;
  sort();
  const u64 share = total_cost_ / std::max(warps, 1U);
  for (u32 first = 0; first < blocks_.size();) {
    const u32 kind = blocks_[first].key >> kWidthShift;
    kernels::ClassicWarp warp{first, u32(scratch_units_)};
    u64 cost = 0;
    for (const Block& block : std::span(blocks_).subspan(first)) {
      const bool fits = warp.lanes < tuning::kWarp && u32(block.key) >> kWidthShift == kind &&
                        cost + block.cost / 2 <= share;
      if (warp.lanes > 0 && !fits) break;
      warp.across = std::max(warp.across, block.across);
      warp.stripes = std::max(warp.stripes, block.stripes);
      warp.planes = std::max(warp.planes, u8(block.planes));
      ++warp.lanes;
      cost += block.cost;
    }
    first += warp.lanes;
    scratch_units_ += round_up(warp.scratch_units(), 8);  // to whole cache lines
    warps_.push_back(warp);
  }
}

void WarpPacker::write_order(u32* order) const {
  for (std::size_t i = 0; i < blocks_.size(); ++i) order[i] = blocks_[i].job;
}

}  // namespace jp2cuda
