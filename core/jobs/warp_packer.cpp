#include "core/jobs/warp_packer.h"

#include <bit>
#include <numeric>

#include "core/base/tuning.h"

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

// A warp of 32 like blocks takes under three times as long as one of them. So the lanes that a warp can
// afford grow much faster than its blocks shrink, and a block costs the square of its work. That is counted
// in bytes of code, of which passing over a patch is worth a quarter.
u32 cost_of(u32 patches, u32 passes, u32 bytes) {
  const auto work = u32(std::min<u64>(u64(bytes) + patches * passes / 4 + 1, 0xFFFF));
  return work * work;
}

}  // namespace

void WarpPacker::clear() {
  lists_.clear();
  warps_.clear();
  scratch_units_ = count_ = 0;
  has_solos_ = false;
}

void WarpPacker::add(const BlockLists& jobs) {
  if (!jobs.classic.empty()) lists_.push_back(&jobs);
  count_ += u32(jobs.classic.size());
}

WarpPacker::Costs WarpPacker::describe(u32 first, u32 end) {
  Costs costs;
  u32 before = 0;
  for (const BlockLists* jobs : lists_) {
    const std::span<const kernels::ClassicJob> classic = jobs->classic;
    const std::span<const kernels::CodewordSegment> segments = jobs->segments;
    Block* const blocks = blocks_.data() + before;
    const u32 stop = std::min(std::max(end, before) - before, u32(classic.size()));
    for (u32 i = std::max(first, before) - before; i < stop; ++i) {
      const kernels::ClassicJob& job = classic[i];
      u32 bytes = job.segment.length;
      if (!segments.empty()) {
        const std::size_t last = i + 1 < classic.size() ? classic[i + 1].later_segments : segments.size();
        for (std::size_t k = job.later_segments; k < last; ++k) bytes += segments[k].length;
      }
      const u32 across = ceil_div<u32>(job.area.width, 4);
      const u32 stripes = ceil_div<u32>(job.area.height, 4);
      const u32 cost = cost_of(across * stripes, job.passes, bytes);
      blocks[i] = {before + i,   cost,        key_of(across, stripes, job.passes, bytes),
                   job.planes(), u16(across), u16(stripes)};
      costs = {costs.total + cost, std::max(costs.most, cost)};
    }
    before += u32(classic.size());
  }
  return costs;
}

// A radix sort, by the low half of the keys and then by the high one.
void WarpPacker::sort(u32 first, u32 end) {
  constexpr u32 kLowBits = kKeyBits / 2;
  const std::span<Block> blocks = std::span(blocks_).subspan(first, end - first);
  const std::span<Block> half_sorted = std::span(half_sorted_).subspan(first, end - first);
  std::array<u32, 1 << kLowBits> low{};
  std::array<u32, 1 << (kKeyBits - kLowBits)> high{};
  for (const Block& block : blocks) {
    ++low[block.key % low.size()];
    ++high[block.key >> kLowBits];
  }
  std::exclusive_scan(low.begin(), low.end(), low.begin(), 0U);
  std::exclusive_scan(high.begin(), high.end(), high.begin(), 0U);
  for (const Block& block : blocks) half_sorted[low[block.key % low.size()]++] = block;
  for (const Block& block : half_sorted) blocks[high[block.key >> kLowBits]++] = block;
}

// Returns how many blocks would outlast the longest if they shared warps, or 0 if there are too many. Their
// cost leaves the total.
u32 WarpPacker::put_solos_first(u32 most, Costs& costs) {
  if (costs.total > u64(most) * costs.most) return 0;
  const u64 least = u64(costs.most) * tuning::kSoloCostPercent / 100;
  const auto is_long = [&](const Block& block) { return block.cost >= least; };
  const std::span<Block> blocks = std::span(blocks_).first(count_);
  const auto solos = u32(std::ranges::count_if(blocks, is_long));
  if (solos > most) return 0;
  std::ranges::partition_copy(blocks, half_sorted_.begin(), half_sorted_.begin() + solos, is_long);
  blocks_.swap(half_sorted_);
  for (const Block& block : std::span(blocks_).first(solos)) costs.total -= block.cost;
  return solos;
}

void WarpPacker::pack(u32 warps, const Team& team) {
  if (count_ == 0) return;
  if (blocks_.size() < count_) blocks_.resize(count_);
  if (half_sorted_.size() < count_) half_sorted_.resize(count_);
  const Team sorters = team.limited_to(count_ / tuning::kBlocksPerSortThread);
  std::vector<Costs> of_groups(sorters.size());
  sorters.for_each(sorters.size(), [&](u32 group) {
    const auto start_of = [&](u32 index) { return u32(u64(count_) * index / sorters.size()); };
    of_groups[group] = describe(start_of(group), start_of(group + 1));
    sort(start_of(group), start_of(group + 1));
  });
  Costs costs;
  for (const auto [total, most] : of_groups) costs = {costs.total + total, std::max(costs.most, most)};

  const u32 solos = put_solos_first(u32(u64(warps) * tuning::kMaxSoloWarpsPercent / 100), costs);
  has_solos_ = solos > 0;
  fill_warps(0, solos, 0);
  fill_warps(solos, count_,
             costs.total /
                 std::max<u64>(has_solos_ ? u64(warps) * tuning::kWarpsBesideSolosPercent / 100 : warps, 1));
  if (sorters.size() == 1) return;
  std::ranges::sort(std::span(warps_).subspan(solos), {},
                    [&](const kernels::ClassicWarp& warp) { return u32(blocks_[warp.first].key); });
}

// Where the keys start again, another thread has sorted the blocks, and its heaviest come first.
void WarpPacker::fill_warps(u32 first, u32 end, u64 share) {
  while (first < end) {
    u32 key = blocks_[first].key;
    kernels::ClassicWarp warp{first, u32(scratch_units_)};
    u64 cost = 0;
    for (const Block& block : std::span(blocks_).subspan(first, end - first)) {
      const bool fits = warp.lanes < tuning::kWarp && u32(block.key) >> kWidthShift == key >> kWidthShift &&
                        block.key >= key && cost + block.cost / 2 <= share;
      if (warp.lanes > 0 && !fits) break;
      warp.across = std::max(warp.across, block.across);
      warp.stripes = std::max(warp.stripes, block.stripes);
      warp.planes = std::max(warp.planes, u8(block.planes));
      ++warp.lanes;
      key = block.key;
      cost += block.cost;
    }
    first += warp.lanes;
    scratch_units_ += round_up(warp.scratch_units(), 8);  // to whole cache lines
    warps_.push_back(warp);
  }
}

void WarpPacker::write_order(u32* order) const {
  for (u32 i = 0; i < count_; ++i) order[i] = blocks_[i].job;
}

}  // namespace jp2cuda
