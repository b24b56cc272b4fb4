// One level of the inverse wavelet, for every tile and component of a frame.
#pragma once

#include "kernels/wavelet/strip.cuh"

namespace jp2cuda::kernels {

template <class Filter>
static __global__ void __launch_bounds__(tuning::kWaveletThreads) synthesize_level(const LevelLaunch launch) {
  if (first_strip_of_warp() >= launch.strips) return;
  const LevelJob& job = job_of_thread(launch);
  const StripGrid grid = job.grid;
  const Band target = job.target;
  const Strip strip(grid, launch);
  const i32 first = grid.x.out_begin - strip.x;

  StripSynthesis<Filter, 1> synthesis({launch.levels, u32(&job - launch.jobs)}, grid, strip, &job.bands, true,
                                      launch.coefficients);
  synthesis.run([&](i32 y, const auto& rows) {
    u32 words[kStripWidth];
    JP2_UNROLL
    for (u32 x = 0; x < kStripWidth; ++x) words[x] = Filter::to_word(rows[0][x]);
    store_four(launch.coefficients + (target.offset + (y - grid.y.out_begin) * target.pitch - first), words,
               first, grid.x.out_end - strip.x);
  });
}

}  // namespace jp2cuda::kernels
