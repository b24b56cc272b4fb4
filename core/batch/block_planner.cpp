#include "core/batch/block_planner.h"

#include <bit>
#include <cmath>

namespace jp2cuda {
namespace {

// The 5/3 wavelet adds two neighbours in 32 bits, so values must stay under 2^30. Up to 29 bits, the depth of
// the samples sees to that. Beyond, the coefficients must: no value exceeds the sum of the largest of each
// subband, so LL gets half of the room, and the others share the rest. The colour transform takes a bit.
i32 planes_that_fit(const TileParameters& parameters, const Resolution& resolution, u32 depth) {
  constexpr u32 kMaxSafeDepth = 29;
  const bool has_transform = parameters.coding().color_transform && resolution.component < 3;
  if (!resolution.reversible || depth + has_transform <= kMaxSafeDepth) return kernels::kMaxBitPlanes;
  const u32 details = 3 * (resolution.index + resolution.levels_down);
  const u32 share = details == 0 ? 0 : resolution.index == 0 ? 1 : 1 + std::bit_width(details);
  return i32(kernels::kMaxBitPlanes - has_transform - share);
}

}  // namespace

SubbandCoding::SubbandCoding(const TileParameters& parameters, const Resolution& resolution,
                             u8 band_orientation, u32 depth)
    : max_planes(planes_that_fit(parameters, resolution, depth)),
      style(resolution.style),
      orientation(band_orientation) {
  const Quantization& quantization = parameters.quantization(resolution.component);
  const Quantization::Step step = quantization.step(resolution.index, orientation);
  const u8 shift = parameters.roi_shift(resolution.component);
  planes = quantization.guard_bits + step.exponent - 1 + shift;
  roi_shift = std::min<u8>(shift, kernels::kMaxBitPlanes);  // no magnitude reaches a greater one
  if (resolution.reversible) return;
  const int gain = std::popcount(orientation);
  half_step = std::ldexp(1 + float(step.mantissa) / 2048, int(depth) + gain - step.exponent - 1);
}

bool BlockPlanner::add(const CodeBlock& block, std::span<const Contribution> contributions,
                       const kernels::BlockArea& area) {
  const Contribution* links[256];  // each has a pass, and a block has at most 255
  const Contribution** first = std::end(links);
  for (u32 index = block.last_contribution; index != kNoContribution; index = (*first)->previous) {
    *--first = &contributions[index];
  }
  const Chain chain(first, std::end(links));
  return block.coder == CodeBlock::Coder::ht ? add_ht(block, chain, area) : add_classic(block, chain, area);
}

// OpenJPEG and Grok 2.3 signal passes below the last bit-plane, and those above it are good all the same. A
// misread header does too, but then the tile is doubtful.
inline bool BlockPlanner::add_classic(const CodeBlock& block, Chain chain, const kernels::BlockArea& area) {
  const i32 planes = coding_.planes - block.zero_planes;
  require_planes(planes);
  const i32 signalled = chain.back()->first_pass + chain.back()->passes;
  const i32 passes = std::min(signalled, 3 * planes - 2);
  if (passes < signalled && doubtful_) reject("a code-block has more passes than its bit-planes allow");
  if (passes <= 0) return false;

  kernels::ClassicJob& job = jobs_.classic.emplace_back();
  job.area = area;
  job.half_step = coding_.half_step;
  job.segment = take_segment(chain);
  job.later_segments = u32(jobs_.segments.size());
  job.owner = owner_;
  job.passes = u8(passes);
  job.low_plane = u8(planes - job.planes());
  job.roi_shift = coding_.roi_shift;
  job.style = coding_.style & kernels::style::kClassicOptions;
  if (job.style & kernels::style::kSegmentationSymbols) {
    const u32 last_cleanup = 3 * ((passes - 1) / 3);
    const bool has_every_pass = job.low_plane == 0 && last_cleanup + 1 == u32(passes);
    if (!has_every_pass && !kernels::opens_segment(job.style, last_cleanup + 1)) {
      job.style |= kernels::style::kUnterminated;
    }
  }
  job.orientation = coding_.orientation;
  while (!chain.empty()) jobs_.segments.push_back(take_segment(chain));
  jobs_.styled |= job.style != 0;
  return true;
}

// Takes the contributions of one codeword segment off the front (T.800 B.10.7.2).
inline kernels::CodewordSegment BlockPlanner::take_segment(Chain& chain) {
  std::size_t count = 1;
  while (count < chain.size() && !kernels::opens_segment(coding_.style, chain[count]->first_pass)) ++count;
  return add_input(std::exchange(chain, chain.subspan(count)).first(count));
}

// T.814 B.3 and 7.6. Each HT set codes the whole block afresh, so only the last one with a cleanup segment
// counts.
inline bool BlockPlanner::add_ht(const CodeBlock& block, Chain chain, const kernels::BlockArea& area) {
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

  kernels::HtJob& job = jobs_.ht.emplace_back();
  job.area = area;
  job.half_step = coding_.half_step;
  job.data = add_input(chain.first(count)).offset;
  job.scratch = u32(jobs_.ht_scratch_units);
  job.owner = owner_;
  job.cleanup_bytes = u16(cleanup.length);
  job.refinement_bytes = u16(refinement_bytes);
  job.passes = u8(passes);
  job.cleanup_plane = u8(plane);
  job.exponent_limit = u8(std::min(coding_.planes, coding_.max_planes) - plane + 1);
  job.roi_shift = coding_.roi_shift;
  job.vertically_causal = (coding_.style & kernels::style::kVerticallyCausal) != 0;
  jobs_.ht_scratch_units += job.scratch_units();
  jobs_.ht_refinement |= passes > 1;
  return true;
}

inline kernels::CodewordSegment BlockPlanner::add_input(Chain chain) {
  return chain.size() == 1 ? jobs_.input.add(*chain.front()) : jobs_.input.add(chain);
}

inline void BlockPlanner::require_planes(i32 planes) const {
  if (planes > coding_.max_planes) {
    fail(Code::unsupported, "tile ", owner_.tile, ": a depth of ", i32(planes),
         " bit-planes is more than 32-bit coefficients hold; the most is ", coding_.max_planes);
  }
}

bool BlockPlanner::reject(const char* problem) {
  if (jobs_.damage.empty()) jobs_.damage = concat("tile ", owner_.tile, ": ", problem);
  return false;
}

}  // namespace jp2cuda
