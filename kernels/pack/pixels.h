// Makes pixels out of channels: upsampling, colour conversion and packing. The GPU and the CPU fallback both
// run this code.
#pragma once

#include "kernels/pack/regular.h"

namespace jp2cuda::kernels {

JP2_SHARED_CODE Run load_colors(const PackJob& job, u32 x, u32 y) {
  if (job.regular_sources && x + kRunPixels <= job.sources[0].width) return load_regular(job, x, y);
  Run run;
  JP2_UNROLL
  for (int c = 0; c < 3; ++c) {
    const PackSource& source = job.sources[c];
    if (c > 0 && !source.samples.origin) {
      JP2_UNROLL
      for (Color& color : run.colors) {
        color.v[c] = job.gray_as_rgb ? color.v[0] : float(1U << (job.depth - 1));
      }
      continue;
    }
    Codes<> codes = load_run(source, x, y);
    if (job.conversion == Conversion::none && source.depth != job.depth) {
      JP2_UNROLL
      for (u32& code : codes.v) code = rescale(code, source.depth, job.depth);
    }
    JP2_UNROLL
    for (u32 i = 0; i < kRunPixels; ++i) run.colors[i].v[c] = float(codes.v[i]);
  }
  return run;
}

// A run of one channel, as values of 0 to 1.
struct Fractions {
  JP2_SHARED_CODE Fractions(const PackSource& source, u32 x, u32 y) {
    if (!source.samples.origin) return;
    const Codes<> codes = load_run(source, x, y);
    const float unit = 1 / float(largest_code(source.depth));
    JP2_UNROLL
    for (u32 i = 0; i < kRunPixels; ++i) v[i] = float(codes.v[i]) * unit;
  }

  float v[kRunPixels] = {};
};

JP2_SHARED_CODE void convert_light(const ColorSteps& steps, const ColorTables& tables, Run& run) {
  const auto through = [&](const Curve& red, const Curve& green, const Curve& blue) {
    run.change([&](const Color& in, u32) {
      return Color{
          {apply(red, tables, in.v[0]), apply(green, tables, in.v[1]), apply(blue, tables, in.v[2])}};
    });
  };
  const auto amplify = [&](const Gain& gain) {
    if (gain.of != Gain::Of::nothing) {
      run.change([&](const Color& in, u32) { return apply(gain, tables, in); });
    }
  };
  through(steps.to_light[0], steps.to_light[1], steps.to_light[2]);
  amplify(steps.before);
  run.change([&](const Color& in, u32) { return apply(steps.matrix, in); });
  amplify(steps.after);
  through(steps.from_light, steps.from_light, steps.from_light);
}

// A run's colours in output codes, not yet rounded.
JP2_SHARED_CODE Run output_colors(const PackJob& job, u32 x, u32 y) {
  Run run = load_colors(job, x, y);
  if (job.conversion == Conversion::none) return run;
  run.change([&](const Color& in, u32) { return apply(job.first, in); });
  if (job.conversion == Conversion::affine) return run;

  const ColorSteps& steps = job.steps;
  if (steps.premultiplied) {
    const Fractions alpha(job.sources[PackJob::kAlpha], x, y);
    run.change([&](const Color& in, u32 i) { return saturated(in * (alpha.v[i] > 0 ? 1 / alpha.v[i] : 0)); });
  }
  if (steps.black_ink || steps.grid.points > 0) {
    const Fractions black(job.sources[PackJob::kBlack], x, y);
    run.change([&](const Color& in, u32 i) {
      return steps.black_ink ? saturated(in) * (1 - black.v[i])
                             : apply(steps.grid, job.tables, in, black.v[i]);
    });
  }
  if (steps.through_light) convert_light(steps, job.tables, run);
  run.change([&](const Color& in, u32) { return apply(job.last, in); });
  return run;
}

// Writes the runs of a cell, row by row.
class CellWriter {
 public:
  JP2_SHARED_CODE explicit CellWriter(const PackJob& job) : job_(job) {}

