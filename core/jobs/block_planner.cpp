#include "core/jobs/block_planner.h"

#include <bit>

#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

// The 5/3 wavelet adds two neighbours in 32 bits, so values must stay under 2^30. Up to 29 bits, the depth of
// the samples sees to that. Beyond, the coefficients must: no value exceeds the sum of the largest of each
// subband, so LL gets half of the room, and the others share the rest. The colour transform takes a bit.
i32 planes_that_fit(const SubbandCoding::Component& component, const Resolution& resolution) {
  constexpr u32 kMaxSafeDepth = 29;
  const bool has_transform = component.has_color_transform;
  if (!resolution.reversible || component.depth + has_transform <= kMaxSafeDepth) {
    return kernels::kMaxBitPlanes;
  }
  const u32 details = 3 * (resolution.index + resolution.levels_down);
  const u32 share = details == 0 ? 0 : resolution.index == 0 ? 1 : 1 + std::bit_width(details);
  return i32(kernels::kMaxBitPlanes - has_transform - share);
}

bool has_data(const TileIndex& index, const Resolution& resolution, u32 subband, const Area& precincts) {
  for (u32 y = precincts.y0; y < precincts.y1; ++y) {
    for (u32 x = precincts.x0; x < precincts.x1; ++x) {
      if (index.blocks(resolution.precinct_at(x, y), subband).band) return true;
    }
  }
  return false;
}

// The memory of one row of a window's code-blocks.
class BlockRow {
 public:
  BlockRow(const SubbandWindow& window, const Resolution& resolution, u32 y, u64 first_coefficient)
      : bounds_(window.coefficients), width_log2_(resolution.block_width_log2), pitch_(window.memory.pitch) {
    const u32 top = std::max(y << resolution.block_height_log2, bounds_.y0);
    height_ = u16(std::min<u64>(u64(y + 1) << resolution.block_height_log2, bounds_.y1) - top);
    origin_ = u32(first_coefficient) + window.memory.offset + (top - bounds_.y0) * pitch_ - bounds_.x0;
  }

  // Of the blocks from `begin` up to `end`, which are at most 65,535 samples wide together.
  kernels::BlockArea area(u32 begin, u32 end) const {
    const u32 left = std::max(begin << width_log2_, bounds_.x0);
    return {origin_ + left, u16(std::min<u64>(u64(end) << width_log2_, bounds_.x1) - left), height_, pitch_};
  }

 private:
  Area bounds_;
  u32 width_log2_;
  u32 pitch_;
  u32 origin_;  // where column 0 of the subband would be
  u16 height_;
};

class BlockPlanner {
 public:
  // `doubtful` says that the tile's packets do not account for all its data.
  BlockPlanner(const SubbandCoding& coding, kernels::BlockOwner owner, bool doubtful, BlockLists& jobs)
      : coding_(coding),
        owner_(owner),
        doubtful_(doubtful),
        jobs_(jobs),
        classic_{.half_step = coding.half_step,
                 .owner = owner,
                 .roi_shift = coding.roi_shift,
                 .style = u8(coding.style & kernels::style::kClassicOptions),
                 .orientation = coding.orientation},
        ht_{.half_step = coding.half_step,
            .owner = owner,
            .roi_shift = coding.roi_shift,
            .vertically_causal = (coding.style & kernels::style::kVerticallyCausal) != 0} {}

  // `block` has some of `contributions`. False if there is nothing sound to decode; its area must then be
  // cleared. Most blocks have one, and inlining leaves no loop for those.
  [[gnu::always_inline]] bool add(const CodeBlock& block, const Contribution* contributions,
                                  const kernels::BlockArea& area) {
    const Contribution* const last = &contributions[block.last_contribution];
    return last->previous == kNoContribution ? add_chain(block, Chain(&last, 1), area)
                                             : add_several(block, contributions, area);
  }

  bool may_be_narrow() const { return value_bits_ + (coding_.half_step != 0) <= kernels::kNarrowBits; }

 private:
  // A block's contributions, from the first on.
  using Chain = std::span<const Contribution* const>;

  [[gnu::noinline]] bool add_several(const CodeBlock& block, const Contribution* contributions,
                                     kernels::BlockArea area) {
    const Contribution* links[256];  // each has a pass, and a block has at most 255
    const Contribution** first = std::end(links);
    for (u32 index = block.last_contribution; index != kNoContribution; index = (*first)->previous) {
      *--first = &contributions[index];
    }
    return add_chain(block, Chain(first, std::end(links)), area);
  }

  [[gnu::always_inline]] bool add_chain(const CodeBlock& block, Chain chain, const kernels::BlockArea& area) {
    return block.coder == CodeBlock::Coder::ht ? add_ht(block, chain, area) : add_classic(block, chain, area);
  }

