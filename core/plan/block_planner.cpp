#include "core/plan/block_planner.h"

#include <cmath>

namespace jp2cuda {

BlockPlanner::BlockPlanner(const TileReader& tile, u32 tile_index, const Resolution& resolution,
                           const Subband& band, u32 depth, JobLists& jobs)
    : blocks_(tile.blocks()),
      jobs_(jobs),
      tile_index_(tile_index),
      style_(resolution.style),
      orientation_(band.orientation) {
  const TileParameters parameters = tile.parameters();
  const Quantization& quantization = parameters.quantization(resolution.component);
  const Quantization::Step step = quantization.step(resolution.index, band.orientation);
  const u8 roi_shift = parameters.roi_shift(resolution.component);
  planes_ = quantization.guard_bits + step.exponent - 1 + roi_shift;
  roi_shift_ = std::min<u8>(roi_shift, kernels::kMostBitPlanes);  // no magnitude reaches a greater one
  if (!parameters.coding(resolution.component).reversible) {
    const int gain = std::popcount(band.orientation);
    half_step_ = std::ldexp(1 + float(step.mantissa) / 2048, int(depth) + gain - step.exponent - 1);
  }
}

bool BlockPlanner::add(const CodeBlock& block, const kernels::BlockArea& area) {
  if (block.first_piece == kNoPiece) return false;
  return block.coder == CodeBlock::Coder::ht ? add_ht(block, area) : add_classic(block, area);
}

bool BlockPlanner::add_classic(const CodeBlock& block, const kernels::BlockArea& area) {
  const Piece& last = blocks_.piece(block.last_piece);
  const i32 planes = planes_ - block.zero_planes;
  require_planes(planes);
  // OpenJPEG's encoder sometimes signals passes below the last plane. Those above it are good all the same.
  const i32 signalled = last.first_pass + last.passes;
  const i32 passes = std::min(signalled, 3 * planes - 2);
  if (passes < signalled) reject("a code-block has more passes than its bit-planes allow");
  if (passes <= 0) return false;
  kernels::ClassicJob job{area,       half_step_, u32(jobs_.data_words), 0, u8(passes), 0,
                          roi_shift_, style_,     orientation_};
  job.low_plane = u8(planes - job.planes());
  job.bytes = stage_segments(block);
  jobs_.styled |= (style_ & kernels::style::kClassicOptions) != 0;
  jobs_.classic.push_back(job);
  return true;
}

// Joins each segment's pieces in the form that ClassicJob describes. Returns the number of bytes.
u32 BlockPlanner::stage_segments(const CodeBlock& block) {
  u64 total = 0;
  for (u32 index = block.first_piece; index != kNoPiece;) {
    const std::size_t first_copy = jobs_.copies.size();
    const u64 start = 4 * (jobs_.data_words + 1);
    u64 length = 0;
    do {
      const Piece& piece = blocks_.piece(index);
      jobs_.copies.push_back({piece.data, start + length, piece.length, 0, false});
      length += piece.length;
      index = piece.next;
    } while (index != kNoPiece && !kernels::opens_segment(style_, blocks_.piece(index).first_pass));
    const u64 words = 1 + ceil_div(length + 2, 4);
    jobs_.copies[first_copy].link = u32(words);
    jobs_.copies.back().terminate = true;
    jobs_.data_words += words;
    total += length;
  }
  return u32(total);
}

// Each HT set codes the whole block afresh, so only the last one with a cleanup segment counts.
bool BlockPlanner::add_ht(const CodeBlock& block, const kernels::BlockArea& area) {
  constexpr u32 kLongestCleanup = 65534;
  constexpr u32 kLongestRefinement = 2046;
  u32 chosen = block.first_piece;
  for (u32 index = chosen; index != kNoPiece; index = blocks_.piece(index).next) {
    if (blocks_.piece(index).first_pass % 3 == 0 && blocks_.piece(index).length > 0) chosen = index;
  }
  const Piece& cleanup = blocks_.piece(chosen);
  u64 refinement_bytes = 0;
  u32 passes = 1;
  for (u32 index = cleanup.next; index != kNoPiece && passes < 3; index = blocks_.piece(index).next) {
    refinement_bytes += blocks_.piece(index).length;
    passes += blocks_.piece(index).passes;
  }
  if (refinement_bytes == 0) passes = 1;

  require_planes(planes_);
  const i32 skipped = block.zero_planes + cleanup.first_pass / 3;
  const i32 plane = planes_ - 1 - skipped;
  if (plane < (passes > 1 ? 1 : 0)) {
    return reject("an HT code-block has more passes than its bit-planes allow");
  }
  if (cleanup.length < 2 || cleanup.length > kLongestCleanup || refinement_bytes > kLongestRefinement) {
    return reject("an HT code-block has a segment of an impossible length");
  }
  const kernels::HtJob job{area,
                           half_step_,
                           u32(jobs_.data_words),
                           u32(jobs_.ht_scratch_units),
                           u16(cleanup.length),
                           u16(refinement_bytes),
                           u8(passes),
                           u8(plane),
                           u8(skipped + 2),
                           roi_shift_,
                           (style_ & kernels::style::kVerticallyCausal) != 0};
  const u64 start = 4 * jobs_.data_words;
  u64 length = 0;
  for (u32 index = chosen; length < cleanup.length + refinement_bytes; index = blocks_.piece(index).next) {
    const Piece& piece = blocks_.piece(index);
    jobs_.copies.push_back({piece.data, start + length, piece.length, 0, false});
    length += piece.length;
  }
  jobs_.data_words += ceil_div(length, 4);
  jobs_.ht_scratch_units += job.scratch_units();
  jobs_.ht_refinement |= passes > 1;
  jobs_.ht.push_back(job);
  return true;
}

void BlockPlanner::require_planes(i32 planes) const {
  if (planes > i32(kernels::kMostBitPlanes)) {
    fail(Code::unsupported, "tile ", tile_index_, ": a depth of ", planes,
         " bit-planes is more than 32-bit coefficients hold; the most is ", kernels::kMostBitPlanes);
  }
}

bool BlockPlanner::reject(const char* problem) {
  if (jobs_.damage.empty()) jobs_.damage = concat("tile ", tile_index_, ": ", problem);
  return false;
}

}  // namespace jp2cuda
