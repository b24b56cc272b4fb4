// Classic tier-1: a warp decodes up to 32 code-blocks, one in each lane.
//
// A block is serial, so a warp is only worth its issue slots when its lanes run the same instructions on
// different blocks. WarpPacker puts like blocks together, and here they walk their passes in step.
#pragma once

#include "kernels/classic/passes.cuh"

namespace jp2cuda::kernels {

// Returns false if a segmentation symbol is wrong. Without kStyled, the style's tests compile away.
template <bool kStyled>
JP2_DEVICE bool decode_passes(const ClassicLaunch& launch, const ClassicJob& job, u32 warp_planes,
                              MqDecoder& mq, PassDecoder& passes) {
  constexpr u32 kSegmentationSymbol = 0b1010;
  const u8 options = kStyled ? job.style : 0;
  bool intact = true;
  mq.reset_contexts();
  mq.open_segment(launch.memory.input, job.segment, false);
  u32 next_segment = job.later_segments;
  // Blocks of like length are most alike in their last planes, so the shallower ones start late.
  JP2_NO_UNROLL
  for (i32 pass = 3 * i32(job.planes() - warp_planes); pass < job.passes; ++pass) {
    if (pass < 0) continue;
    const u32 plane = (pass + 2) / 3;
    const bool raw = is_raw_pass(options, pass);
    if (kStyled && pass > 0 && opens_segment(options, pass)) {
      mq.open_segment(launch.memory.input, launch.segments[next_segment++], raw);
    }
    if (pass % 3 == 1) {
      raw ? passes.propagate_significance<true>(plane) : passes.propagate_significance<false>(plane);
    } else if (pass % 3 == 2) {
      raw ? passes.refine_magnitudes<true>(plane) : passes.refine_magnitudes<false>(plane);
    } else {
      passes.clean_up(plane);
      if (options & style::kSegmentationSymbols) {
        intact &= passes.segmentation_symbol() == kSegmentationSymbol;
      }
    }
    if (options & style::kResetContexts) mq.reset_contexts();
  }
  return intact;
}

template <bool kStyled>
static __global__ void __launch_bounds__(tuning::kClassicThreads, tuning::kClassicBlocksPerMultiprocessor)
    decode_classic_blocks(const ClassicLaunch launch) {
  __shared__ ClassicTables shared_tables;
  __shared__ u32 all_contexts[kContexts * MqDecoder::kContextPitch];
  load_shared(shared_tables, kClassicTables);
  const ClassicTables& tables = *kept_in_register(&shared_tables);
  u32* const contexts = kept_in_register(all_contexts + threadIdx.x);

  const u32 index = global_thread() / tuning::kWarp;
  if (index >= launch.warp_count) return;
  const ClassicWarp warp = launch.warps[index];
  const ClassicJob job = launch.jobs[launch.order[warp.first + lesser<u32>(lane_index(), warp.lanes - 1)]];
  const u8* const significance = kept_in_register(shared_tables.significance_for(job.orientation));
  if (lane_index() >= warp.lanes) return;

  const BlockState block(launch.memory.scratch, warp, lane_index(), job.area,
                         kStyled && (job.style & style::kVerticallyCausal));
  block.clear(warp);
  MqDecoder mq(tables.states, contexts);
  PassDecoder passes(mq, block, significance, tables.sign);
  if (!decode_passes<kStyled>(launch, job, warp.planes, mq, passes)) {
    launch.memory.report_damage(job.owner);
  }
}

}  // namespace jp2cuda::kernels
