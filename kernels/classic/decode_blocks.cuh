// Classic tier-1: a warp decodes up to 32 code-blocks, one in each lane.
//
// A block is serial, so a warp is only worth its issue slots when its lanes run the same instructions on
// different blocks. WarpPacker puts like blocks together, and here they walk their passes in step. The
// longest blocks of a frame that is alone get a whole warp each.
#pragma once

#include "kernels/classic/passes.cuh"
#include "kernels/classic/solo_passes.cuh"

namespace jp2cuda::kernels {

static __device__ const ClassicTables kClassicTables = classic_tables::build();

template <bool kStyled>
JP2_DEVICE bool is_causal(const ClassicJob& job) {
  return kStyled && (job.style & style::kVerticallyCausal);
}

template <bool kStyled>
JP2_DEVICE void decode_solo(const ClassicLaunch& launch, ClassicWarp warp, const ClassicTables& tables) {
  warp.lanes = 1;  // as a constant, which takes a factor out of every address
  const ClassicJob job = launch.jobs[launch.order[warp.first]];
  const BlockState block(launch.memory.scratch, warp, 0, job.area, is_causal<kStyled>(job));
  block.clear(warp, lane_index(), tuning::kWarp);
  const SoloState state(block);
  MqDecoder mq(tables.states);
  SoloPasses passes(mq, state, ContextRules(tables, job.orientation));
  const bool intact = decode_passes<kStyled>(launch, job, warp.planes, mq, passes);
  state.turn_into_patches();
  if (!intact && lane_index() == 0) launch.memory.report_damage(job.owner);
}

// With solos the card is far from full, so a thread may have more registers.
constexpr u32 classic_blocks_that_fit(bool styled, bool has_solos) {
  return has_solos ? tuning::kClassicBlocksPerMultiprocessor / 2
         : styled  ? tuning::kStyledBlocksPerMultiprocessor
                   : tuning::kClassicBlocksPerMultiprocessor;
}

template <bool kStyled, bool kHasSolos>
static __global__ void __launch_bounds__(tuning::kClassicThreads, classic_blocks_that_fit(kStyled, kHasSolos))
    decode_classic_blocks(const ClassicLaunch launch) {
  __shared__ ClassicTables shared_tables;
  __shared__ u32 all_contexts[kContexts * LaneContexts::kPitch];
  load_shared(shared_tables, kClassicTables);
  const ClassicTables& tables = *kept_in_register(&shared_tables);
  const LaneContexts contexts(kept_in_register(all_contexts + threadIdx.x));

  const u32 own_index = global_thread() / tuning::kWarp;
  const u32 index = kHasSolos ? known_uniform(own_index) : own_index;
  if (index >= launch.warp_count) return;
  const ClassicWarp warp = launch.warps[index];
  if (kHasSolos && warp.lanes == 1) return decode_solo<kStyled>(launch, warp, tables);

  if (lane_index() >= warp.lanes) return;
  const ClassicJob job = launch.jobs[launch.order[warp.first + lane_index()]];
  const BlockState block(launch.memory.scratch, warp, lane_index(), job.area, is_causal<kStyled>(job));
  block.clear(warp);
  MqDecoder mq(tables.states);
  LanePasses passes(mq, contexts, block, ContextRules(tables, job.orientation));
  if (!decode_passes<kStyled>(launch, job, warp.planes, mq, passes)) {
    launch.memory.report_damage(job.owner);
  }
}

}  // namespace jp2cuda::kernels
