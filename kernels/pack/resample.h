// An antialiased bilinear filter, with Pillow's pixel centres and weights. The GPU and the CPU fallback both
// run this code.
#pragma once

#include <cfloat>
#include <type_traits>

#include "kernels/resample_jobs.h"

namespace jp2cuda::kernels {

// The source samples that one sample of the result is made of. Their weights form a triangle, which is as
// much wider as the picture shrinks.
struct Taps {
  JP2_SHARED_CODE Taps(const ResampleAxis& axis, u32 index) {
    constexpr i64 kWhole = ResampleAxis::kSample;
    constexpr i64 kHalf = kWhole / 2;
    const i64 reach = greater(axis.step, kWhole);
    const i64 centre = clamped(axis.origin + index * axis.step + axis.step / 2, axis.begin * kWhole + kHalf,
                               axis.end * kWhole - kHalf);
    begin = i32(greater<i64>((centre - reach + kHalf) >> ResampleAxis::kFractionBits, axis.begin));
    end = i32(lesser<i64>((centre + reach + kHalf - 1) >> ResampleAxis::kFractionBits, axis.end));
    const float unit = 1 / float(reach);
    first = float(begin * kWhole + kHalf - centre) * unit;
    slope = float(kWhole) * unit;
  }

  JP2_SHARED_CODE float weight(i32 at) const {
    return greater(1 - fabsf(first + float(at - begin) * slope), 0.0F);
  }

  i32 begin;
  i32 end;
  float first;
  float slope;
};

// The run of samples from one on that lie in the same tile, or in none.
struct TileRun {
  JP2_SHARED_CODE TileRun(const ResampleAxis& axis, i32 at) : in_tile(u32(at) < axis.count) {
    const u32 place = u32(at) + axis.phase;
    tile = !in_tile || place < axis.tile ? 0 : place / axis.tile;
    end = in_tile ? i32(lesser((tile + 1) * axis.tile - axis.phase, axis.count)) : at < 0 ? 0 : axis.end;
  }

  bool in_tile;
  u32 tile;
  i32 end;
};

struct HalfFloat {
  JP2_SHARED_CODE explicit operator float() const { return from_half(bits); }
  u16 bits;
};

// The nearest, and ties to even.
JP2_SHARED_CODE u32 to_bfloat16(float value) {
  const u32 bits = bits_of(value);
  return value != value ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

template <class Sum>
JP2_SHARED_CODE void store_resampled(const ResampleJob& job, u32* overflows, u32 channel, u32 x, u32 y,
                                     Sum value) {
  const SampleTarget& target = job.targets[channel];
  if (job.to < Number::float16) return target.write(target.at(x, y), u32(i64(rint(value))));
  const FloatScale& scale = job.scales[channel];
  if (job.to == Number::bfloat16) {
    return target.write(target.at(x, y), to_bfloat16(float(value) * scale.scale + scale.offset));
  }
  const u32 code = float_code(target, scale, float(value));
  const bool was_finite = fabsf(float(value)) <= FLT_MAX;
  if (job.to == Number::float16 && (code & ~half::kSign) == half::kInfinity && was_finite) {
    overflows[job.flag] = 1;
  }
  target.write(target.at(x, y), code);
}

// Weighted samples of each channel, and the sum of their weights. A float does not hold every integer of 32
// bits.
template <class Sample>
struct WeightedPixel {
  using Sum = std::conditional_t<std::is_integral_v<Sample> && sizeof(Sample) == 4, double, float>;

  JP2_SHARED_CODE void add(const WeightedPixel& other, Sum weight) {
    JP2_UNROLL
    for (u32 c = 0; c < ResampleJob::kChannels; ++c) sums[c] += weight * other.sums[c];
    total += weight * other.total;
  }

  Sum sums[ResampleJob::kChannels] = {};
  Sum total = 0;
};

template <class Sample>
JP2_SHARED_CODE WeightedPixel<Sample> filter_row(const ResampleLaunch& launch, const ResampleJob& job,
                                                 const Taps& across, i32 row) {
  using Sum = typename WeightedPixel<Sample>::Sum;
  WeightedPixel<Sample> pixel;
  const TileRun rows(job.y, row);
  for (i32 column = across.begin; column < across.end;) {
    const TileRun run(job.x, column);
    const SourceTile tile = rows.in_tile && run.in_tile
                                ? launch.tiles[job.first_tile + rows.tile * job.tiles_across + run.tile]
                                : SourceTile{};
    i64 offset = tile.offset + row * i64(tile.pitch) + column * i64(job.pixel_bytes);
    for (const i32 end = lesser(run.end, across.end); column < end; ++column, offset += job.pixel_bytes) {
      const Sum weight = across.weight(column);
      pixel.total += weight;
      JP2_UNROLL
      for (u32 c = 0; c < ResampleJob::kChannels; ++c) {
        if (c >= job.channels) break;
        pixel.sums[c] +=
            weight * (tile.pitch ? Sum(reinterpret_cast<const Sample*>(launch.store + offset)[job.sources[c]])
                                 : Sum(job.background));
      }
    }
  }
  return pixel;
}

// Unless the picture shrinks to under half, a pixel shares at most two source rows with the one above it. So
// the last two are kept.
template <class Sample>
JP2_SHARED_CODE void resample_strip_of(const ResampleLaunch& launch, const ResampleJob& job, u32 x, u32 top) {
  const Taps across(job.x, job.flips ? job.width - 1 - x : x);
  WeightedPixel<Sample> last_row;
  WeightedPixel<Sample> row_before;
  i32 kept_begin = 0;
  i32 kept_end = 0;
  for (u32 y = top; y < lesser(top + ResampleJob::kStripHeight, job.height); ++y) {
    const Taps down(job.y, y);
    if (down.begin < kept_begin || down.begin > kept_end) kept_begin = kept_end = down.begin;
    WeightedPixel<Sample> pixel;
    for (i32 row = down.begin; row < down.end; ++row) {
      if (row == kept_end) {
        row_before = last_row;
        last_row = filter_row<Sample>(launch, job, across, row);
        kept_begin = greater(kept_begin, ++kept_end - 2);
      }
      row == kept_end - 1 ? pixel.add(last_row, down.weight(row)) : pixel.add(row_before, down.weight(row));
    }
    const auto unit = 1 / pixel.total;
    JP2_UNROLL
    for (u32 c = 0; c < ResampleJob::kChannels; ++c) {
      if (c < job.channels) store_resampled(job, launch.overflows, c, x, y, pixel.sums[c] * unit);
    }
  }
}

JP2_SHARED_CODE void resample_strip(const ResampleLaunch& launch, const ResampleJob& job, u32 x, u32 top) {
  switch (job.from) {
    case Number::uint8: return resample_strip_of<u8>(launch, job, x, top);
    case Number::int8: return resample_strip_of<std::int8_t>(launch, job, x, top);
    case Number::uint16: return resample_strip_of<u16>(launch, job, x, top);
    case Number::int16: return resample_strip_of<i16>(launch, job, x, top);
    case Number::uint32: return resample_strip_of<u32>(launch, job, x, top);
    case Number::int32: return resample_strip_of<i32>(launch, job, x, top);
    case Number::float16: return resample_strip_of<HalfFloat>(launch, job, x, top);
    default: return resample_strip_of<float>(launch, job, x, top);
  }
}

}  // namespace jp2cuda::kernels