  bool add_classic(const CodeBlock& block, Chain chain, const kernels::BlockArea& area);
  bool add_ht(const CodeBlock& block, Chain chain, const kernels::BlockArea& area);
  kernels::CodewordSegment add_input(Chain chain);
  kernels::CodewordSegment take_segment(Chain& chain);
  void require_planes(i32 planes) const;
  bool reject(const char* problem);

  const SubbandCoding coding_;
  const kernels::BlockOwner owner_;
  const bool doubtful_;
  BlockLists& jobs_;
  i32 value_bits_ = 0;  // that the magnitudes of any of its blocks can take

  // What all the jobs have in common.
  const kernels::ClassicJob classic_;
  const kernels::HtJob ht_;
};

// OpenJPEG and Grok 2.3 signal passes below the last bit-plane, and those above it are good all the same. A
// misread header does too, but then the tile is doubtful.
[[gnu::always_inline]] inline bool BlockPlanner::add_classic(const CodeBlock& block, Chain chain,
                                                             const kernels::BlockArea& area) {
  const i32 planes = coding_.planes - block.zero_planes;
  require_planes(planes);
  const i32 signalled = chain.back()->first_pass + chain.back()->passes;
  const i32 passes = std::min(signalled, 3 * planes - 2);
  if (passes < signalled && doubtful_) reject("a code-block has more passes than its bit-planes allow");
  if (passes <= 0) return false;
  value_bits_ = std::max(value_bits_, planes);

  kernels::ClassicJob& job = jobs_.classic.emplace_back(classic_);
  job.area = area;
  job.segment = take_segment(chain);
  job.later_segments = u32(jobs_.segments.size());
  job.passes = u8(passes);
  job.low_plane = u8(planes - job.planes());
  if (job.style & kernels::style::kSegmentationSymbols) {
    const u32 last_cleanup = 3 * ((passes - 1) / 3);
    const bool has_every_pass = job.low_plane == 0 && last_cleanup + 1 == u32(passes);
    if (!has_every_pass && !kernels::opens_segment(job.style, last_cleanup + 1)) {
      job.style |= kernels::style::kUnterminated;
    }
  }
  while (!chain.empty()) jobs_.segments.push_back(take_segment(chain));
  if (classic_.style) jobs_.styled = true;
  return true;
}

// Takes the contributions of one codeword segment off the front (T.800 B.10.7.2).
[[gnu::always_inline]] inline kernels::CodewordSegment BlockPlanner::take_segment(Chain& chain) {
  std::size_t count = 1;
  while (count < chain.size() && !kernels::opens_segment(coding_.style, chain[count]->first_pass)) ++count;
  return add_input(std::exchange(chain, chain.subspan(count)).first(count));
}

// T.814 B.3 and 7.6. Each HT set codes the whole block afresh, so only the last one with a cleanup segment
// counts.
[[gnu::always_inline]] inline bool BlockPlanner::add_ht(const CodeBlock& block, Chain chain,
                                                        const kernels::BlockArea& area) {
  constexpr u32 kMaxCleanupBytes = 65534;
  constexpr u32 kMaxRefinementBytes = 2046;
  std::size_t chosen = chain.size() - 1;
  while (chosen > 0 && (chain[chosen]->first_pass % 3 != 0 || chain[chosen]->length == 0)) --chosen;
  chain = chain.subspan(chosen);
  const Contribution& cleanup = *chain.front();
  u64 refinement_bytes = 0;
  u32 passes = 1;
  std::size_t count = 1;
  for (; count < chain.size() && passes < 3; ++count) {
    refinement_bytes += chain[count]->length;
    passes += chain[count]->passes;
  }
  if (refinement_bytes == 0) count = passes = 1;

  // An HT block's header does not tell how many of its upper bit-planes are zero. Its exponents do.
  const i32 plane = coding_.planes - 1 - block.zero_planes - cleanup.first_pass / 3;
  if (coding_.planes > coding_.max_planes) {
    require_planes(coding_.roi_shift ? coding_.planes : plane + 1);
    jobs_.ht_may_be_too_deep = true;
  }
  if (plane < (passes > 1 ? 1 : 0)) {
    return reject("an HT code-block has more passes than its bit-planes allow");
  }
  if (cleanup.length < 2 || cleanup.length > kMaxCleanupBytes || refinement_bytes > kMaxRefinementBytes) {
    return reject("an HT code-block has a segment of an impossible length");
  }

  value_bits_ = coding_.planes + 1;  // the limit on exponents lets a damaged block reach 2^Mb
  kernels::HtJob& job = jobs_.ht.emplace_back(ht_);
  job.area = area;
  job.data = add_input(chain.first(count)).offset;
  job.scratch = u32(jobs_.ht_scratch_units);
  job.cleanup_bytes = u16(cleanup.length);
  job.refinement_bytes = u16(refinement_bytes);
  job.passes = u8(passes);
  job.cleanup_plane = u8(plane);
  job.exponent_limit = u8(std::min(coding_.planes, coding_.max_planes) - plane + 1);
  jobs_.ht_scratch_units += job.scratch_units();
  if (passes > 1) jobs_.ht_refinement = true;
  return true;
}

