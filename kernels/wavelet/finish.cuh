// The last wavelet level, the colour transform, the level shift and the store, in one pass over the picture.
#pragma once

#include "kernels/wavelet/strip_writer.cuh"

namespace jp2cuda::kernels {

// Stands in for the synthesis where a tile-component has no level left to undo.
template <class Filter, int kComponents, class Emit>
JP2_DEVICE void copy_strip(const FinishJob& job, const Strip& strip, const u32* coefficients, Emit emit) {
  const StripGrid& grid = job.grid;
  JP2_NO_UNROLL
  for (i32 y = greater(strip.top, grid.y.out_begin); y < strip.bottom; ++y) {
    typename Filter::Value rows[kComponents][kStripWidth];
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      const Band band = job.bands[c][0];
      JP2_UNROLL
      for (i32 x = 0; x < i32(kStripWidth); ++x) {
        const u32 column = clamped(strip.x + x, grid.x.out_begin, grid.x.out_end - 1) - grid.x.out_begin;
        rows[c][x] =
            Filter::from_word(coefficients[band.offset + (y - grid.y.out_begin) * band.pitch + column]);
      }
    }
    emit(y, rows);
  }
}

constexpr u32 finish_blocks(bool is_part1, int components) {
  return !is_part1         ? 1
         : components == 3 ? tuning::kColorFinishBlocksPerMultiprocessor
                           : tuning::kPlainFinishBlocksPerMultiprocessor;
}

template <class Filter, int kComponents>
static __global__ void __launch_bounds__(tuning::kWaveletThreads,
                                         finish_blocks(Filter::kIsPart1, kComponents))
    finish_samples(const FinishLaunch launch) {
  if (first_strip_of_warp() >= launch.strips) return;
  const FinishJob& job = job_of_thread(launch);
  const Strip strip(job.grid, launch);
  const StripWriter<kComponents> writer(job, strip, launch);

  const auto emit = [&](i32 y, auto& rows) {
    i32 samples[kComponents][kStripWidth];
    JP2_UNROLL
    for (u32 x = 0; x < kStripWidth; ++x) {
      if constexpr (kComponents == 3) Filter::to_rgb(rows[0][x], rows[1][x], rows[2][x]);
      JP2_UNROLL
      for (int c = 0; c < kComponents; ++c) samples[c][x] = Filter::to_integer(rows[c][x]);
    }
    writer.write(y, samples);
  };
  if (!job.has_level && strip.is_output) {
    copy_strip<Filter, kComponents>(job, strip, launch.coefficients, emit);
  }
  if (!__any_sync(kAllLanes, job.has_level)) return;

  // The lanes of a job with no level lift zeros, since they share the warp.
  Strip lifted = strip;
  lifted.is_output &= job.has_level;
  StripSynthesis<Filter, kComponents>({launch.levels, u32(&job - launch.jobs)}, job.grid, lifted, job.bands,
                                      job.has_level, launch.coefficients)
      .run(emit);
}

}  // namespace jp2cuda::kernels
