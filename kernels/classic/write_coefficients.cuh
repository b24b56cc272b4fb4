// Turns the bit-planes that the classic passes have left into coefficients. A thread takes a patch.
#pragma once

#include "kernels/classic/block_state.cuh"
#include "kernels/clear.cuh"
#include "kernels/dequantize.cuh"

namespace jp2cuda::kernels {

// A step of a transposition: of each two groups of kBits, `low` gives its upper for the lower of `high`.
template <int kBits>
JP2_DEVICE void exchange_bits(u32& low, u32& high) {
  constexpr u32 kLower = ~0U / ((1U << kBits) + 1);
  const u32 before = low;
  low = select_bits(kLower, low, high << kBits);
  high = select_bits(kLower, before >> kBits, high);
}

// Shifts eight more bits into each magnitude. They are in a packed patch's order, and plane(0) is the lowest.
template <class Plane>
JP2_DEVICE void append_planes(u32 (&magnitudes)[patch::kSamples], Plane plane) {
  u32 rows[patch::kSize];
  JP2_UNROLL
  for (int i = 0; i < 4; ++i) rows[i] = two_shorts(plane(i), plane(i + 4));
  exchange_bits<1>(rows[0], rows[1]);
  exchange_bits<1>(rows[2], rows[3]);
  exchange_bits<2>(rows[0], rows[2]);
  exchange_bits<2>(rows[1], rows[3]);
  JP2_UNROLL
  for (int row = 0; row < 4; row += 2) {
    u32 bytes[] = {two_shorts(rows[row], rows[row + 1]), __byte_perm(rows[row], rows[row + 1], 0x7632)};
    exchange_bits<4>(bytes[0], bytes[1]);
    JP2_UNROLL
    for (int i = 0; i < 8; ++i) {
      const int column = i / 2;
      u32& magnitude = magnitudes[4 * column + row + i % 2];
      magnitude = __byte_perm(magnitude, bytes[column % 2], 0x2104 + 2 * (i % 2) + column / 2);
    }
  }
}

// T.800 E.1.1.2. The bits that put samples in the middle of their intervals are one more plane. If the block
// ends on significance propagation, that one also has the ones of the samples that it found, and another
// follows for those.
JP2_DEVICE void write_patch(const BlockState& block, const ClassicJob& job, u32 stripe, u32 column,
                            u32* coefficients) {
  const PatchState state = block.state(stripe, column);
  const bool ends_on_propagation = job.passes % 3 == 2;
  const i32 planes = i32(job.planes()) + 1;
  const i32 stored = planes - 1 - ends_on_propagation;
  u32 values[patch::kSamples] = {};
  JP2_NO_UNROLL
  for (i32 lowest = (planes - 1) % 8; lowest < planes; lowest += 8) {
    append_planes(values, [&](int i) -> u32 {
      const i32 plane = lowest - i;
      if (i >= 2 || plane < stored) return plane >= 0 ? *block.plane_bits(plane, stripe, column) : 0;
      return patch::packed(plane == stored ? state.significant : state.significant & state.visited);
    });
  }
  const Dequantizer dequantizer{job.half_step, job.roi_shift, bool(job.area.is_narrow)};
  dequantizer.finish(values, job.low_plane,
                     [&](int i) { return state.negative & (1U << patch::bit_of(3 - i / 4, 3 - i % 4)); });

  const u32 top = stripe * patch::kSize;
  const u32 left = column * patch::kSize;
  const auto store = [&](auto* array) {
    JP2_UNROLL
    for (u32 y = 0; y < patch::kSize; ++y) {
      if (top + y >= job.area.height) break;
      store_four(array + (job.area.offset + (top + y) * job.area.pitch + left),
                 {values[15 - y], values[11 - y], values[7 - y], values[3 - y]}, 0,
                 i32(job.area.width - left));
    }
  };
  job.area.is_narrow ? store(reinterpret_cast<u16*>(coefficients)) : store(coefficients);
}

// A few thread blocks share the code-blocks of one ClassicWarp. Four neighbouring threads take a run of four
// patches across, so that they write 64 bytes of a row. The next four take the same run in the next lane,
// which lies beside it in the scratch memory.
static __global__ void __launch_bounds__(tuning::kPlainThreads)
    write_classic_coefficients(const ClassicLaunch launch) {
  constexpr u32 kRun = 4;
  constexpr u32 kShares = tuning::kWritersOfClassicWarp;
  if (blockIdx.x >= launch.warp_count * kShares) {
    const u32 spare_thread = (blockIdx.x - launch.warp_count * kShares) * blockDim.x + threadIdx.x;
    return clear_area(launch.clears, spare_thread / tuning::kWarp, launch.memory.coefficients);
  }
  const ClassicWarp warp = launch.warps[blockIdx.x / kShares];
  const u32 lane = threadIdx.x / kRun % warp.lanes;
  const u32 slot = threadIdx.x / kRun / warp.lanes;
  const u32 slots = tuning::kPlainThreads / kRun / warp.lanes;  // the runs of a block that are taken at once
  if (slot >= slots) return;

  const ClassicJob job = launch.jobs[launch.order[warp.first + lane]];
  const BlockState block(launch.memory.scratch, warp, lane, job.area, false);
  const u32 runs_across = ceil_div<u32>(job.area.width, kRun * patch::kSize);
  const u32 runs = runs_across * ceil_div<u32>(job.area.height, patch::kSize);
  JP2_NO_UNROLL
  for (u32 run = blockIdx.x % kShares * slots + slot; run < runs; run += kShares * slots) {
    const u32 column = run % runs_across * kRun + threadIdx.x % kRun;
    if (column * patch::kSize < job.area.width) {
      write_patch(block, job, run / runs_across, column, launch.memory.coefficients);
    }
  }
}

}  // namespace jp2cuda::kernels
