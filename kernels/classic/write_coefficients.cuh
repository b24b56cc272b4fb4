// Turns a decoded block's bit-planes into coefficients.
#pragma once

#include "kernels/classic/block_state.cuh"
#include "kernels/dequantize.cuh"

namespace jp2cuda::kernels {

// Transposes the first `planes` words of a patch into its sixteen magnitudes. A row's four samples lie six
// bits apart, so one accumulator collects six planes of all four at once.
JP2_DEVICE void gather_magnitudes(const BlockState& block, u32 stripe, u32 column, u32 planes,
                                  u32 (&magnitudes)[patch::kSize][patch::kSize]) {
  constexpr u32 kRound = patch::kColumnBits;
  for (u32 first = 0; first < planes; first += kRound) {
    const u32 count = lesser(planes - first, kRound);
    u32 rows[patch::kSize] = {};
    JP2_UNROLL
    for (u32 i = 0; i < kRound; ++i) {
      const u32 word = i < count ? *block.plane_bits(first + i, stripe, column) : 0;
      JP2_UNROLL
      for (u32 y = 0; y < patch::kSize; ++y) rows[y] = 2 * rows[y] + ((word >> (4 - y)) & patch::kEachColumn);
    }
    JP2_UNROLL
    for (int y = 0; y < 4; ++y) {
      JP2_UNROLL
      for (int x = 0; x < 4; ++x) {
        const u32 field = low_bits(rows[y] >> patch::bit_of(x, 4), kRound);
        magnitudes[y][x] = (magnitudes[y][x] << count) | (field >> (kRound - count));
      }
    }
  }
}

JP2_DEVICE void write_coefficients(const BlockState& block, const ClassicJob& job, u32* coefficients) {
  const Dequantizer dequantize{job.half_step, job.roi_shift};
  // A block that ends on significance propagation has no word for its last plane. The samples found in that
  // pass are 1 there, and all others stop a plane higher.
  const bool ends_on_propagation = job.passes % 3 == 2;
  const u32 whole_planes = job.planes() - ends_on_propagation;
  for (u32 top = 0; top < job.area.height; top += patch::kSize) {
    JP2_NO_UNROLL
    for (u32 left = 0; left < job.area.width; left += patch::kSize) {
      const PatchState state = block.state(top / patch::kSize, left / patch::kSize);
      u32 magnitudes[patch::kSize][patch::kSize] = {};
      gather_magnitudes(block, top / patch::kSize, left / patch::kSize, whole_planes, magnitudes);
      const u32 late = ends_on_propagation ? state.significant & state.visited : 0;
      JP2_UNROLL
      for (int y = 0; y < 4; ++y) {
        if (top + y >= job.area.height) break;
        u32 values[patch::kSize];
        JP2_UNROLL
        for (int x = 0; x < 4; ++x) {
          const u32 is_late = (late >> patch::bit_of(x, y)) & 1;
          values[x] = dequantize(magnitudes[y][x] | is_late, job.low_plane + ends_on_propagation - is_late,
                                 (state.negative >> patch::bit_of(x, y)) & 1);
        }
        store_words(coefficients + (job.area.offset + (top + y) * job.area.pitch + left), values, 0,
                    i32(job.area.width - left));
      }
    }
  }
}

}  // namespace jp2cuda::kernels
