// Zeroes the coefficients that no code-block writes.
#pragma once

#include "kernels/block_jobs.h"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// The whole warp calls this.
JP2_DEVICE void clear_area(const Clears& clears, u32 index, u32* coefficients) {
  if (index >= clears.count) return;
  const BlockArea area = clears.areas[index];
  for (u32 y = 0; y < area.height; ++y) {
    u32* row = coefficients + (area.offset + y * area.pitch);
    for (u32 x = lane_index(); x < area.width; x += tuning::kWarp) row[x] = 0;
  }
}

}  // namespace jp2cuda::kernels
