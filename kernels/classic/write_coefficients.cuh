// Turns the bit-planes that the classic passes have left into coefficients. A thread takes a patch.
#pragma once

#include "kernels/classic/block_state.cuh"
#include "kernels/clear.cuh"
#include "kernels/dequantize.cuh"

namespace jp2cuda::kernels {

// Transposes a patch's first bit-planes into its sixteen magnitudes. With each column in a byte of its own,
// one accumulator collects eight planes of a whole row at once.
JP2_DEVICE void gather_magnitudes(const BlockState& block, u32 stripe, u32 column, u32 planes,
                                  u32 (&magnitudes)[patch::kSize][patch::kSize]) {
  constexpr u32 kRound = 8;
  constexpr u32 kByteOfColumn[] = {3, 1, 2, 0};
  for (u32 first = 0; first < planes; first += kRound) {
    const u32 count = lesser(planes - first, kRound);
    u32 rows[patch::kSize] = {};
    JP2_UNROLL
    for (u32 i = 0; i < kRound; ++i) {
      const u32 bits = i < count ? *block.plane_bits(first + i, stripe, column) : 0;
      const u32 columns = bits | (bits << 12);
      JP2_UNROLL
      for (u32 y = 0; y < patch::kSize; ++y) rows[y] = 2 * rows[y] + ((columns >> (3 - y)) & 0x01010101);
    }
    JP2_UNROLL
    for (int y = 0; y < 4; ++y) {
      JP2_UNROLL
      for (int x = 0; x < 4; ++x) {
        magnitudes[y][x] =
            (magnitudes[y][x] << count) | (byte_of(rows[y], kByteOfColumn[x]) >> (kRound - count));
      }
    }
  }
}

// T.800 E.1.1.2.
JP2_DEVICE void write_patch(const BlockState& block, const ClassicJob& job, u32 stripe, u32 column,
                            u32* coefficients) {
  const Dequantizer dequantize{job.half_step, job.roi_shift, bool(job.area.is_narrow)};
  // A block that ends on significance propagation has no bits for its last plane. The samples found in that
  // pass are 1 there, and all others stop a plane higher.
  const bool ends_on_propagation = job.passes % 3 == 2;
  const PatchState state = block.state(stripe, column);
  const u32 late = ends_on_propagation ? state.significant & state.visited : 0;
  u32 magnitudes[patch::kSize][patch::kSize] = {};
  if (state.significant) {
    gather_magnitudes(block, stripe, column, job.planes() - ends_on_propagation, magnitudes);
  }

  const u32 top = stripe * patch::kSize;
  const u32 left = column * patch::kSize;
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
    const u32 offset = job.area.offset + (top + y) * job.area.pitch + left;
    if (job.area.is_narrow) {
      store_four(reinterpret_cast<u16*>(coefficients) + offset, values, 0, i32(job.area.width - left));
    } else {
      store_four(coefficients + offset, values, 0, i32(job.area.width - left));
    }
  }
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