[[gnu::always_inline]] inline kernels::CodewordSegment BlockPlanner::add_input(Chain chain) {
  return chain.size() == 1 ? jobs_.input.add(*chain.front()) : jobs_.input.add(chain);
}

inline void BlockPlanner::require_planes(i32 planes) const {
  if (planes > coding_.max_planes) {
    fail(Code::unsupported, "tile ", owner_.tile, ": a depth of ", i32(planes),
         " bit-planes is more than 32-bit coefficients hold; the most is ", coding_.max_planes);
  }
}

[[gnu::noinline]] bool BlockPlanner::reject(const char* problem) {
  if (jobs_.damage.empty()) jobs_.damage = concat("tile ", owner_.tile, ": ", problem);
  return false;
}

}  // namespace

SubbandCoding::Component::Component(const TileParameters& parameters, const ImageSize& size, u32 component)
    : index(component),
      quantization(&parameters.quantization(component)),
      depth(size.components[component].depth),
      roi_shift(parameters.roi_shift(component)),
      has_color_transform(parameters.coding().color_transform && component < 3) {}

SubbandCoding::SubbandCoding(const Component& component, const Resolution& resolution, u32 subband)
    : max_planes(planes_that_fit(component, resolution)),
      roi_shift(
          std::min<u8>(component.roi_shift, kernels::kMaxBitPlanes)),  // no magnitude reaches a greater one
      style(resolution.style),
      orientation(resolution.orientation(subband)) {
  const Quantization::Step step =
      component.quantization->step(resolution.index, resolution.first_step + subband);
  planes = component.quantization->guard_bits + step.exponent - 1 + component.roi_shift;
  if (resolution.reversible) return;
  // A step is coded like a float, with 11 bits of its 23.
  constexpr i32 kExponentBias = 127;
  const i32 gain = (orientation + 1) / 2;
  half_step = std::bit_cast<float>(
      u32(kExponentBias + i32(component.depth) + gain - step.exponent - 1) << 23 | step.mantissa << 12);
}

JobLists::Subband plan_blocks(const TileIndex& index, const SubbandWindow& window,
                              const SubbandCoding::Component& component, kernels::BlockOwner owner,
                              u64 first_coefficient, BlockLists& jobs) {
  const Resolution& resolution = index.geometry()->resolutions()[window.resolution];
  const u32 subband = window.subband - resolution.first_subband;
  const u32 down_log2 = resolution.precinct_blocks_y_log2();
  const Area precincts = window.blocks.cells(resolution.precinct_blocks_x_log2(), down_log2);
  if (!has_data(index, resolution, subband, precincts)) return {};

  const SubbandCoding coding(component, resolution, subband);
  BlockPlanner planner(coding, owner, index.has_unread_data(), jobs);
  const u32 blocks_in_clear =
      tuning::kClearJobWords >> (resolution.block_width_log2 + resolution.block_height_log2);
  for (u32 y = window.blocks.y0; y < window.blocks.y1; ++y) {
    const BlockRow row(window, resolution, y, first_coefficient);
    u32 planned = window.blocks.x0;  // the blocks from here to the next with data are empty
    const auto clear_up_to = [&](u32 end) {
      for (; planned < end; planned += blocks_in_clear) {
        jobs.clears.push_back(row.area(planned, std::min(planned + blocks_in_clear, end)));
      }
    };
    for (u32 column = precincts.x0; column < precincts.x1; ++column) {
      const auto [store, band] = index.blocks(resolution.precinct_at(column, y >> down_log2), subband);
      if (!band) continue;
      const Contribution* const contributions = store->contributions().data();
      const u32 begin = std::max(band->blocks.x0, window.blocks.x0);
      const u32 end = std::min(band->blocks.x1, window.blocks.x1);
      const CodeBlock* block = store->blocks().data() + band->first_block +
                               (y - band->blocks.y0) * band->blocks.width() + (begin - band->blocks.x0);
      for (u32 x = begin; x < end; ++x, ++block) {
        if (block->last_contribution == kNoContribution) continue;
        if (!planner.add(*block, contributions, row.area(x, x + 1))) continue;
        if (planned < x) clear_up_to(x);
        planned = x + 1;
      }
    }
    if (planned < window.blocks.x1) clear_up_to(window.blocks.x1);
  }
  jobs.assign_tier(window.tier);
  if (!planner.may_be_narrow()) jobs.narrow_levels = std::min(jobs.narrow_levels, window.tier);
  return {coding.half_step, true};
}

}  // namespace jp2cuda
