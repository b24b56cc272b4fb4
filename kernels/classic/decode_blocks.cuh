// Classic tier-1: a warp decodes up to 32 code-blocks, one in each lane.
//
// A block is serial, so a warp is only worth its issue slots when its lanes run the same instructions on
// different blocks. WarpPacker puts like blocks together, and here they walk their passes in step. The
// longest blocks of a frame that is alone get a whole warp each.
#pragma once

#include "kernels/classic/solo_passes.cuh"

namespace jp2cuda::kernels {

static __device__ const ClassicTables kClassicTables = classic_tables::build();

// With solos the card is far from full, so a thread may have more registers.
template <bool kStyled, bool kHasSolos>
static __global__ void __launch_bounds__(tuning::kClassicThreads,
                                         tuning::kClassicBlocksPerMultiprocessor / (kHasSolos ? 2 : 1))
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
  const auto is_causal = [&] { return kStyled && (job.style & style::kVerticallyCausal); };

  if constexpr (kHasSolos) {
    __shared__ RefinementList lists[tuning::kClassicThreads / tuning::kWarp];
    if (warp.lanes == 1) {
      ClassicWarp solo = warp;
      solo.lanes = 1;  // as a constant, which takes a factor out of every address
      const BlockState block(launch.memory.scratch, solo, 0, job.area, is_causal());
      block.clear(solo, lane_index(), tuning::kWarp);
      MqDecoder mq(tables.states, contexts);
      SoloPasses passes(mq, block, significance, tables.sign, lists[threadIdx.x / tuning::kWarp]);
      const bool intact = decode_passes<kStyled>(launch, job, warp.planes, mq, passes);
      if (!intact && lane_index() == 0) launch.memory.report_damage(job.owner);
      return;
    }
  }
  if (lane_index() >= warp.lanes) return;
  const BlockState block(launch.memory.scratch, warp, lane_index(), job.area, is_causal());
  block.clear(warp);
  MqDecoder mq(tables.states, contexts);
  LanePasses passes(mq, block, significance, tables.sign);
  if (!decode_passes<kStyled>(launch, job, warp.planes, mq, passes)) {
    launch.memory.report_damage(job.owner);
  }
}

}  // namespace jp2cuda::kernels
