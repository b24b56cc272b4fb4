// Classic tier-1: a warp decodes up to 32 code-blocks, one in each lane.
//
// A block is serial, so a warp is only worth its issue slots when its lanes run the same instructions on
// different blocks. WarpPacker puts like blocks together, and here they walk their passes in step.
#pragma once

#include "kernels/classic/passes.cuh"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

static __device__ const ClassicTables kClassicTables = classic_tables::build();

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
