#include "core/fallback/segmentation_symbols.h"

#include "kernels/classic/passes.cuh"

namespace jp2cuda {
namespace {

constexpr kernels::ClassicTables kTablesOnHost = kernels::classic_tables::build();

// Copies a codeword segment, which may lie in several runs, and gives its new place.
kernels::CodewordSegment append_segment(std::span<const InputRun> runs, kernels::CodewordSegment segment,
                                        std::vector<u8>& input) {
  const kernels::CodewordSegment copy{u32(input.size()), segment.length};
  u64 at = segment.offset & ~BlockInput::kMoved;
  const u64 end = at + segment.length;
  for (auto run = std::ranges::upper_bound(runs, at, {}, &InputRun::offset); at < end; ++run) {
    const Bytes rest = run[-1].bytes.subspan(at - run[-1].offset);
    const Bytes share = rest.first(std::min<u64>(rest.size(), end - at));
    input.insert(input.end(), share.begin(), share.end());
    at += share.size();
  }
  return copy;
}

// As a warp of one lane.
bool is_block_intact(kernels::ClassicJob job, const BlockLists& jobs) {
  using namespace kernels;
  std::vector<u8> input;
  std::vector<CodewordSegment> later;
  job.segment = append_segment(jobs.input.gathered(), job.segment, input);
  for (u32 pass = 1; pass < job.passes; ++pass) {
    if (!opens_segment(job.style, pass)) continue;
    later.push_back(
        append_segment(jobs.input.gathered(), jobs.segments[job.later_segments + later.size()], input));
  }
  job.later_segments = 0;
  input.resize(input.size() + 2 * sizeof(u32));  // the decoder reads ahead

  const ClassicWarp warp{.across = ceil_div(job.area.width, patch::kSize),
                         .stripes = ceil_div(job.area.height, patch::kSize),
                         .planes = u8(job.planes()),
                         .lanes = 1};
  std::vector<PatchState> scratch(warp.scratch_units());
  const BlockState block(scratch.data(), warp, 0, job.area, job.style & style::kVerticallyCausal);
  u32 contexts[kContexts * LaneContexts::kPitch];
  MqDecoder mq(kTablesOnHost.states);
  LanePasses passes(mq, LaneContexts(contexts), block, ContextRules(kTablesOnHost, job.orientation));
  return decode_passes<true>({.segments = later.data(), .memory = {.input = input.data()}}, job, warp.planes,
                             mq, passes);
}

}  // namespace

bool has_right_segmentation_symbols(const BlockLists& jobs, const ForEach& for_each,
                                    const std::atomic<bool>& cancelled) {
  const auto has_symbols = [](const kernels::ClassicJob& job) {
    return (job.style & kernels::style::kSegmentationSymbols) != 0;
  };
  if (std::ranges::none_of(jobs.classic, has_symbols)) return true;
  // Offsets of gathered bytes have 31 bits.
  check_limit(jobs.input.moved_bytes(), BlockInput::kMoved - 1, "bytes of code-blocks in a tile");
  std::atomic<bool> intact = true;
  for_each(u32(jobs.classic.size()), [&](u32 index) {
    const kernels::ClassicJob& job = jobs.classic[index];
    if (intact && !cancelled && has_symbols(job) && !is_block_intact(job, jobs)) intact = false;
  });
  throw_if_cancelled(cancelled);
  return intact;
}

}  // namespace jp2cuda
