// Zeroes the coefficients that no code-block writes.
#pragma once

#include "kernels/block_jobs.h"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// A thread block takes an area, and each of its warps some of the rows.
static __global__ void clear_areas(const ClearLaunch launch) {
  const BlockArea area = launch.areas[blockIdx.x];
  for (u32 y = threadIdx.x / tuning::kWarp; y < area.height; y += blockDim.x / tuning::kWarp) {
    u32* row = launch.coefficients + area.offset + u64(y) * area.pitch;
    for (u32 x = lane_index(); x < area.width; x += tuning::kWarp) row[x] = 0;
  }
}

}  // namespace jp2cuda::kernels