  JP2_SHARED_CODE void write(const Run& run, u32 x, u32 y) {
    const u32 count = lesser(job_.width - x, kRunPixels);
    if (job_.regular_targets && count == kRunPixels) return store_regular(job_, run, x, y);
    if (job_.packing == Packing::pixels) return write_pixels(run, x, y, count);
    if (job_.packing == Packing::v210) return write_v210(run, x, y);
    write_samples(0, run.codes(0, job_.depth), x, y, count);
    if (job_.chroma_shift_x) {
      write_shared_chroma(run, x, y, count);
    } else if (job_.targets[1].origin) {
      write_samples(1, run.codes(1, job_.depth), x, y, count);
      write_samples(2, run.codes(2, job_.depth), x, y, count);
    }
    if (job_.targets[PackJob::kAlpha].origin) write_samples(PackJob::kAlpha, alpha(x, y), x, y, count);
  }

 private:
  static constexpr u32 kPairs = kRunPixels / 2;

  JP2_SHARED_CODE Codes<> alpha(u32 x, u32 y) const {
    const u32 opaque = largest_code(job_.alpha_depth);
    if (!job_.keeps_alpha) return {{opaque, opaque, opaque, opaque}};
    const PackSource& source = job_.sources[PackJob::kAlpha];
    Codes<> codes = load_run(source, x, y);
    JP2_UNROLL
    for (u32& code : codes.v) code = stretch(code, source.depth, job_.alpha_depth);
    return codes;
  }

  JP2_SHARED_CODE void write_samples(int channel, Codes<> codes, u32 x, u32 y, u32 count) const {
    const SampleTarget& target = job_.targets[channel];
    if (job_.packing == Packing::floats) {
      JP2_UNROLL
      for (u32& code : codes.v) code = float_code(target, job_.scales[channel], float(code));
    }
    store_run(target, x, y, codes, count);
  }

  JP2_SHARED_CODE void write_shared_chroma(const Run& run, u32 x, u32 y, u32 count) {
    const bool second_row = job_.chroma_shift_y && y % 2 == 1;
    const bool has_second_row = job_.chroma_shift_y && !second_row && y + 1 < job_.height;
    JP2_UNROLL
    for (int c = 0; c < 2; ++c) {
      Codes<kPairs> codes;
      JP2_UNROLL
      for (u32 pair = 0; pair < kPairs; ++pair) {
        const float mean = run.pair_mean(pair, c + 1);
        chroma_[c][pair] = second_row ? (chroma_[c][pair] + mean) / 2 : mean;
        codes.v[pair] = rounded_code(chroma_[c][pair], job_.depth);
      }
      if (!has_second_row) {
        store_run(job_.targets[c + 1], x / 2, y >> job_.chroma_shift_y, codes, ceil_div(count, 2));
      }
    }
  }

  JP2_SHARED_CODE void write_pixels(const Run& run, u32 x, u32 y, u32 count) const {
    u64 pixels[kRunPixels] = {};
    JP2_UNROLL
    for (int c = 0; c < 4; ++c) {
      const Codes<> codes = c == PackJob::kAlpha ? alpha(x, y) : run.codes(c, job_.depth);
      JP2_UNROLL
      for (u32 i = 0; i < kRunPixels; ++i) pixels[i] |= u64(codes.v[i]) << job_.pixel_shifts[c];
    }
    store_pixels(job_.targets[0], x, y, pixels, count);
  }

  // Two pixels are four values, so a word may straddle two runs. A row is whole groups of six pixels.
  JP2_SHARED_CODE void write_v210(const Run& run, u32 x, u32 y) {
    const Codes<> luma = run.codes(0, job_.depth);
    JP2_UNROLL
    for (u32 i = 0; i < 2 * kRunPixels; ++i) {
      const u32 code = i % 2 ? luma.v[i / 2] : rounded_code(run.pair_mean(i / 4, 1 + i / 2 % 2), job_.depth);
      const u32 index = 2 * x + i;
      word_ = (word_ >> 10) | (code << 20);
      if (index % 3 == 2 && index < 2 * job_.width) job_.targets[0].store(index / 3, y, i32(word_));
    }
  }

  const PackJob& job_;
  float chroma_[2][kPairs] = {};
  u32 word_ = 0;
};

JP2_SHARED_CODE void pack_cell(const PackJob& job, u32 cell_x, u32 cell_y) {
  const u32 left = cell_x * job.cell_width();
  const u32 right = lesser(left + job.cell_width(), job.width);
  CellWriter writer(job);
  JP2_NO_UNROLL
  for (u32 y = 2 * cell_y; y < lesser(2 * cell_y + 2, job.height); ++y) {
    JP2_NO_UNROLL
    for (u32 x = left; x < right; x += kRunPixels) writer.write(output_colors(job, x, y), x, y);
  }
}

}  // namespace jp2cuda::kernels
