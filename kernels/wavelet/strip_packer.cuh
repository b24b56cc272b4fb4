// Converts and packs the rows of one strip, as the pack step would if they had been stored for it.
#pragma once

#include "kernels/pack/pixels.h"
#include "kernels/wavelet/strip.cuh"

namespace jp2cuda::kernels {

class StripPacker {
 public:
  static_assert(kStripWidth == kRunPixels);

  JP2_DEVICE StripPacker(const FinishJob& job, const Strip& strip, const PackJob& pack)
      : pack_(pack),
        x_(job.target_x + u32(strip.x - job.grid.x.out_begin)),
        y_(i32(job.target_y) - job.grid.y.out_begin) {}

  JP2_DEVICE void write(i32 y, const i32 (&samples)[3][kStripWidth]) const {
    const i32 half_range = 1 << (pack_.sources[0].depth - 1);
    Run run;
    run.change([&](const Color&, u32 x) {
      const auto code = [&](int c) {
        return float(clamped(samples[c][x], -half_range, half_range - 1) + half_range);
      };
      return Color{{code(0), code(1), code(2)}};
    });
    convert_colors<true>(pack_, run, x_, y + y_);
    store_regular(pack_, run, x_, y + y_);
  }

 private:
  const PackJob& pack_;
  u32 x_;
  i32 y_;  // what turns a row of the resolution into a row of the picture
};

}  // namespace jp2cuda::kernels
