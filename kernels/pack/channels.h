// Makes channels out of components: palettes, point transforms and floats. The GPU and the CPU fallback both
// run this code.
#pragma once

#include "kernels/pack/runs.h"

namespace jp2cuda::kernels {

// The non-linear point transform of type 3 (T.801 Annex K) orders floats like integers, by turning the
// negative ones round.
JP2_SHARED_CODE i32 undo_sign_magnitude(i32 value, u32 depth) {
  return value < 0 ? value ^ i32(largest_code(depth - 1)) : value;
}

JP2_SHARED_CODE void map_sample(const MapJob& job, const i32* palette, u32 x, u32 y) {
  i32 value = i32(
      job.source.samples.load(column_shown(job.source, x) << job.skip, row_shown(job.source, y) << job.skip));
  if (job.sign_magnitude) value = undo_sign_magnitude(value, job.source.depth);
  if (job.entries) value = palette[job.first_entry + clamped(value, 0, i32(job.entries) - 1)];
  if (job.output == MapJob::Output::integers) return job.target.store(x, y, value);
  const float number = job.half_floats   ? from_half(u32(value))
                       : job.is_unsigned ? float(u32(value))
                                         : float(value);
  job.target.write(job.target.at(x, y), job.output == MapJob::Output::floats
                                            ? float_code(job.target, job.scale, number)
                                            : rounded_code(number * float(largest_code(16)), 16));
}

}  // namespace jp2cuda::kernels
