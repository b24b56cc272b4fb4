// Palettes, upsampling, colour conversion and packing. The GPU and the CPU fallback both run this code.
#pragma once

#include "kernels/pack/color.h"

namespace jp2cuda::kernels {

JP2_SHARED_CODE void map_sample(const MapJob& job, const i32* palette, u32 x, u32 y) {
  const i32 value = i32(job.source.load(x, y));
  job.target.store(x, y,
                   job.entries ? palette[job.first_entry + clamped(value, 0, i32(job.entries) - 1)] : value);
}

// The picture is packed in cells of 2x2 pixels, the most that share a chroma sample.
JP2_SHARED_CODE u32 cells_across(const PackLaunch& pack) { return ceil_div(pack.width, 2); }
JP2_SHARED_CODE u32 cells_down(const PackLaunch& pack) { return ceil_div(pack.height, 2); }

JP2_SHARED_CODE u32 sample_index(u32 pixel, i32 phase, u32 step, u32 count) {
  const u32 position = greater(i32(pixel) + phase, 0);
  return lesser(step <= 2 ? position >> (step - 1) : position / step, count - 1);
}

JP2_SHARED_CODE u32 sample_at(const PackSource& source, u32 x, u32 y) {
  return source.samples.load(sample_index(x, source.phase_x, source.step_x, source.width),
                             sample_index(y, source.phase_y, source.step_y, source.height));
}

// A pixel's colour in output codes, not yet rounded.
JP2_SHARED_CODE Color output_color(const PackLaunch& pack, u32 x, u32 y) {
  Color color;
  JP2_UNROLL
  for (int i = 0; i < 3; ++i) {
    const PackSource& source = pack.sources[i];
    if (!source.samples.origin) {
      color.v[i] = pack.gray_as_rgb ? color.v[0] : float(1U << (pack.depth - 1));
    } else if (pack.conversion == Conversion::none) {
      color.v[i] = float(rescale(sample_at(source, x, y), source.depth, pack.depth));
    } else {
      color.v[i] = float(sample_at(source, x, y));
    }
  }
  if (pack.conversion == Conversion::none) return color;
  color = apply(pack.first, color);
  if (pack.conversion == Conversion::affine) return color;
  if (pack.conversion == Conversion::xyz) return apply(pack.second, cinema_xyz_to_srgb(color));
  const float black = float(sample_at(pack.sources[3], x, y)) / float(largest_code(pack.sources[3].depth));
  return apply(pack.second, cmyk_to_rgb(color, black));
}

JP2_SHARED_CODE i32 rounded_code(float value, u32 depth) {
  return i32(rintf(clamped(value, 0.0F, float(largest_code(depth)))));
}

JP2_SHARED_CODE u32 output_alpha(const PackLaunch& pack, u32 x, u32 y, u32 depth) {
  return pack.source_alpha ? stretch(sample_at(pack.sources[3], x, y), pack.sources[3].depth, depth)
                           : largest_code(depth);
}

// Stores all of a pixel that it does not share with its neighbours.
JP2_SHARED_CODE void store_pixel(const PackLaunch& pack, u32 x, u32 y, const Color& color) {
  const auto code = [&](int i) { return rounded_code(color.v[i], pack.depth); };
  if (pack.rgb10a2) {
    pack.targets[0].store(
        x, y, code(0) | (code(1) << 10) | (code(2) << 20) | i32(output_alpha(pack, x, y, 2) << 30));
    return;
  }
  pack.targets[0].store(x, y, code(0));
  if (pack.targets[1].origin && pack.chroma_shift_x == 0) {
    pack.targets[1].store(x, y, code(1));
    pack.targets[2].store(x, y, code(2));
  }
  if (pack.targets[3].origin) pack.targets[3].store(x, y, i32(output_alpha(pack, x, y, pack.depth)));
}

// Subsampled chroma is the mean of the pixels that share it.
JP2_SHARED_CODE void pack_cell(const PackLaunch& pack, u32 cell_x, u32 cell_y) {
  const u32 right = lesser(2 * cell_x + 2, pack.width);
  const u32 bottom = lesser(2 * cell_y + 2, pack.height);
  float cb = 0;
  float cr = 0;
  float count = 0;
  for (u32 y = 2 * cell_y; y < bottom; ++y) {
    for (u32 x = 2 * cell_x; x < right; ++x) {
      const Color color = output_color(pack, x, y);
      store_pixel(pack, x, y, color);
      cb += color.v[1];
      cr += color.v[2];
      ++count;
    }
    if (pack.chroma_shift_x && (pack.chroma_shift_y == 0 || y + 1 == bottom)) {
      pack.targets[1].store(cell_x, y >> pack.chroma_shift_y, rounded_code(cb / count, pack.depth));
      pack.targets[2].store(cell_x, y >> pack.chroma_shift_y, rounded_code(cr / count, pack.depth));
      cb = cr = count = 0;
    }
  }
}

}  // namespace jp2cuda::kernels
