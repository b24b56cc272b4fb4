// Zeroes the coefficients that no code-block writes.
#pragma once

#include "kernels/block_jobs.h"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// A lane takes four coefficients that are aligned together.
template <class Value>
JP2_DEVICE void clear_rows(const BlockArea& area, Value* coefficients) {
  const i32 lead = i32(area.offset % 4);
  const u32 across = ceil_div<u32>(lead + area.width, 4);
  const u32 lanes_across = lesser(1U << (highest_bit(2 * across - 1)), tuning::kWarp);
  for (u32 y = lane_index() / lanes_across; y < area.height; y += tuning::kWarp / lanes_across) {
    for (i32 x = 4 * i32(lane_index() % lanes_across) - lead; x < area.width; x += 4 * tuning::kWarp) {
      store_four(coefficients + (area.offset + y * area.pitch + x), {}, -x, area.width - x);
    }
  }
}

// The whole warp calls this.
JP2_DEVICE void clear_area(const Clears& clears, u32 index, u32* coefficients) {
  if (index >= clears.count) return;
  const BlockArea area = clears.areas[index];
  area.is_narrow ? clear_rows(area, reinterpret_cast<u16*>(coefficients)) : clear_rows(area, coefficients);
}

}  // namespace jp2cuda::kernels
